"""How long the window's event loop stalls, how soon Stop acts, and how soon the window appears."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication

import rareflow
from rareflow.workflows.isolated import run_isolated
from rareflow_app.window import MainWindow, set_up
from rareflow_app.wizard import GenerationWizard
from rareflow_app.workers import Worker
from tests.benchmarks.corpus import print_table
from tests.building import conversation, downloads, pcap, uploads, write_class

STALL, CANCEL, START = 0.1, 1.0, 2.0
_QUIT_WHEN_PAINTED = """
import os, sys
from PySide6.QtWidgets import QApplication
def shown(*_):
    while not QApplication.topLevelWindows()[-1].isExposed():
        QApplication.processEvents()
    QApplication.processEvents()
    os._exit(0)
QApplication.exec = shown
"""
_BARE = """
import pyqtgraph
from PySide6.QtWidgets import QMainWindow
application, window = QApplication([]), QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.resize(1340, 720)
window.show()
application.exec()
"""
_OURS = "from rareflow_app.launcher import main; main()"


def write_sessions(path, count):
    """TLS sessions with addresses and server names of their own, from one template."""
    template = pcap(conversation([80, -90, 60], "0000.test", client=("10.0.0.1", 40000)))
    body = np.frombuffer(template[24:], np.uint8)
    data, numbers = np.tile(body, (count, 1)), np.arange(count, dtype=">u4").view(np.uint8).reshape(-1, 4)
    for place in (at for at in range(len(body)) if template[24 + at :].startswith(bytes([10, 0, 0, 1]))):
        data[:, place : place + 4] = numbers + np.array([11, 0, 0, 0], np.uint8)
    name = template.index(b"0000.test") - 24
    data[:, name : name + 4] = np.random.default_rng(0).integers(97, 107, (count, 4))
    path.write_bytes(template[:24] + data.tobytes())


def keep_settings_in(folder):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)


class Watch:
    """A timer that should fire every millisecond, and so finds each stall."""

    def __init__(self, window):
        self.window, self.rows = window, []

    def run(self, title, *actions, until=None):
        """Each action starts when the window is idle. The last may leave it busy, if `until` is given."""
        loop, timer, waiting, beats = QEventLoop(), QTimer(interval=1), list(actions), [time.perf_counter()]
        workers = self.window.findChildren(Worker)

        def beat():
            beats.append(time.perf_counter())
            idle = not any(each.busy for each in workers)
            if waiting and (idle or len(waiting) == len(actions)):
                waiting.pop(0)()
            elif not waiting and (until() if until else idle):
                loop.quit()

        timer.timeout.connect(beat)
        timer.start()
        loop.exec()
        timer.stop()
        stall, seconds = np.diff(beats).max(), beats[-1] - beats[0]
        self.rows.append(
            [title, f"{1000 * stall:.0f} ms", f"{seconds:.2f} s", "met" if stall <= STALL else "MISSED"]
        )
        return seconds


def for_a_while(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def browse(watch, project, expression):
    window, browser = watch.window, watch.window.browser
    watch.run("open", lambda: window.commands.open(project))
    bar, header = browser.sessions.verticalScrollBar(), browser.sessions.horizontalHeader()
    watch.run("scroll, 50 jumps", *(lambda at=at: bar.setValue(at * bar.maximum() // 50) for at in range(51)))
    sorts = (lambda at=at: header.setSortIndicator(at, Qt.SortOrder.DescendingOrder) for at in range(9))
    watch.run("sort, by 9 columns", *sorts)
    typed = (lambda at=at: browser.filter.setText(expression[:at]) for at in range(1, len(expression) + 1))
    watch.run("filter, key by key", *typed)
    watch.run("find similar sessions", window.session_menu.actions()[3].trigger)


def work(watch, capture):
    window, stops = watch.window, {}

    watch.run(
        "while importing",
        lambda: window.commands.take([capture]),
        until=lambda: not window.state.jobs.current or window.state.jobs.current.done > 0.5,
    )
    stops["import"] = watch.run(
        "stop the import", window.job_bar.stop.click, until=lambda: not window.state.jobs.busy
    )
    watch.run("reload", lambda: None)
    watch.run("open the wizard", window.generate_action.trigger)
    wizard = window.findChild(GenerationWizard)
    wizard.method.forms.currentWidget().fields["training_steps"].setValue(1_000_000)
    watch.run(
        "start generating",
        wizard.accept,
        until=lambda: window.generated.live.titles[0].text() or not window.state.jobs.busy,
    )
    watch.run("while training", lambda: None, until=for_a_while(10))
    stops["training"] = watch.run(
        "stop the training", window.job_bar.stop.click, until=lambda: not window.state.jobs.busy
    )
    watch.run("reload", lambda: None)
    return stops


def start_up(folder):
    """With compiled bytecode, as an installation has it."""
    environment = os.environ | {
        "XDG_CONFIG_HOME": folder,
        "PYTHONPYCACHEPREFIX": folder,
        "PYTHONDONTWRITEBYTECODE": "",
    }

    def seconds(program):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", _QUIT_WHEN_PAINTED + program],
            check=True,
            env=environment,
        )
        return time.perf_counter() - started

    bare, ours = map(
        statistics.median, zip(*((seconds(_BARE), seconds(_OURS)) for _ in range(7)), strict=True)
    )
    outcome = "met" if ours <= START * bare else "MISSED"
    print(f"{outcome}: the window appears in {ours:.2f} s, and a bare one in {bare:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=1_000_000)
    parser.add_argument("--table", type=Path, help="also browse this flow table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start_up(name)
        write_class(folder / "in" / "rare", 10, uploads)
        write_class(folder / "in" / "common", 10, downloads)
        write_sessions(folder / "in" / "common" / "large.pcap", options.sessions)
        write_sessions(folder / "more.pcap", options.sessions + 1)
        run_isolated(rareflow.import_captures, folder / "project", folder / "in", task=rareflow.Task())
        keep_settings_in(name)
        set_up(QApplication([]))
        watch = Watch(MainWindow())
        watch.window.show()
        watch.run("the first second, while the other tabs are built", lambda: None, until=for_a_while(1.5))
        browse(watch, folder / "project", 'label == common and records > 2 and sni contains "abc"')
        stops = work(watch, folder / "more.pcap")
        if options.table:
            run_isolated(rareflow.import_tables, folder / "table", options.table, task=rareflow.Task())
            browse(watch, folder / "table", "label contains dos and flow_duration > 5000")
        watch.window.close()
    print_table(["Step", "Longest stall", "Time", "100 ms"], watch.rows)
    for job, seconds in stops.items():
        print(f"{'met' if seconds <= CANCEL else 'MISSED'}: Stop ends the {job} in {seconds:.2f} s")


if __name__ == "__main__":
    main()
