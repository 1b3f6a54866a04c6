"""Import flow tables into a project, and tell them from captures."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from rareflow.errors import TableError
from rareflow.project import sheets
from rareflow.project.captures import known_as
from rareflow.project.store import AnyPath, is_project, open_project
from rareflow.tables.names import key
from rareflow.task import Task
from rareflow.workflows.columns import choose_columns
from rareflow.workflows.finding import LabelBy, are_tables, find_tables, listed, nothing_read, relabelled
from rareflow.workflows.importing import ImportSummary, import_captures, refuse_to_mix

if TYPE_CHECKING:
    from rareflow.tables.reader import Sheet


def import_files(
    project: AnyPath,
    paths: AnyPath | Iterable[AnyPath],
    *,
    label: str | None = None,
    label_by: LabelBy = "folder",
    label_column: str | None = None,
    cluster: str | None = None,
    task: Task | None = None,
) -> ImportSummary:
    """Import the captures among these files and folders or, if there are none, the flow tables.

    Tables are always read here, not on the cluster.
    """
    if are_tables(paths := listed(paths)) or label_column:
        return import_tables(
            project, paths, label=label, label_by=label_by, label_column=label_column, task=task
        )
    return import_captures(project, paths, label=label, label_by=label_by, cluster=cluster, task=task)


def import_tables(
    project: AnyPath,
    paths: AnyPath | Iterable[AnyPath],
    *,
    label: str | None = None,
    label_by: LabelBy = "folder",
    label_column: str | None = None,
    task: Task | None = None,
) -> ImportSummary:
    """As `import_captures`. A label column takes the place of a folder's name, but not of `label`."""
    from rareflow.project.columns import check_fit, check_labels, with_label

    summary, task = ImportSummary(), task or Task()
    files = relabelled(find_tables(paths, summary.failed, label_by), label)
    if not files:
        raise nothing_read(summary.failed)
    overrides, total, done = label is not None or label_by != "folder", sum(f.size for f in files) + 1, 0
    kinds: dict[object, Sheet] = {}  # one table of each layout, for new ones to be checked against
    if is_project(project):
        with open_project(project) as opened:
            refuse_to_mix(opened, tables=True)
            kinds = {each.layout: each for each in sheets.read_sheets(opened)}
    for file in files:
        name = str(file.path)
        task.report(f"Reading {file.path.name}", done / total)
        done += file.size
        try:
            sheet, sha256 = _read(file.path, label_column)
            with open_project(project, create=True) as opened, opened.transaction():
                refuse_to_mix(opened, tables=True)
                choices = sheets.read_choices(opened)
                if label_column:
                    check_labels(sheet, key(label_column))
                    sheets.save_choices(opened, choices := with_label(choices, key(label_column)))
                if first := known_as(opened, sha256, file.path):
                    summary.duplicates[name] = first
                    continue
                check_fit(sheet, list(kinds.values()), choices)
                sheets.add_sheet(opened, file.path, sha256, sheet, file.label, overrides)
        except TableError as error:
            summary.failed[name] = str(error)
            continue
        kinds.setdefault(sheet.layout, sheet)
        summary.imported.append(name)
        summary.tally.sessions += len(sheet)
        summary.remarks = list(dict.fromkeys([*summary.remarks, *sheet.remarks]))
    if not summary.imported and not summary.duplicates:
        raise nothing_read(summary.failed)
    summary.cleaning = choose_columns(project)
    return summary


def _read(path: Path, label_column: str | None) -> tuple[Sheet, str]:
    from rareflow.tables.reader import read_sheet

    with ThreadPoolExecutor(1) as pool:
        hashing, sheet = pool.submit(_sha256, path), read_sheet(path)
    if label_column and key(label_column) not in sheet.columns:
        raise TableError(f"has no column '{label_column}'. It has {', '.join(sheet.names.values())}")
    return sheet, hashing.result()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
