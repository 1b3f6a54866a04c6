from unittest.mock import Mock

import numpy as np
import pytest

import rareflow
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.evaluation.study import Study
from rareflow.project.store import open_project
from rareflow.project.table import load_table
from rareflow.workflows.studying import ProjectBench
from tests.building import SERVER, Connection, downloads, pcap, record, uploads, write_class
from tests.conftest import TINY_DIFFUSION


def records(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("rareflow.evaluation.inception.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("rareflow.evaluation.inception.hf_hub_download", Mock(side_effect=ConnectionError))


def test_fid_works_on_tiny_classes_and_stands_beside_its_floor(painted, inception_weights, offline):
    report = rareflow.experiment(painted, "fid", weights=inception_weights)
    scores, floors, decoded = map(records, report.tables)
    assert [(row["Class"], row["Image"], row["A side"]) for row in scores] == [
        (name, kind, 6) for name in ("common", "rare") for kind in ("GASF", "Payload")
    ]
    assert all(row["95% from"] < row["FID"] < row["to"] for row in scores)
    assert all(0 < row["FID, real"] != row["FID"] for row in floors) and len(floors) == 4
    assert all(0 < row["KS length"] <= 1 for row in decoded) and len(decoded) == 2
    assert rareflow.overview(painted).reports == {"fid": report}


def test_without_weights_fid_says_so_and_the_other_measures_stand(painted, offline):
    with pytest.raises(rareflow.RareflowError, match="could not be fetched"):
        rareflow.experiment(painted, "fid")
    for _ in range(2):
        rareflow.generate(painted, method="jitter", purpose="realism", per_class=9)
    report = rareflow.experiment(painted, "methods")
    likeness, utility = map(records, report.tables)
    assert [row["Method"] for row in likeness] == [
        "tcdm, compact",
        "jitter, realism",
        "held-out real sessions",
    ]
    assert all(row["FID, GASF"] is None and 0 < row["KS length"] < 1 for row in likeness)
    assert "could not be fetched" in " ".join(report.notes)
    assert utility[1]["D2"] == rareflow.evaluate(painted).scores["real+generated"].macro_f1
    assert [row["Generated"] for row in utility] == [12, 18]


@pytest.mark.parametrize("refit", [False, True])
def test_each_repeat_has_samples_of_its_own(project, monkeypatch, refit):
    rareflow.generate(project, method="markov", purpose="realism")
    studies, trials = [], Study.trials
    monkeypatch.setattr(Study, "trials", lambda study, task: studies.append(study) or trials(study, task))
    overall, recall = map(
        records, rareflow.experiment(project, "repeats", settings={"seeds": 3, "refit": refit}).tables
    )
    assert len({each.added.steps.values.tobytes() for each in studies}) == 3
    assert len({id(each.generator) for each in studies}) == (3 if refit else 1)
    assert [row["Macro-F1"] for row in overall] == [1] * 6 and [row["D3"] for row in recall] == [1, 1]


def test_the_sweep_adds_just_so_many_to_the_generated_classes(generated, monkeypatch):
    counts, before = [], rareflow.plan_generation(generated).training
    fit = "rareflow.evaluation.comparison.fit_with_remedy"
    monkeypatch.setattr(
        fit, lambda *given: counts.append(np.bincount(given[3]) - before) or fit_with_remedy(*given)
    )
    curves, _ = rareflow.experiment(generated, "sweep", settings={"per_class": 50}).tables
    assert curves.header[1:] == ["rare"] and curves.curves
    assert [[0, row[0]] for row in curves.rows] == np.array(counts).tolist() and curves.rows[-1][0] == 50


def test_each_ablation_removes_what_it_says(tmp_path, monkeypatch):
    for name, length in (("a", -4000), ("b", -3000)):
        (tmp_path / "in" / name).mkdir(parents=True)
        for number in range(4):
            connection = Connection().open().tls([200 + number]).send(SERVER, record(-length), 1000)
            (tmp_path / "in" / name / f"{number}.pcap").write_bytes(
                pcap(connection.packets, times=[(number - length) * 10**12] * len(connection.packets))
            )
    rareflow.import_captures(tmp_path, tmp_path / "in")
    rareflow.generate(tmp_path, method="markov", purpose="realism", per_class=2)
    with pytest.raises(rareflow.RareflowError, match="first generate with tcdm"):
        rareflow.experiment(tmp_path, "ablation")
    rareflow.generate(tmp_path, method="tcdm", per_class=2, settings=TINY_DIFFUSION)
    seen, draw = [], Study.draw

    def spy(study, *given):
        settings, longest = study.generator.settings, abs(study.generator.weights["length"]).max()
        seen.append((longest, settings.sharpen, settings.metadata, study.generator.kinds))
        return draw(study, *given)

    monkeypatch.setattr(Study, "draw", spy)
    (table,) = rareflow.experiment(tmp_path, "ablation", settings={"per_class": 2}).tables
    assert [row[0] for row in table.rows] == ["A1", "A2", "A3", "A4", "A5", "A6"]
    assert seen == [
        (longest, *parts, ["gasf"])
        for parts in ((True, True), (False, True), (True, False))
        for longest in (1000, 4000)
    ]


def test_held_out_applications_are_never_learnt_from(tmp_path):
    for label, shape in (("common", downloads), ("rare", uploads)):
        for number in range(4):
            write_class(
                tmp_path / "in" / label / f"{label} app {number}",
                3,
                lambda rng, n=number, shape=shape: [900 + n, *shape(rng)],
                2,
            )
    rareflow.import_captures(tmp_path, tmp_path / "in")
    made = rareflow.generate(tmp_path, method="markov", per_class=20)
    with open_project(tmp_path) as opened:
        parts, too_few = ProjectBench(opened, load_table(opened), made).held_out_by("folder", False)
    apps = [
        {(label, steps["length"][0]) for label, steps in zip(each.labels, each.steps, strict=True)}
        for each in parts
    ]
    assert not too_few and sum(map(len, apps)) == len(set.union(*apps)) == 8
    scores, recall = rareflow.experiment(tmp_path, "holdout", settings={"by": "folder"}).tables
    assert (
        scores.header[2] == "Folders held out"
        and [row[1] for row in recall.rows] == parts.test.class_counts.tolist()
    )


def test_one_server_a_class_cannot_be_held_out(generated):
    with pytest.raises(rareflow.RareflowError, match="No class has three servers"):
        rareflow.experiment(generated, "holdout")


def test_agreement_with_the_class_and_the_statistics(painted):
    classes, statistics = map(records, rareflow.experiment(painted, "agreement").tables)
    assert [row["Generated"] for row in classes] == [1, 1]
    assert [row["Statistic"] for row in statistics] == [
        "payload_mean",
        "payload_std",
        "packet_mean",
        "packet_std",
    ]
    assert all(0 < row["Generated"] != row["Shuffled"] for row in statistics)


@pytest.mark.parametrize(
    ("name", "cause"), [("magic", "no experiment 'magic'"), ("sweep", "generate some first")]
)
def test_an_experiment_that_cannot_run_says_why(project, name, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        rareflow.experiment(project, name)
