"""What has been measured of a synthetic set: its evaluations and the reports of its experiments."""

import json
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.files import pack_arrays
from rareflow.project.store import Project, now

Json = dict[str, Any]


def add_evaluation(project: Project, set_id: int, result: Json, tested: dict[str, Array]) -> None:
    """`tested` has the test sessions' `ids`, their `truth`, and each arm's predictions."""
    packed = pack_arrays({name: each.astype(np.int32) for name, each in tested.items()})
    with project.transaction():
        project.db.execute(
            "insert into evaluations values (null, ?, ?, ?, ?)", [set_id, now(), json.dumps(result), packed]
        )


def list_evaluations(project: Project) -> list[tuple[int, str, int, Json]]:
    """Each one's id, time, set and result, from the oldest."""
    rows = project.db.execute("select id, created, set_id, result from evaluations order by id")
    return [(id, created, set_id, json.loads(result)) for id, created, set_id, result in rows]


def read_tested(project: Project, evaluation_id: int) -> dict[str, Array]:
    packed = project.db.table("evaluations").get(evaluation_id)["tested"]
    if packed is None:
        raise RareflowError("This evaluation was stored without its predictions: evaluate again.")
    return safetensors.load(packed)


def add_report(project: Project, set_id: int | None, labels_hash: str, name: str, report: Json) -> None:
    with project.transaction():
        row = [set_id, now(), name, json.dumps(report), labels_hash]
        project.db.execute("insert into reports values (null, ?, ?, ?, ?, ?)", row)


def newest_reports(project: Project, set_id: int | None, labels_hash: str) -> dict[str, Json]:
    """Those of this set, and those that needed no set and had these labels."""
    rows = project.db.execute(
        "select name, report from reports where set_id = ? or (set_id is null and labels_hash = ?) "
        "order by id",
        [set_id, labels_hash],
    )
    return {name: json.loads(report) for name, report in rows}
