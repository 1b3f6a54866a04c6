"""Finding the captures among files and folders, and the labels that their names give."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rareflow.capture.source import check_capture
from rareflow.errors import CaptureError, RareflowError
from rareflow.project.labels import file_label
from rareflow.project.store import AnyPath, is_project

LabelBy = Literal["folder", "file", "none"]


class CaptureFile(NamedTuple):
    path: Path
    label: str | None
    size: int


def find_captures(
    paths: AnyPath | Iterable[AnyPath], failed: dict[str, str], label_by: LabelBy = "none"
) -> list[CaptureFile]:
    """What is no capture goes into `failed`, with the cause."""
    roots = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [file for root in roots for file in _search(absolute(root), label_by, failed)]


def absolute(path: AnyPath) -> Path:
    """Links stay as they are: their names may be the labels."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def nothing_read(failed: dict[str, str]) -> RareflowError:
    causes = [f"{path} {cause}" for path, cause in failed.items()] or ["No path was given"]
    more = f", and {len(causes) - 1:,} more could not be read either" if len(causes) > 1 else ""
    return RareflowError(f"{causes[0]}{more}.")


def _search(root: Path, label_by: LabelBy, failed: dict[str, str]) -> list[CaptureFile]:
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
