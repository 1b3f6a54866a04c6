from unittest.mock import Mock

import numpy as np
import pytest

import rareflow
from rareflow.classifiers.tfgnn import Tfgnn
from rareflow.project.split import TEST, TRAINING
from rareflow.project.store import open_project
from rareflow.project.synthetic import read_paintings
from tests.building import datagram, pcap
from tests.conftest import TINY, TINY_DIFFUSION
from tests.workflows.twins import twin_project

SETTINGS = {"tcdm": TINY_DIFFUSION, "netdiffus": TINY_DIFFUSION, "wgan-gp": TINY, "netshare": TINY}


def paintings(project, method="tcdm", per_class=3, task=None, seed=0, **settings):
    options = {"per_class": per_class, "task": task, "seed": seed, "settings": SETTINGS[method] | settings}
    made = rareflow.generate(project, method=method, **options)
    with open_project(project) as opened:
        return read_paintings(opened, made)


@pytest.mark.parametrize("method", SETTINGS)
def test_both_images_are_paired_on_a_training_sessions_conditions(project, method):
    made, split = paintings(project, method), rareflow.plan_generation(project).split
    details = [rareflow.session_detail(project, id) for id in split.sessions[split.parts == TRAINING]]
    known = {(d.session.label, len(d.steps), *d.statistics.values()) for d in details}
    assert made.images.shape == (6, 2, 256, 256) and made.images.dtype == np.float32
    for steps, label, conditions, (field, payload) in zip(
        made.steps, made.labels, made.conditions, made.images, strict=True
    ):
        assert (("common", "rare")[label], len(steps), *conditions) in known
        assert abs(steps["length"][1:] - rareflow.inverse_gasf(field, len(steps))[1:]).max() <= 1
        assert -1 <= field.min() < 0 <= payload.min() < payload.max() <= 1
    assert "were valid without repair" in rareflow.overview(project).synthetic_set.description


@pytest.mark.parametrize(("part", "same"), [(TEST, True), (TRAINING, False)])
def test_changing_test_sessions_changes_no_image(project, captures, tmp_path, part, same):
    twin = twin_project(project, captures, tmp_path, part)
    assert np.array_equal(paintings(project).images, paintings(twin).images) == same


def test_a_stopped_generation_goes_on_to_the_same_images(project, captures, tmp_path):
    rareflow.import_captures(tmp_path / "whole", captures)
    expected, notices, reports = paintings(tmp_path / "whole", per_class=40).images, [], []
    stopping = rareflow.Task(lambda _, done: done > 0.94 and stopping.cancel())
    with pytest.raises(rareflow.Cancelled):
        paintings(project, per_class=40, task=stopping)
    assert rareflow.overview(project).synthetic_set is None
    task = rareflow.Task(
        lambda stage, done: stage == "Loading sessions" or reports.append(done), notices.append
    )
    assert np.array_equal(paintings(project, per_class=40, task=task).images, expected)
    assert min(reports) > 0.9 and "unfinished run" in notices[0]
    assert rareflow.overview(project).synthetic_set.making.seconds is None
    assert not [each for each in (project / "unfinished").iterdir() if each.is_dir()]


def test_only_a_change_to_training_trains_again(painted):
    for change, trains in (({"sampler": "ddim"}, False), ({"seed": 1}, True), ({"metadata": False}, True)):
        stages = []
        paintings(painted, task=rareflow.Task(lambda stage, _, stages=stages: stages.append(stage)), **change)
        assert any(stage.startswith("Training") for stage in stages) == trains


def test_exports_hold_the_decoded_sessions_and_npz_the_images(painted, tmp_path):
    made = paintings(painted)
    for name in ("out.npz", "out.pcapng"):
        rareflow.export(painted, tmp_path / name)
    arrays = np.load(tmp_path / "out.npz")
    assert np.array_equal(np.stack([arrays["gasf"], arrays["payload"]], axis=1), made.images)
    assert np.array_equal(arrays["conditions"], made.conditions)
    rareflow.import_captures(tmp_path / "again", tmp_path / "out.pcapng")
    assert [each for _, each in rareflow.sessions(tmp_path / "again")] == [
        s["length"].tolist() for s in made.steps
    ]


def test_the_packets_view_can_be_painted(project, tmp_path):
    (tmp_path / "dns.pcap").write_bytes(
        pcap(datagram(bytes(30), ("10.0.0.1", port)) for port in range(5000, 5009))
    )
    rareflow.import_captures(project, tmp_path / "dns.pcap", label="dns")
    made = paintings(project)
    assert abs(made.steps.take(np.flatnonzero(made.labels == 1)).values["length"] - 58).max() < 30


def test_lost_images_are_named(painted):
    (painted / "models" / "set-1.images").write_bytes(b"")
    with pytest.raises(rareflow.RareflowError, match=r"set-1\.images are missing or damaged"):
        rareflow.evaluate(painted)


def test_an_estimate_grows_with_the_job_and_changes_nothing(painted):
    def estimate(per_class, **settings):
        return rareflow.estimate(
            painted, method="tcdm", per_class=per_class, settings=TINY_DIFFUSION | settings
        )

    small, large = estimate(1), estimate(10_000, training_steps=100_000, sampling_steps=1000)
    assert small.training_seconds == 0 < large.training_seconds
    assert large.sampling_seconds > 1000 * small.sampling_seconds > 0
    assert large.disk_bytes - small.disk_bytes == 2 * 9999 * 2 * 256 * 256 * 4
    assert rareflow.overview(painted).synthetic_set.id == 1


def test_tfgnn_is_trained_on_the_stored_images_and_every_remedy(painted, monkeypatch):
    monkeypatch.setattr("rareflow.classifiers.tfgnn.train", Mock())
    fitted, fit = [], Tfgnn.fit
    monkeypatch.setattr(
        Tfgnn, "fit", lambda *given, **options: fitted.append(given[1]) or fit(*given, **options)
    )
    training = rareflow.evaluate(painted, classifier="tfgnn").sessions["training"]
    real, topped_up = sum(training), 2 * max(training)
    assert list(map(len, fitted)) == [real, real, topped_up, topped_up, real + 12, 12]
    stored = np.fromfile(painted / "models" / "set-1.images", np.float32).reshape(-1, 2, 256, 256)
    assert np.array_equal(fitted[4].images("payload")[real:], stored[:, 1])
    assert fitted[0].images("payload").any()


def test_sampling_more_paints_other_images_without_training(painted):
    stages = []
    rareflow.sample(painted, per_class=6, task=rareflow.Task(lambda stage, _: stages.append(stage)))
    first, second = (np.fromfile(painted / "models" / f"set-{each}.images", np.float32) for each in (1, 2))
    assert first.shape == second.shape and not np.array_equal(first, second)
    assert not any(stage.startswith("Training") for stage in stages)
