"""Import flow tables into a project, and tell them from captures."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rareflow.errors import TableError
from rareflow.project import sheets
from rareflow.project.captures import known_as
from rareflow.project.labels import clean_label
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.tables.names import key
from rareflow.task import Task
from rareflow.workflows.columns import Cleaning
from rareflow.workflows.finding import CaptureFile, LabelBy, are_tables, find_tables, listed, nothing_read
from rareflow.workflows.importing import ImportSummary, import_captures, refuse_to_mix


def import_files(
    project: AnyPath,
    paths: AnyPath | Iterable[AnyPath],
    *,
    label: str | None = None,
    label_by: LabelBy = "folder",
    label_column: str | None = None,
    task: Task | None = None,
) -> ImportSummary:
    """Import the captures among these files and folders or, if there are none, the flow tables."""
    if are_tables(paths := listed(paths)) or label_column:
        return import_tables(
            project, paths, label=label, label_by=label_by, label_column=label_column, task=task
        )
    return import_captures(project, paths, label=label, label_by=label_by, task=task)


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
    summary, task = ImportSummary(), task or Task()
    files = find_tables(paths, summary.failed, label_by)
    if label is not None:
        files = [file._replace(label=clean_label(label)) for file in files]
    if not files:
        raise nothing_read(summary.failed)
    overrides, total, done = label is not None or label_by != "folder", sum(f.size for f in files) + 1, 0
    with open_project(project, create=True) as opened:
        refuse_to_mix(opened, tables=True)
        for file in files:
            task.report(f"Reading {file.path.name}", done / total)
            done += file.size
            try:
                _import_one(opened, file, overrides, label_column, summary)
            except TableError as error:
                summary.failed[str(file.path)] = str(error)
        if not summary.imported and not summary.duplicates:
            raise nothing_read(summary.failed)
        summary.cleaning = Cleaning.of(sheets.load_flows(opened))
    return summary


def _import_one(
    project: Project, file: CaptureFile, overrides: bool, label_column: str | None, summary: ImportSummary
) -> None:
    with ThreadPoolExecutor(1) as pool:
        hashing = pool.submit(_sha256, file.path)
        from rareflow.project.columns import check_fit, with_label
        from rareflow.tables.reader import read_sheet

        sheet = read_sheet(file.path)
    name, sha256 = str(file.path), hashing.result()
    with project.transaction():
        choices = sheets.read_choices(project)
        if label_column:
            if key(label_column) not in sheet.columns:
                raise TableError(f"has no column '{label_column}'. It has {', '.join(sheet.names.values())}")
            sheets.save_choices(project, choices := with_label(choices, key(label_column)))
        if first := known_as(project, sha256, file.path):
            summary.duplicates[name] = first
            return
        check_fit(sheet, sheets.read_sheets(project), choices)
        sheets.add_sheet(project, file.path, sha256, sheet, file.label, overrides)
    summary.imported.append(name)
    summary.tally.sessions += len(sheet)
    summary.remarks = list(dict.fromkeys([*summary.remarks, *sheet.remarks]))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
