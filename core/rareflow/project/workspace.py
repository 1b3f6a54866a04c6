"""Where a long generation keeps its checkpoints and images until its set is stored."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rareflow.errors import RareflowError
from rareflow.project.store import Project


def digest(*description: object) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def workspace(project: Project, name: str) -> Iterator[Path]:
    """A folder that outlasts a failure or a kill, and goes once the block ends well."""
    folder = project.folder / "unfinished" / name
    folder.parent.mkdir(exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RareflowError("Another process is generating with the same settings in this project.") from None
    try:
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder)
    finally:
        lock.release()
