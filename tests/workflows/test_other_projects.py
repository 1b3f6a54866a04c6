import numpy as np
import pytest

import rareflow
from rareflow import RareflowError
from rareflow.classifiers import CLASSIFIERS
from rareflow.evaluation.experiments.likeness import measures
from rareflow.generators import GENERATORS
from rareflow.project.split import TEST, TRAINING
from rareflow.workflows.ordering import placed_order
from tests.building import downloads, read, uploads, write_class
from tests.conftest import QUICK_GPT
from tests.generators.examples import examples

QUICK_TRANSFER = {
    "width": 8,
    "least_steps": 15,
    "epochs": 1,
    "source_epochs": 1,
    "mapper_steps": 5,
    "packets": 4,
}


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    write_class(folder / "all" / "down", 3, downloads)
    write_class(folder / "all" / "up", 3, uploads)
    rareflow.import_captures(folder / "project", folder / "all")
    rareflow.apply_labels(
        folder / "project", rareflow.label_sessions(folder / "project", [0], rareflow.NO_LABEL)
    )
    return folder / "project"


@pytest.fixture
def quick(monkeypatch):
    """Experiments take their methods' presets."""
    for method, settings in (
        (GENERATORS["transformer"], QUICK_GPT),
        (CLASSIFIERS["transformer"], QUICK_GPT | {"least_steps": 15, "epochs": 1, "learning_rate": 0.02}),
        (CLASSIFIERS["da-transfer"], QUICK_TRANSFER),
    ):
        monkeypatch.setitem(method.presets, "compact", settings)


def lessons(project, **settings):
    with placed_order(project, "transformer", per_class=1, settings=settings) as order:
        return order.training, order.split


def test_unlabelled_sessions_of_held_out_captures_are_not_learnt_from(project):
    rareflow.apply_labels(project, rareflow.label_sessions(project, range(0, 48, 4), rareflow.NO_LABEL))
    training, split = lessons(project)
    beside = [each - 1 for each in split.sessions[split.parts == TRAINING] if each < 48 and each % 4 == 1]
    records = [lengths for _, lengths in rareflow.sessions(project)]
    assert 0 < len(beside) < 12 and TEST in split.parts
    assert [each["length"].tolist() for each in training.unlabelled] == [records[each] for each in beside]
    assert lessons(project, unlabelled=False)[0].unlabelled is None


def test_captures_that_both_projects_hold_are_not_learnt_from(project, captures, other, tmp_path):
    rareflow.import_captures(tmp_path / "both", [captures / "rare", other.parent / "all" / "up"])
    assert lessons(project, other=tmp_path / "both")[0].other.class_counts.tolist() == [0, 12]
    theirs = lessons(project, other=other)[0].other
    assert (len(theirs), len(theirs.unlabelled)) == (23, 1)
    for folder, cause in ((project, "holds too"), (tmp_path, "not a Rareflow project")):
        with pytest.raises(RareflowError, match=cause):
            lessons(project, other=folder)


def test_the_transformers_sessions_export_and_evaluate(project, other, tmp_path):
    settings = QUICK_GPT | {"other": other}
    made = rareflow.generate(project, method="transformer", view="packets", settings=settings)
    rareflow.export(project, tmp_path / "out.pcap")
    assert len(read((tmp_path / "out.pcap").read_bytes()).sessions) == made.counts["rare"] > 0
    result = rareflow.evaluate(
        project, classifier="transformer", settings=settings | {"least_steps": 30, "learning_rate": 0.02}
    )
    assert result.scores["smote"].macro_f1 == 1


def test_da_transfer_learns_from_real_and_generated_sessions(project, other):
    rareflow.generate(project, method="jitter", purpose="realism")
    with pytest.raises(RareflowError, match="needs another project"):
        rareflow.evaluate(project, classifier="da-transfer")
    settings = QUICK_TRANSFER | {"other": other, "least_steps": 25}
    scores = rareflow.evaluate(project, classifier="da-transfer", settings=settings).scores
    assert min(scores[name].macro_f1 for name in ("smote", "real+generated")) > 0.9


def test_likeness_is_measured_in_each_direction(project, other, quick):
    steps = examples([[100, -200, 300, 500, -600]]).steps
    expected = [[100, 300, 500], [200, 600], [0.02, 0.01], [0.03], [22_500], [20_000], [3], [2]]
    assert [each.tolist() for each in measures(steps)] == [pytest.approx(each) for each in expected]
    to_test, to_training = rareflow.experiment(project, "likeness", settings={"other": other}).tables
    means = {row[0]: row[1] for row in to_test.rows}
    assert len(means) == 5 and means["real training sessions"] == to_training.rows[-1][1]
    assert means["transformer"] > means["real training sessions"]  # after so few steps


def test_pretraining_tries_every_way(project, other, quick):
    rivals, ways = rareflow.experiment(project, "pretraining", settings={"other": other}).tables
    assert [row[0] for row in ways.rows] == ["nothing", "this project", "the other project", "both"]
    assert [row[2] for row in rivals.rows[:3]] == [1, ways.rows[0][1], ways.rows[3][1]]
    assert rivals.rows[1][3] == pytest.approx(rivals.rows[1][2] - 1)


def test_the_transfer_report(project, other, quick):
    report = rareflow.experiment(project, "transfer", settings={"other": other, "per_class": 20})
    scores, ablation, roc, _, _, mapper, before, _, probe, depths, seconds = report.tables
    accuracy, losses = {row[0]: row[1] for row in scores.rows}, [row[1] for row in probe.rows]
    assert accuracy["every convolution frozen"] == depths.rows[4][2]
    assert accuracy["best of every depth"] == max(depths.rows, key=lambda row: row[1])[2]
    assert (
        f"freeze {np.argmin(np.diff(losses)) + 1 if min(np.diff(losses)) < 0 else 1} of 8" in report.notes[0]
    )
    assert ("never falls" in probe.title) == (losses == sorted(losses))
    assert "Trained on 40 packets" in report.notes[1]
    assert (len(ablation.header), len(roc.header), len(mapper.rows)) == (5, 6, 2)
    assert before.points and {row[0] for row in before.rows} == {"source", "target"}
    assert all(row[-1] == pytest.approx(sum(filter(None, row[1:-1]))) for row in seconds.rows)
    assert rareflow.overview(project).reports["transfer"] == report
