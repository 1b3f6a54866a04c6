"""Change labels. Each function proposes an edit, whose report can be read before `apply_labels` saves it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.project.examples import named_classes
from rareflow.project.filters import select
from rareflow.project.label_sheet import match_sheet
from rareflow.project.labels import (
    IGNORED,
    UNLABELLED,
    LabelEdit,
    clean_label,
    drop_last_edit,
    file_label,
    save_edit,
)
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import AnyTable, load_table, of_captures

IGNORE, NO_LABEL = "(ignore)", "(none)"  # wherever a label is expected
_SPECIAL = {IGNORE: IGNORED, NO_LABEL: UNLABELLED}
_KEYED_COMMENT = re.compile(
    r"""\b(?:label|class)"?\s*[=:]\s*(?:"([^"]+)"|([^,;\n]+?)(?=\s+\w+=|[,;\n]|$))""", re.I
)


def apply_labels(project: AnyPath, edit: LabelEdit) -> None:
    if not len(edit.sessions):
        raise RareflowError("No session matches, so no label was changed.")
    with open_project(project) as opened:
        save_edit(opened, edit)


def undo_labels(project: AnyPath) -> str:
    """Take back the latest edit, and return its description."""
    with open_project(project) as opened:
        return drop_last_edit(opened)


def label_sessions(project: AnyPath, ids: Iterable[int], label: str) -> LabelEdit:
    table, chosen = _table(project), np.unique(np.fromiter(ids, np.int64))
    if len(chosen) and not 0 <= chosen[0] <= chosen[-1] < len(table):
        raise RareflowError(f"Session ids run from 0 to {len(table) - 1}.")
    return _edit(f"{len(chosen):,} sessions -> {label}", chosen, np.zeros(len(chosen), int), [label])


def label_by_rules(project: AnyPath, rules: Sequence[str]) -> LabelEdit:
    """Rules read `FILTER -> LABEL`. A session takes the label of the first that it matches."""
    table, rules = _table(project), [rule.strip() for rule in rules]
    rules = [rule for rule in rules if rule and not rule.startswith("#")]
    winners, labels, report = np.full(len(table), -1), [], []
    for index, rule in enumerate(rules):
        condition, arrow, label = rule.rpartition("->")
        try:
            if not arrow or not condition.strip():
                raise RareflowError("Write it as FILTER -> LABEL.")
            matches = select(table, condition)
            labels.append(clean_label(label.strip().strip("\"'")))
        except RareflowError as error:
            raise RareflowError(f"Rule '{rule}': {error}") from error
        taken = matches & (winners < 0)
        winners[taken] = index
        shadowed = matches.sum() - taken.sum()
        report.append(
            f"{taken.sum():>9,}  {rule}" + f"  ({shadowed:,} more went to earlier rules)" * bool(shadowed)
        )
    ids = np.flatnonzero(winners >= 0)
    report.append(f"{len(table) - len(ids):>9,}  match no rule, and stay as they are")
    return _edit(rules[0] if len(rules) == 1 else f"{len(rules)} rules", ids, winners[ids], labels, report)


def label_from_csv(project: AnyPath, path: AnyPath) -> LabelEdit:
    with open_project(project) as opened:
        found = match_sheet(load_table(opened), Path(path))
    notes = []
    if lines := found.unmatched_lines:
        shown = ", ".join(map(str, lines[:10])) + ", ..." * (len(lines) > 10)
        notes = [f"{len(lines):>9,}  rows match no session: lines {shown}"]
    return _by_name(f"labels from {Path(path).name}", found.labels, notes)


def label_from_comments(project: AnyPath) -> LabelEdit:
    """A pcapng comment gives its `label=NAME`. If no comment has that form, each is a label as a whole."""
    values, codes = of_captures(_table(project), "Labelling by comments").comments
    keyed = [_KEYED_COMMENT.search(comment) for comment in values]
    names = [(found[1] or found[2]) if found else "" for found in keyed] if any(keyed) else values
    names = [name.strip("\0 \t\r\n") for name in names]
    ids = np.flatnonzero(np.array([bool(name) for name in names])[codes])
    if not len(ids):
        raise RareflowError("No session has a pcapng comment.")
    return _by_name("labels from pcapng comments", {id: names[codes[id]] for id in ids.tolist()})


def label_by_file(project: AnyPath) -> LabelEdit:
    table = _table(project)
    names, choices = np.unique([file_label(Path(each.path)) for each in table.captures], return_inverse=True)
    return _edit("labels from file names", np.arange(len(table)), choices[table.capture_of], names.tolist())


def rename_label(project: AnyPath, old: str, new: str) -> LabelEdit:
    """Renaming a class to another's name merges the two."""
    table = _table(project)
    ids = np.flatnonzero(table.labels == named_classes(table.classes, [old]).argmax())
    return _edit(f"{old} -> {new}", ids, np.zeros(len(ids), int), [new])


def _table(project: AnyPath) -> AnyTable:
    with open_project(project) as opened:
        return load_table(opened)


def _by_name(description: str, labels: Mapping[int, str], notes: Sequence[str] = ()) -> LabelEdit:
    names, choices = np.unique(np.array(list(labels.values()), object), return_inverse=True)
    report = [*_count_lines(choices, names.tolist()), *notes]
    return _edit(description, np.array(list(labels)), choices, names.tolist(), report)


def _count_lines(choices: Array, labels: Sequence[str]) -> list[str]:
    counts = np.bincount(choices, minlength=len(labels))
    return [f"{count:>9,}  -> {label}" for count, label in zip(counts, labels, strict=True)]


def _edit(
    description: str, ids: Array, choices: Array, labels: list[str], report: Sequence[str] = ()
) -> LabelEdit:
    names = tuple(map(clean_label, labels))
    codes = np.array([_SPECIAL.get(name.lower(), index) for index, name in enumerate(names)], np.int32)
    return LabelEdit(description, ids, codes[choices], names, tuple(report or _count_lines(choices, names)))
