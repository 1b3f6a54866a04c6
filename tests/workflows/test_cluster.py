"""Two real worker processes on loopback, against the result of a single process."""

import os
import shutil
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import rareflow
from rareflow import RareflowError, Task
from rareflow.task import Piece
from rareflow.workflows.browsing import synthetic_sessions
from rareflow.workflows.cluster import _result, connected
from tests.conftest import QUICK
from tests.flows import TINY_TABDDPM

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def no_leaked_thread():
    """Dask keeps its pools of threads."""


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def both(cluster, tmp_path, monkeypatch):
    """Runs a workflow on two copies of a project: here, and with at least so many tasks on the cluster."""
    monkeypatch.setattr("rareflow.workflows.cluster._result", fetched := Mock(wraps=_result))

    def run(workflow, project, tasks, *arguments, **options):
        fetched.reset_mock()
        copies = [tmp_path / name for name in ("here", "afar")]
        for copy in copies:
            if project and not copy.exists():
                shutil.copytree(project, copy)
        results = [
            workflow(copy, *arguments, **options, cluster=address)
            for copy, address in zip(copies, (None, cluster.scheduler_address), strict=True)
        ]
        assert fetched.call_count >= tasks
        return copies, results

    return run


def test_imports(both, captures, tmp_path, monkeypatch):
    monkeypatch.setattr("rareflow.workflows.importing._GROUP_FILES", 5)
    (tmp_path / "cut.pcap").write_bytes((captures / "rare" / "00.pcap").read_bytes()[:30])
    shutil.copy(captures / "rare" / "01.pcap", tmp_path / "again.pcap")
    copies, (here, afar) = both(
        rareflow.import_captures, None, 5, [captures, tmp_path / "cut.pcap", tmp_path / "again.pcap"]
    )
    assert (here.tally, here.duplicates, list(here.failed)) == (
        afar.tally,
        afar.duplicates,
        list(afar.failed),
    )
    assert len(afar.duplicates) == len(afar.failed) == 1
    assert list(rareflow.sessions(copies[0])) == list(rareflow.sessions(copies[1]))
    assert np.array_equal(*(rareflow.session_detail(each, 50).heads for each in copies))


def test_sessions_evaluations_and_experiments(both, project, monkeypatch):
    monkeypatch.setattr("rareflow.generators.base._PORTION", 16)
    copies, _ = both(rareflow.generate, project, 3, per_class=20, purpose="realism", settings=QUICK)
    here, afar = (synthetic_sessions(each, 1, 99) for each in copies)
    assert (
        here.labels.tolist() == [0] * 20 + [1] * 20
        and here.steps.values.tobytes() == afar.steps.values.tobytes()
    )
    assert here.steps[0].tobytes() != here.steps[16].tobytes()
    for workflow, tasks, arguments, settings in (
        (rareflow.evaluate, 6, [], {"trees": 9}),
        (rareflow.experiment, 12, ["repeats"], {"seeds": 2, "classifier": "knn"}),
        (rareflow.experiment, 2, ["robustness"], {"classifiers": "knn", "harden": "knn", "generate": False}),
    ):
        _, (here, afar) = both(workflow, project, tasks, *arguments, settings=settings)
        assert here == afar


def test_rows_bring_back_their_networks_and_repairs(both, table_project):
    copies, (here, afar) = both(rareflow.generate, table_project, 3, per_class=30, settings=TINY_TABDDPM)
    assert here.making.repairs == afar.making.repairs != {}
    assert np.allclose(*(synthetic_sessions(each, 1, 99).steps.values for each in copies), rtol=1e-3)
    assert len({(each / "models" / "set-1.safetensors").stat().st_size for each in copies}) == 1


def test_images(both, painted):
    copies, _ = both(rareflow.sample, painted, 2, per_class=33)
    assert np.allclose(
        *(np.fromfile(each / "models" / "set-2.images", np.float32) for each in copies), atol=1e-4
    )


def test_a_lost_worker_costs_one_retried_task(cluster, tmp_path):
    def work(folder, number, _):
        with Path(folder, "started").open("a") as log:
            print(number, file=log)
        if number == 3 and not Path(folder, "died").exists():
            Path(folder, "died").touch()
            time.sleep(1)  # until the results before it have been fetched
            os._exit(1)
        return {"square": np.array([number**2])}

    with connected(cluster.scheduler_address, None) as task:
        squares = [
            int(each["square"][0]) for each in task.each(work, (Piece(tmp_path, n, task) for n in range(8)))
        ]
    assert squares == [each**2 for each in range(8)]
    assert sorted(map(int, (tmp_path / "started").read_text().split())) == [0, 1, 2, 3, 3, 4, 5, 6, 7]


def test_failures_name_their_cause_and_cancel_is_quick(cluster, monkeypatch):
    def refuse(*_):
        raise RareflowError("Too small.")

    with connected(cluster.scheduler_address, outer := Task()) as task:
        for work, cause in (
            (refuse, "^Too small.$"),
            (lambda *_: 1 / 0, "cluster failed .ZeroDivisionError"),
        ):
            with pytest.raises(RareflowError, match=cause):
                next(task.each(work, [Piece(0, 0, task)]))
        outer.cancel()
        with pytest.raises(rareflow.Cancelled):
            next(task.each(refuse, [Piece(0, 0, task)]))
    with pytest.raises(RareflowError, match="Cannot reach"), connected("nonsense://127.0.0.1", None):
        pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RareflowError, match="extra 'cluster'"), connected(cluster.scheduler_address, None):
        pass
