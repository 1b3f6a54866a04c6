"""Import captures into a project."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rareflow.capture.model import Tally
from rareflow.capture.source import Source, check_capture, open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.project.captures import add_capture, known_as
from rareflow.project.labels import clean_label, file_label
from rareflow.project.store import AnyPath, Project, is_project, open_project
from rareflow.task import Task

LabelBy = Literal["folder", "file", "none"]
_GROUP_BYTES, _GROUP_FILES = 2**23, 200  # small captures share a commit


@dataclass
class ImportSummary:
    imported: list[str] = field(default_factory=list)
    duplicates: dict[str, str] = field(default_factory=dict)  # to the path that has the same bytes
    failed: dict[str, str] = field(default_factory=dict)  # to the cause
    warnings: dict[str, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ImportSummary":
        return cls(**{**data, "tally": Tally(**data["tally"])})

    def lines(self) -> list[str]:
        tally = self.tally
        lines = [
            f"Captures: {len(self.imported):,} imported, {len(self.duplicates):,} already in the project, "
            f"{len(self.failed):,} skipped"
        ]
        if self.imported:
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


class _File(NamedTuple):
    path: Path
    label: str | None
    size: int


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
    files = []
    for root in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for file in _find_captures(Path(os.path.abspath(root)), label_by, summary.failed):  # noqa: PTH100
            files.append(file if label is None else file._replace(label=clean_label(label)))
    if files:
        with open_project(project, create=True) as opened:
            _import_all(opened, files, summary, task or Task())
    if not summary.imported and not summary.duplicates:
        causes = [f"{path} {cause}" for path, cause in summary.failed.items()] or ["No path was given"]
        more = f", and {len(causes) - 1:,} more could not be imported either" if len(causes) > 1 else ""
        raise RareflowError(f"{causes[0]}{more}.")
    return summary


def _find_captures(root: Path, label_by: LabelBy, failed: dict[str, str]) -> list[_File]:
    """A folder's sub-folders name the labels. One without sub-folders of captures is a class itself."""
    is_folder, failures = root.is_dir(), len(failed)
    paths = []
    for path in _walk(root, failed) if is_folder else [root]:
        try:
            check_capture(path)
            paths.append(path)
        except CaptureError as error:
            failed[str(path)] = str(error)
    if not paths and len(failed) == failures:
        failed[str(root)] = "is a folder with no captures in it"
    is_class = all(path.parent == root for path in paths)

    def label(path: Path) -> str | None:
        if label_by == "file":
            return file_label(path)
        if label_by == "none" or not is_folder:
            return None
        return root.name if is_class else None if path.parent == root else path.parts[len(root.parts)]

    return [_File(path, label(path), path.stat().st_size) for path in paths]


def _walk(root: Path, failed: dict[str, str]) -> Iterator[Path]:
    """A folder's files in order, without hidden ones and without projects."""

    def unreadable(error: OSError) -> None:
        failed[error.filename] = f"cannot be read ({error.strerror})"

    seen = set()
    for name, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen or (folder != root and is_project(folder)):
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
        yield from (folder / each for each in sorted(files) if not each.startswith("."))


def _groups(files: list[_File]) -> list[list[_File]]:
    groups: list[list[_File]] = []
    size = 0
    for file in files:
        if not groups or size + file.size > _GROUP_BYTES or len(groups[-1]) == _GROUP_FILES:
            groups.append([])
            size = 0
        groups[-1].append(file)
        size += file.size
    return groups


def _import_all(project: Project, files: list[_File], summary: ImportSummary, task: Task) -> None:
    opening = Task(lambda *_: task.check())

    def open_group(group: list[_File]) -> list[Source | CaptureError]:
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
