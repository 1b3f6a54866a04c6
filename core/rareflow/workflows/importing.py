"""Import captures into a project."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from rareflow.capture.model import Tally
from rareflow.capture.source import Source, open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.project.captures import add_capture, known_as, list_captures
from rareflow.project.labels import clean_label
from rareflow.project.sheets import holds_tables
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.task import Task
from rareflow.workflows.columns import Cleaning
from rareflow.workflows.finding import CaptureFile, LabelBy, find_captures, nothing_read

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
    def from_json(cls, data: dict[str, Any]) -> "ImportSummary":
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
    task: Task | None = None,
) -> ImportSummary:
    """Import files and folders, creating the project if need be.

    `label` labels everything; otherwise `label_by` says where labels come from. A file that cannot be read
    is listed in the summary and stops no other. If none can be read, that is an error.
    """
    summary = ImportSummary()
    files = find_captures(paths, summary.failed, label_by)
    if label is not None:
        files = [file._replace(label=clean_label(label)) for file in files]
    if files:
        with open_project(project, create=True) as opened:
            refuse_to_mix(opened, tables=False)
            _import_all(opened, files, summary, task or Task())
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
    opening = Task(lambda *_: task.check())

    def open_group(group: list[CaptureFile]) -> list[Source | CaptureError]:
        sources: list[Source | CaptureError] = []
        for file in group:
            try:
                sources.append(open_source(file.path, project.folder, opening))
            except CaptureError as error:
                sources.append(error)
        return sources

    groups, total, done = _groups(files), sum(file.size for file in files), 0
    # Unpacking and hashing run one group ahead, the first while the compiled code loads.
    with ThreadPoolExecutor(1) as pool:
        try:
            upcoming = pool.submit(open_group, groups[0])
            from rareflow.capture.reader import Reader

            reader = Reader(project.folder)
            reader.prepare(task)
            for index, group in enumerate(groups, 1):
                sources = upcoming.result()
                if index < len(groups):
                    upcoming = pool.submit(open_group, groups[index])
                with project.transaction():
                    for file, source in zip(group, sources, strict=True):
                        step = task.part(done / total, (done := done + file.size) / total)
                        name = str(file.path)
                        try:
                            if isinstance(source, CaptureError):
                                raise source
                            if first := known_as(project, source.sha256, file.path):
                                summary.duplicates[name] = first
                                continue
                            reading = reader.read(source, step, f"Reading {file.path.name}")
                            add_capture(project, file.path, source.sha256, file.label, reading)
                        except CaptureError as error:
                            summary.failed[name] = str(error)
                            continue
                        summary.imported.append(name)
                        summary.tally.add(reading.tally)
                        if reading.warning:
                            summary.warnings[name] = reading.warning
        finally:
            opening.cancel()
