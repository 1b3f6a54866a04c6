import csv
import json

import numpy as np
import pytest
from pyarrow.parquet import read_table

import rareflow
from rareflow.workflows.browsing import synthetic_sessions
from tests.building import conversation, pcap
from tests.conftest import QUICK


def stored(project):
    made = rareflow.overview(project).synthetic_set
    return [each["length"].tolist() for each in synthetic_sessions(project, made.id, 10_000).steps]


def test_csv(generated):
    rareflow.export(generated, generated / "out.CSV")
    rows = list(csv.DictReader((generated / "out.CSV").read_text().splitlines()))
    assert [json.loads(row["records"]) for row in rows] == stored(generated)
    assert {(row["label"], row["synthetic"]) for row in rows} == {("rare", "true")}


def test_npz_of_several_batches(project):
    rareflow.generate(project, per_class=700, settings=QUICK)
    rareflow.export(project, project / "out.npz")
    with np.load(project / "out.npz", allow_pickle=False) as arrays:
        pairs = zip(arrays["records"], arrays["count"], strict=True)
        assert [row[:count].tolist() for row, count in pairs] == stored(project)
        assert arrays["label"].tolist() == ["common"] * 700 + ["rare"] * 700
        assert arrays["synthetic"].all()


def test_parquet(project):
    rareflow.generate(project, method="markov", per_class=1100)
    rareflow.export(project, project / "out.parquet")
    columns = read_table(project / "out.parquet").to_pydict()
    assert columns["records"] == stored(project)
    assert (columns["label"], set(columns["synthetic"])) == (["common"] * 1100 + ["rare"] * 1100, {True})


def test_each_row_names_its_nearest_training_session(project):
    rareflow.generate(project, method="jitter", purpose="realism", per_class=20, settings={"noise": 0})
    rareflow.export(project, project / "out.npz")
    real = [records for _, records in rareflow.sessions(project)]
    with np.load(project / "out.npz") as arrays:
        assert [real[id] for id in arrays["nearest_session"]] == stored(project)
        assert not arrays["nearest_distance"].any()


@pytest.mark.parametrize("name", ["out.pcapng", "out.pcap"])
def test_a_capture_reads_back_as_the_same_sessions_and_is_never_taken_for_real(generated, name):
    before = rareflow.evaluate(generated)
    for each in (name, "out.npz"):
        rareflow.export(generated, generated / each)
    rareflow.import_captures(generated, generated / name, label="rare" if name == "out.pcap" else None)
    found = list(rareflow.sessions(generated, "synthetic"))
    assert [records for _, records in found] == stored(generated)
    assert {(session.label, session.synthetic, session.server_name) for session, _ in found} == {
        ("rare", True, None)
    }
    with np.load(generated / "out.npz") as arrays:
        for index, (session, _) in enumerate(found):
            for statistic, value in rareflow.session_detail(generated, session.id).statistics.items():
                assert arrays[statistic][index] == pytest.approx(value, abs=1e-5)
    assert rareflow.evaluate(generated) == before
    assert rareflow.plan_generation(generated).split.sessions.tolist() == list(range(68))


def test_any_label_survives_a_pcapng_file(project, tmp_path):
    label = 'café; "x"=1, \\ y'
    rareflow.apply_labels(project, rareflow.rename_label(project, "rare", label))
    rareflow.generate(project, method="jitter")
    rareflow.export(project, tmp_path / "out.pcapng")
    rareflow.import_captures(tmp_path / "other", tmp_path / "out.pcapng")
    assert rareflow.overview(tmp_path / "other").table.classes == (label,)


def test_a_label_is_never_a_formula(project):
    rareflow.apply_labels(project, rareflow.rename_label(project, "rare", "=1+1"))
    rareflow.generate(project, settings=QUICK)
    rareflow.export(project, project / "out.csv")
    assert list(csv.reader((project / "out.csv").read_text().splitlines()))[1][0] == "'=1+1"


@pytest.mark.parametrize(("name", "cause"), [("out.xls", "end the name in"), ("no/out.csv", "No such file")])
def test_a_bad_name_says_why(generated, name, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        rareflow.export(generated, generated / name)


@pytest.mark.parametrize("write", [rareflow.export, rareflow.train])
def test_an_imported_capture_is_never_overwritten(generated, write):
    (path := generated / "real.pcap").write_bytes(pcap(conversation()))
    rareflow.import_captures(generated, path)
    with pytest.raises(rareflow.RareflowError, match="one of the project's captures"):
        write(generated, path)
    assert path.read_bytes() == pcap(conversation())
