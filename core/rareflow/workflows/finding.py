"""Finding the captures or flow tables among files and folders, and the labels that their names give."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rareflow.capture.source import check_capture
from rareflow.errors import CaptureError, RareflowError, TableError
from rareflow.project.labels import clean_label, file_label
from rareflow.project.store import AnyPath, is_project
from rareflow.tables.names import is_table_name

LabelBy = Literal["folder", "file", "none"]


class CaptureFile(NamedTuple):
    path: Path
    label: str | None
    size: int


def find_captures(
    paths: AnyPath | Iterable[AnyPath], failed: dict[str, str], label_by: LabelBy = "none"
) -> list[CaptureFile]:
    """What is no capture goes into `failed`, with the cause."""
    return [f for root in listed(paths) for f in _search(root, label_by, failed, _check_capture, "captures")]


def find_tables(
    paths: AnyPath | Iterable[AnyPath], failed: dict[str, str], label_by: LabelBy = "none"
) -> list[CaptureFile]:
    return [f for root in listed(paths) for f in _search(root, label_by, failed, _check_table, "flow tables")]


def relabelled(files: list[CaptureFile], label: str | None) -> list[CaptureFile]:
    """With `label`, if there is one, in place of the labels that their names gave."""
    return files if label is None else [file._replace(label=clean_label(label)) for file in files]


def are_tables(roots: list[Path]) -> bool:
    """Whether there are flow tables here and no capture. Beside captures, a CSV file likely holds labels."""
    found = False
    for path in (each for root in roots for each in (_walk(root, {}) if root.is_dir() else [root])):
        try:
            _check_capture(path)
            return False
        except CaptureError:
            found |= is_table_name(path)
    return found


def listed(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return list(map(absolute, [paths] if isinstance(paths, str | os.PathLike) else paths))


def absolute(path: AnyPath) -> Path:
    """Links stay as they are: their names may be the labels."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def nothing_read(failed: dict[str, str]) -> RareflowError:
    causes = [f"{path} {cause}" for path, cause in failed.items()] or ["No path was given"]
    more = f", and {len(causes) - 1:,} more could not be read either" if len(causes) > 1 else ""
    return RareflowError(f"{causes[0]}{more}.")


def _check_capture(path: Path) -> None:
    if check_capture(path) and is_table_name(path):
        raise CaptureError("is not a pcap or pcapng capture")


def _check_table(path: Path) -> None:
    if not path.is_file():
        raise TableError(
            "is a pipe or a device: save it as a file first" if path.exists() else "does not exist"
        )
    if not is_table_name(path):
        raise TableError("is not named as a flow table is, such as .csv, .parquet or .log")


def _search(
    root: Path, label_by: LabelBy, failed: dict[str, str], check: Callable[[Path], None], kind: str
) -> list[CaptureFile]:
    """A folder's sub-folders name the labels. One without sub-folders of captures is a class itself."""
    is_folder, failures = root.is_dir(), len(failed)
    paths = []
    for path in _walk(root, failed) if is_folder else [root]:
        try:
            check(path)
            paths.append(path)
        except (CaptureError, TableError) as error:
            failed[str(path)] = str(error)
    if not paths and len(failed) == failures:
        failed[str(root)] = f"is a folder with no {kind} in it"
    is_class = all(path.parent == root for path in paths)

    def label(path: Path) -> str | None:
        if label_by == "file":
            return file_label(path)
        if label_by == "none" or not is_folder:
            return None
        return root.name if is_class else None if path.parent == root else path.parts[len(root.parts)]

    return [CaptureFile(path, label(path), path.stat().st_size) for path in paths]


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
