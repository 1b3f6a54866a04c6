import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import rareflow
from rareflow.project.synthetic import Making
from rareflow.workflows.browsing import predicted_as

_UNDO = {
    5: "alter table evaluations drop column tested",
    4: "alter table reports drop column labels_hash",
    3: "drop table sheets; drop table column_choices; alter table synthetic_sets drop column columns",
    2: "drop table reports; alter table synthetic_sets drop column making",
}


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_older_project_opens_whole_and_takes_experiments(generated, version):
    evaluation, made = rareflow.evaluate(generated), rareflow.overview(generated).synthetic_set
    with closing(sqlite3.connect(generated / "project.sqlite")) as connection:
        connection.executescript(
            "update evaluations set result = json_remove(result, '$.embedding', '$.audit.grouping', "
            "'$.settings', '$.verdict.class_intervals');"
            "update synthetic_sets set making = json_remove(making, '$.repairs'), "
            "recipe = json_remove(recipe, '$.per_class', '$.classes', '$.again');"
            + "".join(f"{script};" for newer, script in _UNDO.items() if newer > version)
            + f"pragma user_version = {version}"
        )
    evaluation = replace(evaluation, verdict=replace(evaluation.verdict, class_intervals=[]))
    opened, making = rareflow.overview(generated), made.making if version > 1 else Making()
    assert (opened.synthetic_set, opened.evaluation) == (replace(made, making=making), evaluation)
    assert rareflow.experiment(generated, "agreement") == rareflow.overview(generated).reports["agreement"]
    rareflow.report(generated, generated / "report.html")
    assert evaluation.verdict.sentence in (generated / "report.html").read_text()
    with pytest.raises(rareflow.RareflowError, match="evaluate again"):
        predicted_as(generated, 1, "real", 0, 0)


def test_a_detector_of_format_1_scores_as_it_did(project, captures, tmp_path):
    rareflow.train(project, tmp_path / "new", generate=False)
    with safe_open(tmp_path / "new", "numpy") as file:
        description = json.loads(file.metadata()["rareflow.detector"]) | {"format": 1}
    del description["columns"]
    arrays = {name: each for name, each in load_file(tmp_path / "new").items() if "known." not in name}
    save_file(arrays, tmp_path / "old", {"rareflow.detector": json.dumps(description)})
    assert list(rareflow.detect(tmp_path / "old", captures)) == list(
        rareflow.detect(tmp_path / "new", captures)
    )
    assert "train it again" in rareflow.rank(tmp_path / "old", captures).findings[0].reason
