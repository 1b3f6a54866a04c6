"""Labels are those given at import, plus a log of edits. Undoing an edit removes it from the log."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.project.store import Project

UNLABELLED, IGNORED = -1, -2


@dataclass(frozen=True)
class LabelEdit:
    """A change to the labels of some sessions, which can be inspected before it is applied."""

    description: str
    sessions: Array
    codes: Array  # for each session, an index into `names`, `UNLABELLED` or `IGNORED`
    names: tuple[str, ...]
    report: tuple[str, ...] = ()  # what it would do, a line for each rule or label


def clean_label(name: str) -> str:
    if not (words := name.replace("\0", " ").split()):
        raise RareflowError("A label cannot be empty.")
    return " ".join(words)


def file_label(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def save_edit(project: Project, edit: LabelEdit) -> None:
    blobs = (array.astype("<i4").tobytes() for array in (edit.sessions, edit.codes))
    with project.transaction():
        project.db.execute(
            "insert into label_edits values (null, ?, ?, ?, ?)",
            [edit.description, json.dumps(edit.names), *blobs],
        )


def last_edit(project: Project) -> str | None:
    row = project.db.execute("select description from label_edits order by id desc limit 1").fetchone()
    return row[0] if row else None


def drop_last_edit(project: Project) -> str:
    with project.transaction():
        description = last_edit(project)
        if description is None:
            raise RareflowError("There is no label change to undo.")
        project.db.execute("delete from label_edits where id = (select max(id) from label_edits)")
    return description


def current_labels(
    project: Project, imported: Sequence[str | None], which: Array
) -> tuple[tuple[str, ...], Array]:
    """The classes in use, sorted, and each session's code. `which` indexes the labels given at import."""
    numbers: dict[str, int] = {}

    def number(name: str | None) -> int:
        return UNLABELLED if name is None else numbers.setdefault(name, len(numbers))

    codes = np.array([number(name) for name in imported], np.int32)[which]
    for names, sessions, edited in project.db.execute(
        "select names, sessions, codes from label_edits order by id"
    ):
        ids = np.frombuffer(sessions, "<i4")
        codes[ids] = _recode(np.frombuffer(edited, "<i4"), [number(name) for name in json.loads(names)])
    in_use = np.bincount(codes[codes >= 0], minlength=len(numbers))
    classes = sorted(name for name, code in numbers.items() if in_use[code])
    places = {name: place for place, name in enumerate(classes)}
    return tuple(classes), _recode(codes, [places.get(name, UNLABELLED) for name in numbers])


def _recode(codes: Array, mapping: list[int]) -> Array:
    return np.array([*mapping, IGNORED, UNLABELLED], np.int32)[codes]
