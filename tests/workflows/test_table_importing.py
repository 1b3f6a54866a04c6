import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rareflow
from rareflow import RareflowError
from rareflow.project import split
from rareflow.project.split import SURPLUS, TEST, TRAINING, VALIDATION, split_rows
from tests.flows import FEATURES, HEADER, changed, flows, mixed, write


@pytest.fixture
def lab(tmp_path):
    return tmp_path / "lab"


def ids(project, where):
    return [flow.id for flow, _ in rareflow.sessions(project, where)]


def test_cleaning_is_the_papers_and_is_reported_per_class(lab, tmp_path):
    rows = changed(mixed(), "Bytes/s", {0: "Infinity", 1: "NaN", 500: ""})
    rows = changed(rows, "Idle", dict.fromkeys(range(271), "inf"))
    summary = rareflow.import_files(lab, write(tmp_path / "flows.csv", rows))
    assert summary.cleaning.dropped_per_class == {"common": 2, "other": 0, "rare": 1}
    assert {each.name: each.left_out for each in summary.cleaning.columns if each.left_out} == {
        "Flow ID": "an identifier",
        "Src IP": "an address",
        "Dst Port": "a port",
        "Timestamp": "a time",
        "Idle": "over half of it is missing or infinite",
        "Label": "the label",
    }
    assert "  common: 298 kept, 2 dropped" in summary.lines()
    assert rareflow.overview(lab).sessions_per_class == {"common": 298, "other": 200, "rare": 39}
    assert ids(lab, 'excluded contains "bytes/s"') == [0, 1, 500]


def test_files_are_pooled_by_column_name(lab, tmp_path):
    first, second = flows("Web \ufffd XSS", 5), flows("web\xa0\N{EN DASH} xss.", 3, 1) + flows("scan", 2, 2)
    shuffled = [f" {name.upper()}" for name in HEADER[:0:-1]]
    paths = [
        write(tmp_path / "a.csv", first),
        write(tmp_path / "b.csv", [r[:0:-1] for r in second], shuffled),
    ]
    rareflow.import_files(lab, paths)
    table = rareflow.overview(lab).table
    assert table.classes == ("Web - XSS", "scan")
    shown = [
        [c.shown(v) for c, v in zip(table.columns, row, strict=True)] for row in table.matrix(np.arange(10))
    ]
    assert shown == [row[4:-1] for row in first + second]
    assert len(rareflow.import_files(lab, paths).duplicates) == 2
    for path in paths:
        path.unlink()
    assert ids(lab, "file == b.csv and label == scan") == [8, 9]


@pytest.mark.parametrize(
    ("rows", "header", "cause"),
    [
        ([row[:8] + row[-1:] for row in flows("x", 3)], HEADER[:8] + HEADER[-1:], "lacks 6 columns"),
        ([[*row, 1, 2, 3] for row in flows("x", 3)], [*HEADER, "a", "b", "c"], "adds 3 columns"),
        (changed(flows("x", 3), "Proto", dict.fromkeys(range(3), 6)), HEADER, "has numbers in 'Proto'"),
    ],
)
def test_a_table_of_another_kind_is_refused(lab, tmp_path, rows, header, cause):
    rareflow.import_files(lab, write(tmp_path / "a.csv", mixed()))
    with pytest.raises(RareflowError, match=cause):
        rareflow.import_files(lab, write(tmp_path / "b.csv", rows, header))
    assert len(rareflow.overview(lab).table) == 540


def test_an_unreadable_file_stops_no_other_and_alone_makes_no_project(lab, tmp_path, flow_file):
    bad = write(tmp_path / "bad.csv", flows("x", 3), header=None)
    with pytest.raises(RareflowError, match="has no header row"):
        rareflow.import_files(lab, bad)
    assert not lab.exists()
    summary = rareflow.import_files(lab, [bad, flow_file])
    assert (list(summary.failed), summary.cleaning.rows) == ([str(bad)], 540)


def test_captures_and_tables_do_not_mix(lab, project, captures, flow_file):
    rareflow.import_files(lab, flow_file)
    with pytest.raises(RareflowError, match="holds flow tables"):
        rareflow.import_files(lab, captures)
    with pytest.raises(RareflowError, match="holds captures"):
        rareflow.import_files(project, flow_file)
    assert rareflow.import_files(lab.with_name("both"), [captures, flow_file]).tally.sessions == 68


def test_the_user_picks_the_label_and_the_features(lab, tmp_path):
    path = write(tmp_path / "flows.csv", mixed(), [*HEADER[:-1], "Befund"])
    assert "pick one" in rareflow.import_files(lab, path).lines()[-1]
    with pytest.raises(RareflowError, match="Pick the label column"):
        rareflow.generate(lab)
    chosen = rareflow.choose_columns(lab, label="befund", use=["dst_port"], leave_out=["IDLE"])
    assert chosen.features == ["Dst Port", *(name for name in FEATURES if name != "Idle")]
    assert chosen.rows_per_class == {"common": 300, "other": 200, "rare": 40}
    for mistake, cause in (
        ({"label": "nothing"}, "no column 'nothing'"),
        ({"leave_out": HEADER[:-1]}, "No column is left"),
    ):
        with pytest.raises(RareflowError, match=cause):
            rareflow.choose_columns(lab, **mistake)
    assert rareflow.choose_columns(lab) == chosen
    assert rareflow.import_files(tmp_path / "two", path, label_column="BEFUND").cleaning.label == "Befund"


def test_a_former_label_column_does_not_become_a_feature(lab, tmp_path):
    path = write(tmp_path / "flows.csv", mixed(), [*HEADER[:-1], "Befund"])
    rareflow.import_files(lab, path, label_column="Befund")
    assert "Befund" not in rareflow.choose_columns(lab, label="Proto").features


def test_labels_come_from_the_option_then_the_column_then_the_folder(lab, tmp_path):
    (folder := tmp_path / "all" / "dos").mkdir(parents=True)
    write(folder / "with.csv", flows("web", 2))
    write(folder / "without.csv", [row[:-1] for row in flows("web", 3, 1)], HEADER[:-1])
    rareflow.import_files(lab, folder.parent)
    rareflow.import_files(lab, write(tmp_path / "more.csv", flows("web", 4, 2)), label="scan")
    assert rareflow.overview(lab).sessions_per_class == {"dos": 3, "scan": 4, "web": 2}


def test_filters_and_rules_read_any_column(table_project):
    expected = [n for n, row in enumerate(mixed()) if row[5] > 10**6 and row[4] == "udp" and row[2] == 80]
    where = 'flow_duration > 1e6 and PROTO == udp and dst_port in 1-100 and src_ip matches "10.*"'
    assert ids(table_project, where) == expected != []
    rareflow.apply_labels(table_project, rareflow.label_by_rules(table_project, [f"{where} -> slow"]))
    assert ids(table_project, "label == slow") == expected
    with pytest.raises(RareflowError, match=r"no field 'sni'.*flow_duration"):
        ids(table_project, "sni == x")


def test_rows_with_equal_features_stay_on_one_side(lab, tmp_path):
    rows = mixed() + changed(mixed()[::3], "Dst Port", dict.fromkeys(range(200), 22))
    rareflow.import_files(lab, write(tmp_path / "flows.csv", rows))
    parts = rareflow.plan_generation(lab).split.parts
    assert np.array_equal(parts[:540:3], parts[540:])
    assert np.bincount(parts) / len(parts) == pytest.approx([0.56, 0.14, 0.30], abs=0.01)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.integers(0, 99))
def test_every_class_trains_and_is_tested_once_it_can_be(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    parts = split_rows(np.arange(len(labels)), labels, np.arange(len(labels)), seed).parts
    for label, size in enumerate(sizes):
        assert set(parts[labels == label]) == set([TRAINING, TEST, VALIDATION][:size])
        assert np.sum(parts[labels == label] == TEST) == pytest.approx(0.3 * size, abs=1)


def test_a_huge_class_is_thinned_for_training_only(monkeypatch):
    monkeypatch.setattr(split, "MAX_TRAINING_ROWS", 20)
    parts = split_rows(np.arange(100), np.zeros(100, int), np.arange(100), 0).parts
    assert np.bincount(parts)[[TRAINING, VALIDATION, TEST, SURPLUS]].tolist() == [20, 14, 30, 36]


@pytest.mark.parametrize(
    ("corpus", "rows", "features", "classes"),
    [
        ("cicids2017-raw", 7000, 76, 4),
        ("cicids2017-sample", 12_001, 76, 12),
        ("cicids2017-improved", 23_237, 82, 10),
        ("nsl-kdd", 25_192, 41, 22),
        ("zeek-conn", 766, 14, 3),
    ],
)
def test_public_tables_import_whole(lab, real_captures, corpus, rows, features, classes):
    found = rareflow.import_files(lab, real_captures.parent / "tables" / corpus).cleaning
    assert (sum(found.rows_per_class.values()), len(found.features)) == (rows, features)
    assert len(found.rows_per_class) == classes
