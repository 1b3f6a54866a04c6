import csv
import json

import numpy as np
import pytest

import rareflow
from rareflow.workflows.browsing import synthetic_sessions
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


def test_a_label_is_never_a_formula(project):
    rareflow.apply_labels(project, rareflow.rename_label(project, "rare", "=1+1"))
    rareflow.generate(project, settings=QUICK)
    rareflow.export(project, project / "out.csv")
    assert (project / "out.csv").read_text().splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize(("name", "cause"), [("out.xls", "end the name in"), ("no/out.csv", "No such file")])
def test_a_bad_name_says_why(generated, name, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        rareflow.export(generated, generated / name)
