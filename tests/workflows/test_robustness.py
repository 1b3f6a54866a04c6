import numpy as np
import pytest

import rareflow
from rareflow import RareflowError
from rareflow.project.payloads import unmasked_payloads
from rareflow.project.store import open_project
from tests.building import hello, write_class


@pytest.fixture(scope="module")
def brittle(tmp_path_factory):
    """Two classes whose telling lengths come one packet apart, so that a dummy turns one into the other."""
    folder = tmp_path_factory.mktemp("brittle")
    write_class(folder / "all" / "early", 10, lambda rng: [200, -900, 60, -90, 60, -90], sessions=6)
    write_class(folder / "all" / "late", 10, lambda rng: [200, -90, 60, -900, 60, -90], sessions=6)
    rareflow.import_captures(folder / "project", folder / "all")
    return folder


def test_noise_hurts_a_forest_and_hardening_wins_most_of_it_back(brittle):
    settings = {"classifiers": "forest", "harden": "forest"}
    report = rareflow.experiment(brittle / "project", "robustness", settings=settings)
    summary, delays, dummies, _ = report.tables
    assert [row[0] for row in dummies.rows] == [0, 10, 20, 30, 50]
    assert {row[1] for row in delays.rows} == {1}
    plain, hardened = dummies.rows[-1][1:]
    assert plain < 0.7 < 0.8 < hardened
    assert summary.rows[0][-1] == pytest.approx(1 - np.mean(summary.rows[0][2:5]))
    assert rareflow.overview(brittle / "project").reports["robustness"] == report


def test_a_hardened_detector_withstands_a_perturbed_capture(brittle, tmp_path):
    copies = [tmp_path / f"{number}.pcapng" for number in range(5)]
    for seed, copy in enumerate(copies):
        rareflow.perturb(brittle / "all" / "early" / "00.pcap", copy, noise="dummies", share=0.5, seed=seed)
    right = {}
    for harden in (False, True):
        rareflow.train(brittle / "project", tmp_path / "d", view="packets", generate=False, harden=harden)
        right[harden] = np.mean([each.label == "early" for each in rareflow.detect(tmp_path / "d", copies)])
    assert right[False] + 0.1 < right[True] > 0.85


def test_a_report_without_a_set_goes_when_the_labels_change(project):
    rareflow.experiment(project, "robustness", settings={"classifiers": "knn", "harden": ""})
    rareflow.apply_labels(project, rareflow.label_sessions(project, [0], "rare"))
    assert not rareflow.overview(project).reports
    with pytest.raises(RareflowError, match="must be any of forest"):
        rareflow.experiment(project, "robustness", settings={"classifiers": "knn,oak"})


@pytest.mark.parametrize(
    ("classifier", "settings"),
    [
        ("robust", {"least_steps": 40}),
        ("robust", {"least_steps": 60, "preset": "paper", "grayscale": True}),
        ("cnn", {"least_steps": 40}),
        ("maldist", {"least_steps": 25}),
        ("knn", {"neighbours": 3}),
    ],
)
def test_each_classifier_learns_from_real_and_generated_packets(project, classifier, settings):
    rareflow.generate(project, method="jitter", view="packets", purpose="realism")
    result = rareflow.evaluate(project, classifier=classifier, settings=settings)
    assert result.scores["smote"].macro_f1 == result.scores["real+generated"].macro_f1 == 1
    assert result.notes[-1].startswith(f"{classifier} ran with")


def test_unmasked_payloads_are_the_captures_own(project):
    table = rareflow.overview(project).table
    with open_project(project) as opened:
        rows = unmasked_payloads(opened, table, np.array([1, 50]))
    assert rows[0][3].tobytes() == hello("common.test", 200).ljust(256, b"\0")
    assert rows[1][3].tobytes() == hello("rare.test", 300)[:256]
