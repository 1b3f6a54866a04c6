import pytest

import rareflow
from rareflow.workflows.isolated import run_isolated


def test_results_and_progress_come_back(captures, tmp_path):
    stages = []
    task = rareflow.Task(lambda stage, _: stages.append(stage))
    assert run_isolated(rareflow.import_captures, tmp_path, [captures], task=task)["tally"]["sessions"] == 68
    assert stages


def test_an_error_comes_back(tmp_path):
    with pytest.raises(rareflow.RareflowError, match="is not a Rareflow project"):
        run_isolated(rareflow.evaluate, tmp_path, task=rareflow.Task())


def test_a_crash_is_an_error(tmp_path):
    with pytest.raises(rareflow.RareflowError, match=r"stopped unexpectedly.*TypeError"):
        run_isolated(rareflow.evaluate, task=rareflow.Task())
