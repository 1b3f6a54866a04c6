"""What has been measured of a synthetic set: its evaluations and the reports of its experiments."""

import json
from typing import Any

from rareflow.project.store import Project, now

Json = dict[str, Any]


def add_evaluation(project: Project, set_id: int, result: Json) -> None:
    with project.transaction():
        project.db.execute(
            "insert into evaluations values (null, ?, ?, ?)", [set_id, now(), json.dumps(result)]
        )


def newest_evaluation(project: Project, set_id: int) -> Json | None:
    row = project.db.execute(
        "select result from evaluations where set_id = ? order by id desc limit 1", [set_id]
    ).fetchone()
    return json.loads(row[0]) if row else None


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
