"""Import captures into a project."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from rareflow.capture.model import Tally
from rareflow.errors import CaptureError, RareflowError
from rareflow.project.captures import add_capture, known_as, list_captures
from rareflow.project.sheets import holds_tables
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.task import Task
from rareflow.workflows.cluster import connected
from rareflow.workflows.columns import Cleaning
from rareflow.workflows.finding import CaptureFile, LabelBy, find_captures, nothing_read, relabelled
from rareflow.workflows.reading import Opened, read_afar, read_here

_GROUP_BYTES, _GROUP_FILES = 2**23, 200  # small captures share a commit


@dataclass
class ImportSummary:
    imported: list[str] = field(default_factory=list)
    duplicates: dict[str, str] = field(default_factory=dict)  # to the path that has the same bytes
    failed: dict[str, str] = field(default_factory=dict)  # to the cause
    warnings: dict[str, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    cleaning: Cleaning | None = None  # of all the project's flow tables, if it holds those
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> ImportSummary:
        cleaning = data["cleaning"] and Cleaning.from_json(data["cleaning"])
        return cls(**{**data, "tally": Tally(**data["tally"]), "cleaning": cleaning})

    def lines(self) -> list[str]:
        tally = self.tally
        lines = [
            f"{'Tables' if self.cleaning else 'Captures'}: {len(self.imported):,} imported, "
            f"{len(self.duplicates):,} already in the project, {len(self.failed):,} skipped"
        ]
        if self.cleaning:
            lines += [*self.cleaning.lines(), *self.remarks]
        elif self.imported:
            lines += [
                f"Packets: {tally.packets:,} read, {tally.packets_kept:,} kept",
                *(f"  {count:,} left out: {why}" for why, count in tally.packets_left_out.items()),
                f"Sessions: {tally.sessions:,} kept, {tally.tls_sessions:,} of them with TLS records",
                *(
                    f"  {count:,} with packets only: {why}"
                    for why, count in tally.sessions_without_records.items()
                ),
            ]
        return [
            *lines,
            *(f"{path}: {warning}" for path, warning in self.warnings.items()),
            *(
                f"{path} has the same bytes as {first}"
                for path, first in self.duplicates.items()
                if path != first
            ),
            *(f"Skipped: {path} {cause}" for path, cause in self.failed.items()),
        ]


def import_captures(
    project: AnyPath,
    paths: AnyPath | Iterable[AnyPath],
    *,
    label: str | None = None,
    label_by: LabelBy = "folder",
    cluster: str | None = None,
    task: Task | None = None,
) -> ImportSummary:
    """Import files and folders, creating the project if need be.

    `label` labels everything; otherwise `label_by` says where labels come from. A file that cannot be read
    is listed in the summary and stops no other. If none can be read, that is an error.
    """
    summary = ImportSummary()
    files = relabelled(find_captures(paths, summary.failed, label_by), label)
    if files:
        with connected(cluster, task) as task, open_project(project, create=True) as opened:
            refuse_to_mix(opened, tables=False)
            _import_all(opened, files, summary, task)
    if not summary.imported and not summary.duplicates:
        raise nothing_read(summary.failed)
    return summary


def refuse_to_mix(project: Project, tables: bool) -> None:
    if holds_tables(project) != tables and list_captures(project):
        held, other = ("captures", "flow tables") if tables else ("flow tables", "captures")
        raise RareflowError(
            f"{project.folder} holds {held}, and no model can learn from both: import {other} into a project "
            "of their own."
        )


def _groups(files: list[CaptureFile]) -> list[list[CaptureFile]]:
    groups: list[list[CaptureFile]] = []
    size = 0
    for file in files:
        if not groups or size + file.size > _GROUP_BYTES or len(groups[-1]) == _GROUP_FILES:
            groups.append([])
            size = 0
        groups[-1].append(file)
        size += file.size
    return groups


def _import_all(project: Project, files: list[CaptureFile], summary: ImportSummary, task: Task) -> None:
    groups, sizes = _groups(files), list(accumulate((file.size for file in files), initial=0))
    steps = iter([task.part(start / sizes[-1], end / sizes[-1]) for start, end in pairwise(sizes)])
    with closing(
        read_afar(groups, task) if task.is_spread else read_here(groups, project.folder, task)
    ) as opened:
        for group, captures in zip(groups, opened, strict=True):
            with project.transaction():
                for file, capture in zip(group, captures, strict=True):
                    try:
                        _import_one(project, file, capture, summary, next(steps))
                    except CaptureError as error:
                        summary.failed[str(file.path)] = str(error)


def _import_one(
    project: Project, file: CaptureFile, capture: Opened, summary: ImportSummary, task: Task
) -> None:
    name = str(file.path)
    if isinstance(capture, CaptureError):
        raise capture
    if first := known_as(project, capture.sha256, file.path):
        summary.duplicates[name] = first
        return
    reading = capture.read(task, f"Reading {file.path.name}")
    add_capture(project, file.path, capture.sha256, file.label, reading)
    summary.imported.append(name)
    summary.tally.add(reading.tally)
    if reading.warning:
        summary.warnings[name] = reading.warning
