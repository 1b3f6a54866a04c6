"""Imported captures, and the batches of sessions read from them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from rareflow.capture.model import PACKET, RECORD, Reading, Tally
from rareflow.capture.source import Source, open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.features.ragged import Array, Ragged
from rareflow.project.store import Project

Column = Literal["packets", "records", "heads"]
_COLUMNS: dict[Column, tuple[np.dtype[np.generic], str]] = {
    "packets": (PACKET, "packets"),
    "records": (RECORD, "records"),
    "heads": (np.dtype(np.uint8), "head_bytes"),
}


@dataclass(frozen=True)
class Capture:
    id: int
    path: str
    sha256: str
    label: str | None  # as imported; edits may have changed its sessions' since
    tally: Tally
    warning: str | None


def list_captures(project: Project) -> list[Capture]:
    rows = project.db.query("select * from captures order by id")
    return [Capture(**{**row, "tally": Tally(**json.loads(row["tally"]))}) for row in rows]


def known_as(project: Project, sha256: str, path: Path) -> str | None:
    """The path under which these bytes were imported, if they were. A capture that moved gets the new one."""
    row = project.db.execute("select path from captures where sha256 = ?", [sha256]).fetchone()
    if row and not Path(row[0]).exists():
        project.db.execute("update captures set path = ? where sha256 = ?", [_as_text(path), sha256])
    return row[0] if row else None


def reopened(path: str, sha256: str) -> Source:
    try:
        source = open_source(Path(path))
    except CaptureError as error:
        raise RareflowError(f"{path} cannot be read. If it moved, import it from its new place.") from error
    if source.sha256 != sha256:
        raise RareflowError(f"{path} has changed since it was imported.")
    return source


def refuse_to_overwrite(captures: Iterable[Capture], path: Path) -> None:
    if path.exists() and any(Path(each.path).resolve() == path.resolve() for each in captures):
        raise RareflowError(
            f"{path} is one of the project's captures or tables, which are never changed: pick another name."
        )


def add_file(project: Project, path: Path, sha256: str, label: str | None, warning: str | None) -> int | None:
    return project.db.conn.execute(
        "insert into captures (path, sha256, label, warning) values (?, ?, ?, ?)",
        [_as_text(path), sha256, label and _as_text(label), warning],
    ).lastrowid


def add_capture(project: Project, path: Path, sha256: str, label: str | None, reading: Reading) -> None:
    sql = project.db.conn.execute
    with project.transaction():
        capture_id = add_file(project, path, sha256, label, reading.warning)
        last = sql("select first_session + session_count from batches order by id desc limit 1").fetchone()
        first = last[0] if last else 0
        for batch in reading.batches:
            arrays = (batch.sessions, batch.text, batch.records, batch.packets, batch.heads)
            sql(
                "insert into batches values (null, ?, ?, ?, ?, ?, ?, ?, ?)",
                [capture_id, first, len(batch.sessions), *(array.view(np.uint8).data for array in arrays)],
            )
            first += len(batch.sessions)
        sql("update captures set tally = ? where id = ?", [json.dumps(vars(reading.tally)), capture_id])


def _as_text(name: Path | str) -> str:
    return str(name).encode(errors="replace").decode()  # a file name need not be valid Unicode


def read_column(
    project: Project, sessions: Array, ids: Array, column: Column, limit: int | None = None
) -> Iterator[Ragged]:
    """The packets, records or heads of the sessions `ids`, which ascend, a batch at a time."""
    dtype, counted_in = _COLUMNS[column]
    for batch_id, first, count in project.db.execute(
        "select id, first_session, session_count from batches where first_session between 0 and ? "
        "and first_session + session_count > ? order by id",
        [int(ids.max(initial=-1)), int(ids.min(initial=len(sessions)))],
    ).fetchall():
        low, high = np.searchsorted(ids, [first, first + count])
        if low < high:
            with project.db.conn.blobopen("batches", column, batch_id, readonly=True) as blob:
                values = np.frombuffer(blob.read(), dtype)
            yield Ragged(values, sessions[counted_in][first : first + count]).take(
                ids[low:high] - first, limit
            )
