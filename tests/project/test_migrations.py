import sqlite3
from contextlib import closing
from dataclasses import replace

import rareflow
from rareflow.project.synthetic import Making


def test_a_project_of_format_1_opens_whole_and_takes_experiments(generated):
    evaluation, made = rareflow.evaluate(generated), rareflow.overview(generated).synthetic_set
    with closing(sqlite3.connect(generated / "project.sqlite")) as connection:
        connection.executescript(
            "drop table reports; alter table synthetic_sets drop column making; pragma user_version = 1"
        )
    opened = rareflow.overview(generated)
    assert (opened.synthetic_set, opened.evaluation) == (replace(made, making=Making()), evaluation)
    assert rareflow.experiment(generated, "agreement") == rareflow.overview(generated).reports["agreement"]
