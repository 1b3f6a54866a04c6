"""Imported flow tables. Each is kept whole, as an Arrow file that is mapped into memory."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rareflow.capture.model import Tally
from rareflow.errors import RareflowError
from rareflow.files import replacing
from rareflow.project.captures import add_file, list_captures
from rareflow.project.labels import current_labels
from rareflow.project.store import Project

if TYPE_CHECKING:  # Arrow loads only for a project that needs it
    from rareflow.project.columns import Choices
    from rareflow.project.flow_table import FlowTable
    from rareflow.tables.reader import Sheet


def holds_tables(project: Project) -> bool:
    return bool(project.db.execute("select 1 from sheets").fetchone())


def add_sheet(
    project: Project, path: Path, sha256: str, sheet: Sheet, label: str | None, overrides: bool
) -> None:
    """`label` is for rows without a label column, or for all if it `overrides` that."""
    import pyarrow as pa

    target, batch = _path(project, sha256), sheet.to_arrow()
    target.parent.mkdir(exist_ok=True)
    with replacing(target) as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    with project.transaction():
        capture_id = add_file(project, path, sha256, label, None)
        tally = json.dumps(vars(Tally(sessions=len(sheet))))
        project.db.execute("update captures set tally = ? where id = ?", [tally, capture_id])
        project.db.execute("insert into sheets values (?, ?)", [capture_id, overrides])


def read_sheets(project: Project) -> list[Sheet]:
    import pyarrow as pa

    from rareflow.tables.reader import Sheet

    sheets = []
    for capture in list_captures(project):
        path = _path(project, capture.sha256)
        try:
            with pa.memory_map(str(path)) as file:
                sheets.append(Sheet.from_arrow(pa.ipc.open_file(file).get_batch(0)))
        except (OSError, pa.ArrowException) as error:
            raise RareflowError(
                f"{path}, the project's copy of {capture.path}, is missing or damaged: restore it."
            ) from error
    return sheets


def read_choices(project: Project) -> Choices:
    return dict(project.db.execute("select key, role from column_choices").fetchall())


def save_choices(project: Project, choices: Choices) -> None:
    with project.transaction():
        project.db.execute("delete from column_choices")
        project.db.conn.executemany("insert into column_choices values (?, ?)", choices.items())


def load_flows(project: Project) -> FlowTable:
    from rareflow.project.columns import label_key
    from rareflow.project.flow_table import FlowTable, column_labels

    captures, sheets, choices = list_captures(project), read_sheets(project), read_choices(project)
    capture_of = np.repeat(np.arange(len(sheets), dtype=np.int32), list(map(len, sheets)))
    overrides = project.db.execute("select label_overrides from sheets order by capture_id").fetchall()
    by_file = [flag or not label_key(each, choices) for (flag,), each in zip(overrides, sheets, strict=True)]
    names, codes = column_labels(sheets, choices)
    which = np.where(np.array(by_file, bool)[capture_of], len(names) + capture_of, codes)
    table = FlowTable(captures, capture_of, (), capture_of[:0], sheets, choices)
    classes, labels = current_labels(project, names + [each.label for each in captures], which)
    return replace(table, classes=classes, labels=labels)


def _path(project: Project, sha256: str) -> Path:
    return project.folder / "tables" / f"{sha256}.arrow"
