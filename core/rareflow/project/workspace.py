"""Where a generation keeps its checkpoints and images until its set is stored."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from rareflow.errors import RareflowError
from rareflow.files import replacing
from rareflow.project.store import Project

_FOLDER, _ORDER = "unfinished", "order.json"


def digest(*description: object) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]


class Unfinished(NamedTuple):
    """A generation that was stopped."""

    name: str
    options: dict[str, Any]  # of `generate`, which goes on with it when given these


@contextmanager
def workspace(
    project: Project, name: str, labels_hash: str, options: dict[str, Any] | None
) -> Iterator[Path]:
    """A folder that outlasts a failure or a kill, and goes once the block ends well."""
    folder = project.folder / _FOLDER / name
    folder.parent.mkdir(exist_ok=True)
    with _claimed(folder):
        folder.mkdir(exist_ok=True)
        if options:
            with replacing(folder / _ORDER) as file:
                file.write(json.dumps([labels_hash, options]).encode())
        yield folder
        shutil.rmtree(folder)


def list_unfinished(project: Project, labels_hash: str) -> list[Unfinished]:
    """Those that can still go on, with the latest first."""
    found = []
    for path in (project.folder / _FOLDER).glob(f"*/{_ORDER}"):
        with suppress(FileNotFoundError):  # it has just finished
            labels, options = json.loads(path.read_bytes())
            found += [(path.stat().st_mtime, Unfinished(path.parent.name, options))] * (labels == labels_hash)
    return [each for _, each in sorted(found, key=lambda pair: -pair[0])]


def discard(project: Project, name: str) -> None:
    for folder in (each for each in (project.folder / _FOLDER).glob("*/") if each.name == name):
        with _claimed(folder):
            shutil.rmtree(folder)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RareflowError("Another process is generating with the same settings in this project.") from None
    try:
        yield
    finally:
        lock.release()
