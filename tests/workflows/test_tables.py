"""Generating, evaluating, exporting and detecting in the table view."""

import csv
import json

import numpy as np
import pytest
from pyarrow.parquet import read_table
from safetensors.numpy import load_file

import rareflow
from rareflow import RareflowError
from rareflow.project.split import TRAINING
from rareflow.workflows.browsing import synthetic_sessions
from tests.flows import FEATURES, HEADER, TINY_TABDDPM, changed, flows, mixed, write


def test_the_rare_class_is_topped_up_and_ann_is_judged(table_project):
    made = rareflow.generate(table_project, settings={"epochs": 10})
    assert (made.recipe.method, made.counts) == ("tabddpm", {"common": 0, "other": 0, "rare": 168 - 22})
    result = rareflow.evaluate(table_project, classifier="ann")
    assert result.scores["real+generated"].recall[2] > 0.9
    assert result.scores["generated"].macro_f1 > 0.9
    assert result.sessions["test"] == [90, 60, 12]
    points = result.embedding
    assert {label for label, made in zip(points.labels, points.generated, strict=True) if made} == {2}
    assert set(result.audit.classes["rare"].realism) == {"ks_columns", "auc", "copies", "distance"}
    assert rareflow.overview(table_project).evaluation == result


def test_held_out_rows_do_not_shape_the_samples(table_project, tmp_path):
    held_out = np.flatnonzero(rareflow.plan_generation(table_project).split.parts != TRAINING)
    rareflow.generate(table_project, settings=TINY_TABDDPM)
    table = rareflow.overview(table_project).table
    samples = synthetic_sessions(table_project, 1, 1000)
    training = np.delete(table.matrix(np.arange(540)), held_out, axis=0)
    assert not set(samples.nearest) & set(held_out)
    stored = load_file(table_project / "models" / "set-1.safetensors")
    assert np.array_equal(stored["rows"], training)
    assert np.array_equal(stored["rules.high"], training.max(axis=0))


def test_a_change_of_columns_makes_the_set_stale(table_generated, tmp_path):
    rareflow.choose_columns(table_generated, leave_out=["Idle"])
    with pytest.raises(RareflowError, match="generate again"):
        rareflow.evaluate(table_generated)
    rareflow.export(table_generated, tmp_path / "old.parquet")
    assert read_table(tmp_path / "old.parquet").column_names[2:-2] == FEATURES
    rareflow.choose_columns(table_generated, use=["Idle"])
    assert not rareflow.overview(table_generated).synthetic_set.stale


@pytest.mark.parametrize("start", "=+-@")
def test_text_that_starts_like_a_formula_stays_text_in_an_export(tmp_path, start):
    text, lab = f"{start}cmd|' /c calc'!A1", tmp_path / "lab"
    rows = changed(mixed(text), "Proto", dict.fromkeys(range(500, 540), text))
    rows = changed(rows, "Urgent", dict.fromkeys(range(540), -1))
    rareflow.import_files(
        lab, write(tmp_path / "in.csv", rows, [f"{start}P" if n == "Proto" else n for n in HEADER])
    )
    rareflow.generate(lab, per_class=5, classes=[text], settings=TINY_TABDDPM)
    rareflow.export(lab, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        exported = list(csv.DictReader(file))
    assert [(row["label"], row[f"'{start}P"], row["Urgent"]) for row in exported] == [
        (f"'{text}", f"'{text}", "-1")
    ] * 5


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_exported_rows_come_back_exactly_and_never_as_real(table_generated, tmp_path, suffix):
    before = rareflow.overview(table_generated)
    rareflow.export(table_generated, tmp_path / f"out{suffix}")
    rareflow.import_files(table_generated, tmp_path / f"out{suffix}")
    after = rareflow.overview(table_generated)
    returned = after.table.matrix(np.flatnonzero(after.table.synthetic))
    assert np.array_equal(returned, synthetic_sessions(table_generated, 1, 1000).steps.values)
    assert (after.sessions_per_class, after.synthetic_set.stale) == (before.sessions_per_class, False)


def test_npz_holds_each_column_and_a_capture_is_refused(table_generated, tmp_path):
    rareflow.export(table_generated, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as arrays:
        assert np.array_equal(
            arrays["Bytes_s"], synthetic_sessions(table_generated, 1, 1000).steps.values[:, 3]
        )
        assert set(arrays["Proto"]) <= {"tcp", "udp", "-"}
    with pytest.raises(RareflowError, match="Rows have no packets"):
        rareflow.export(table_generated, tmp_path / "out.pcap")


def test_what_needs_captures_says_so(table_generated):
    for attempt, cause in (
        (lambda: rareflow.generate(table_generated, method="markov"), "cannot read the table view"),
        (lambda: rareflow.generate(table_generated, view="packets"), "needs captures"),
        (lambda: rareflow.evaluate(table_generated, classifier="tfgnn"), "cannot read the table view"),
        (lambda: rareflow.experiment(table_generated, "fid"), "cannot read the table view"),
        (lambda: rareflow.experiment(table_generated, "holdout"), "needs captures"),
        (lambda: rareflow.label_from_comments(table_generated), "needs captures"),
    ):
        with pytest.raises(RareflowError, match=cause):
            attempt()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("methods", {}), ("repeats", {"seeds": 2}), ("sweep", {"per_class": 5}), ("agreement", {})],
)
def test_experiments_run_on_rows(table_generated, name, settings):
    table = rareflow.experiment(table_generated, name, settings=settings).tables[0]
    assert 0.9 < max(cell for cell in table.rows[0] if isinstance(cell, float)) <= 1


def test_a_detector_scores_every_row_of_a_new_table_by_column_name(table_project, captures, tmp_path):
    detector = tmp_path / "flows.detector"
    rareflow.train(table_project, detector, generate=False)
    rows = flows("rare", 10, 7, 4) + flows("common", 10, 8) + flows("alien", 1, 9, 10**6)
    rows = changed(changed(rows, "Proto", {0: "sctp"}), "Bytes/s", {11: "Infinity"})
    path = write(
        tmp_path / "new.csv", [row[-2::-1] for row in rows], [name.lower() for name in HEADER[-2::-1]]
    )
    found = list(rareflow.detect(detector, path))
    assert [each.label for each in found[:20]] == ["rare"] * 10 + ["common"] * 10
    assert [each.alert for each in found[:20]] == [True] * 10 + [False] * 10
    assert found[11].unfamiliar and found[20].unfamiliar and sum(each.unfamiliar for each in found) < 7
    rareflow.detect_to_file(detector, path, tmp_path / "out.jsonl")
    last = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert (last["row"], last["client_ip"], last["server_port"], last["server_ip"]) == (
        21,
        *rows[20][1:3],
        None,
    )
    with pytest.raises(RareflowError, match="lacks 1 of the detector's 10 columns, such as 'Urgent'"):
        list(rareflow.detect(detector, write(tmp_path / "less.csv", [r[:-2] for r in rows], HEADER[:-2])))
    with pytest.raises(RareflowError, match="learnt from flow tables"):
        list(rareflow.detect(detector, captures))


def test_captures_have_the_table_view_too(project, captures, flow_file, tmp_path):
    made = rareflow.generate(project, method="tabddpm", settings=TINY_TABDDPM)
    assert (made.recipe.view, made.columns[0].name) == ("table", "duration")
    assert rareflow.evaluate(project).scores["real+generated"].macro_f1 == 1
    rareflow.train(project, tmp_path / "d", view="table", generate=False)
    assert [each.label for each in rareflow.detect(tmp_path / "d", captures / "rare")] == ["rare"] * 20
    rareflow.train(project, tmp_path / "d", generate=False)
    with pytest.raises(RareflowError, match="these are flow tables"):
        list(rareflow.detect(tmp_path / "d", flow_file))
