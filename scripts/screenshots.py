"""Work through the window as a new user would, and save a picture of each screen.

    xvfb-run -a -s '-screen 0 1366x768x24' .venv/bin/python scripts/screenshots.py

By default this redraws the pictures of docs/walkthrough.md from the demo.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication, QWidget

import rareflow
from rareflow.workflows.demo import demo_captures
from rareflow_app.window import MainWindow, set_up
from rareflow_app.wizard import GenerationWizard
from rareflow_app.workers import Worker

IN_DOCS = {
    "browser": "light",
    "wizard-classes": "light",
    "training": "dark",
    "generated": "light",
    "verdict": "light",
    "scores": "dark",
    "detect": "light",
}


class Tour:
    def __init__(self, output: Path, everything: bool) -> None:
        self.window, self._output, self._everything = MainWindow(), output, everything
        self.window.show()

    def wait(self, until: Callable[[], object] | None = None) -> None:
        """By default, until the window has nothing left to do."""
        while True:
            loop = QEventLoop()
            QTimer.singleShot(100, loop.quit)
            loop.exec()
            if not any(each.busy for each in self.window.findChildren(Worker)) or (until and until()):
                return

    def shoot(self, name: str, widget: QWidget | None = None, busy: bool = False) -> None:
        if not busy:
            self.wait()
        themes = ("light", "dark") if self._everything else [IN_DOCS[name]] if name in IN_DOCS else []
        for theme in themes:
            self.window.set_theme(theme)
            self.wait(lambda: True)
            suffix = f"-{theme}" * self._everything
            (widget or self.window).grab().save(str(self._output / f"{name}{suffix}.png"))

    def browse(self, project: Path, files: Path) -> None:
        window = self.window
        self.shoot("start")
        rareflow.import_files(project, files)
        window.commands.open(project)
        self.shoot("browser")
        if window.browser.viewer.isVisible():
            for index in range(1, window.browser.viewer.tabs.count()):
                window.browser.viewer.tabs.setCurrentIndex(index)
                window.browser.viewer.packets.selectRow(3)
                self.shoot(f"viewer-{index}")
        for index in range(1, window.tabs.count()):
            window.tabs.setCurrentIndex(index)
            self.shoot(f"empty-{index}")

    def generate(self) -> None:
        window = self.window
        window.generate_action.trigger()
        self.wait()
        wizard = window.findChild(GenerationWizard)
        assert wizard
        for page in ("classes", "method", "cost"):
            self.shoot(f"wizard-{page}", wizard)
            wizard.next()
        wizard.accept()
        live = window.generated.live
        self.wait(
            lambda: (
                (live.titles[0].text() or live.rows.isVisible())
                and len(live.curve.getOriginalDataset()[0]) > 9
            )
        )
        self.shoot("training", busy=True)
        window.jobs.show()
        self.shoot("jobs", window.jobs, busy=True)
        window.jobs.hide()

    def evaluate(self) -> None:
        window, names = self.window, ("verdict", "scores", "side", "balance", "audit", "experiments", "runs")
        self.wait()
        for index, name in enumerate(names):
            window.dashboard.tabs.setCurrentIndex(index)
            self.shoot(name)
        window.show_tab(window.generated)
        for index, name in enumerate(("generated", "generated-gasf", "generated-payload")):
            window.generated.samples.kinds.setCurrentIndex(index)
            self.shoot(name)
        window.show_tab(window.gallery)
        self.shoot("gallery")

    def detect(self, project: Path, files: Path) -> None:
        rareflow.train(project, project / "my.detector", generate=False)
        self.window.show_tab(self.window.detect)
        self.window.detect.use(project / "my.detector")
        self.window.detect.score([str(files)])
        self.shoot("detect")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path, default=demo_captures(), help="captures or flow tables")
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="save every screen there, in both themes")
    options = parser.parse_args()
    output = (options.all or Path(__file__).parents[1] / "docs" / "pictures").absolute()
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        set_up(QApplication([]))
        tour, project = Tour(output, bool(options.all)), Path(folder, "lab")
        tour.browse(project, options.files)
        tour.generate()
        tour.evaluate()
        tour.detect(project, options.files)
        tour.window.close()


if __name__ == "__main__":
    main()
