"""Real kills, real write failures and real second processes."""

import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

import rareflow
from tests.building import conversation, pcap
from tests.conftest import QUICK

SESSIONS = 3000  # in each large capture
KILL_AT = """
import os, sys, rareflow
def watch(stage, fraction):
    if stage.startswith(sys.argv[2]) and fraction >= float(sys.argv[3]):
        os.kill(os.getpid(), 9)
eval(sys.argv[1], {**vars(rareflow), "task": rareflow.Task(watch)})
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Four captures, each large enough for a commit of its own."""
    folder = tmp_path_factory.mktemp("large")
    packets = [
        packet for port in range(SESSIONS) for packet in conversation(client=("10.0.0.1", 2000 + port))
    ]
    for number in range(4):
        (folder / f"{number}.pcap").write_bytes(pcap(packets, start=number * 10**12))
    return folder


def command(*arguments, largest_file=resource.RLIM_INFINITY):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    line = [sys.executable, "-m", "rareflow", *map(str, arguments)]
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=limit)


def kill_during(call, stage, fraction):
    done = subprocess.run([sys.executable, "-c", KILL_AT, call, stage, str(fraction)])
    assert done.returncode == -signal.SIGKILL


def whole_state(project):
    with closing(sqlite3.connect(project / "project.sqlite")) as connection:
        assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]
    state = rareflow.overview(project)
    assert sum(1 for _ in rareflow.sessions(project)) == sum(c.tally.sessions for c in state.table.captures)
    return state


def test_a_kill_during_import_keeps_the_finished_captures(large, tmp_path):
    kill_during(f"import_captures({str(tmp_path)!r}, {str(large)!r}, task=task)", "Reading 2", 0.55)
    assert len(whole_state(tmp_path).table) == 2 * SESSIONS
    assert len(rareflow.import_captures(tmp_path, large).imported) == 2
    assert len(whole_state(tmp_path).table) == 4 * SESSIONS


@pytest.mark.parametrize("written", [0, 1, 2**20, 3 * 2**20])
def test_a_kill_in_the_middle_of_a_write(large, tmp_path, written):
    def size():
        with suppress(FileNotFoundError):  # a journal may vanish between the listing and the question
            return sum(file.stat().st_size for file in tmp_path.glob("*.sqlite*"))
        return 0

    with command("import", tmp_path, large) as process:
        while process.poll() is None and not (any(tmp_path.iterdir()) and size() >= written):
            time.sleep(0.0002)
        process.kill()
    rareflow.import_captures(tmp_path, large)
    assert len(whole_state(tmp_path).table) == 4 * SESSIONS


@pytest.mark.parametrize(("stage", "fraction"), [("Training", 0.4), ("Sampling", 0.9)])
def test_a_kill_during_generation_keeps_the_earlier_set(generated, stage, fraction):
    before = rareflow.overview(generated).synthetic_set
    kill_during(f"generate({str(generated)!r}, per_class=2000, settings={QUICK}, task=task)", stage, fraction)
    assert whole_state(generated).synthetic_set == before
    assert rareflow.evaluate(generated).sessions["generated"] == list(before.counts.values())


def test_a_kill_during_export_keeps_the_earlier_file(generated):
    (generated / "out.csv").write_text("earlier")
    kill_during(f"export({str(generated)!r}, {str(generated / 'out.csv')!r}, task=task)", "Writing", 0)
    assert (generated / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("room", [200_000, 2_500_000])
def test_a_full_disk_during_import(project, large, room):
    before = len(rareflow.overview(project).table)
    with command("import", project, large, largest_file=room) as process:
        (message,) = process.stderr.readlines()
    assert process.returncode == 1 and ("disk is full" in message or "too large" in message)
    assert len(whole_state(project).table) in range(before, before + 4 * SESSIONS, SESSIONS)
    rareflow.import_captures(project, large)
    assert len(whole_state(project).table) == before + 4 * SESSIONS


def test_a_full_disk_during_generation_and_export(generated):
    made = rareflow.generate(generated, per_class=3000, settings=QUICK)
    (generated / "out.csv").write_text("earlier")
    for arguments in (
        ["export", generated / "out.csv"],
        ["generate", "--purpose=realism", "--per-class=3000", "--training-steps=2"],
    ):
        with command(arguments[0], generated, *arguments[1:], largest_file=100_000) as process:
            (message,) = process.stderr.readlines()
        assert process.returncode == 1 and ("disk is full" in message or "too large" in message)
    assert whole_state(generated).synthetic_set == made
    assert [file.read_text() for file in generated.glob("*out.csv*")] == ["earlier"]


def test_processes_that_create_and_fill_one_project_at_once(large, captures, tmp_path):
    processes = [command("import", tmp_path / "project", folder) for folder in (large, large, captures)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0, 0]
    assert len(whole_state(tmp_path / "project").table) == 4 * SESSIONS + 68


def test_a_project_from_a_newer_version_is_refused_and_left_alone(project):
    with closing(sqlite3.connect(project / "project.sqlite")) as connection:
        connection.execute("pragma user_version = 99")
    before = (project / "project.sqlite").read_bytes()
    with pytest.raises(rareflow.RareflowError, match="newer Rareflow"):
        rareflow.overview(project)
    assert (project / "project.sqlite").read_bytes() == before
