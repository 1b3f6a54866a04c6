"""Groups of capture files, made ready for an import: in this process, or by a cluster's workers."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rareflow.capture.model import PACKET, RECORD, SESSION, Batch, Reading, Tally
from rareflow.capture.source import Source, open_source
from rareflow.errors import CaptureError
from rareflow.files import from_json_array, json_array
from rareflow.learning.method import prefixed, unprefixed
from rareflow.task import Arrays, Piece, Task
from rareflow.workflows.finding import CaptureFile

if TYPE_CHECKING:
    from rareflow.capture.reader import Reader

_TYPES = (SESSION, PACKET, RECORD, np.uint8, np.uint8)  # of a batch's arrays


class Readable(NamedTuple):
    sha256: str
    read: Callable[[Task, str], Reading]  # given a task and its stage


Opened = Readable | CaptureError
Groups = Generator[list[Opened]]


def read_here(groups: list[list[CaptureFile]], scratch: Path, task: Task) -> Groups:
    """Unpacking and hashing run one group ahead, the first while the compiled code loads."""
    opening = Task(lambda *_: task.check())
    with ThreadPoolExecutor(1) as pool:
        try:
            upcoming = pool.submit(_open_all, groups[0], scratch, opening)
            reader = _new_reader(scratch)
            reader.prepare(task)
            for index in range(1, len(groups) + 1):
                sources = upcoming.result()
                if index < len(groups):
                    upcoming = pool.submit(_open_all, groups[index], scratch, opening)
                yield [
                    Readable(each.sha256, partial(reader.read, each)) if isinstance(each, Source) else each
                    for each in sources
                ]
        finally:
            opening.cancel()


def read_afar(groups: list[list[CaptureFile]], task: Task) -> Groups:
    """Workers open the files themselves, under the same paths."""
    pieces = (Piece(None, group, step) for group, step in zip(groups, task.parts(len(groups)), strict=True))
    for arrays in task.each(_read_group, pieces):
        yield [_unpacked(each) for each in _numbered(arrays)]


def _open_all(group: list[CaptureFile], scratch: Path | None, task: Task) -> list[Source | CaptureError]:
    sources: list[Source | CaptureError] = []
    for file in group:
        try:
            sources.append(open_source(file.path, scratch, task))
        except CaptureError as error:
            sources.append(error)
    return sources


def _new_reader(scratch: Path | None) -> Reader:
    from rareflow.capture.reader import Reader

    return Reader(scratch)


def _read_group(_: None, group: list[CaptureFile], task: Task) -> Arrays:
    arrays, reader = Arrays(), _new_reader(None)
    for number, (file, source) in enumerate(zip(group, _open_all(group, None, task), strict=True)):
        try:
            if isinstance(source, CaptureError):
                raise source
            if file.path.stat().st_size != file.size:
                raise CaptureError("is another file")
            own = _packed(source.sha256, reader.read(source))
        except CaptureError as error:
            own = {"failure": json_array(f"{error}, on a worker")}
        arrays |= prefixed(f"{number}.", own)
    return arrays


def _packed(sha256: str, reading: Reading) -> Arrays:
    arrays = Arrays()
    for number, batch in enumerate(reading.batches):
        arrays |= prefixed(
            f"{number}.", {name: each.view(np.uint8).copy() for name, each in batch._asdict().items()}
        )
    return arrays | {"about": json_array([sha256, vars(reading.tally), reading.warning])}


def _unpacked(arrays: Arrays) -> Opened:
    if "failure" in arrays:
        return CaptureError(from_json_array(arrays["failure"]))
    sha256, tally, warning = from_json_array(arrays["about"])
    batches = (
        Batch(*(each[name].view(kind) for name, kind in zip(Batch._fields, _TYPES, strict=True)))
        for each in _numbered(arrays)
    )
    return Readable(sha256, lambda *_: Reading(batches, Tally(**tally), warning))


def _numbered(arrays: Arrays) -> Iterator[Arrays]:
    return takewhile(bool, (unprefixed(f"{number}.", arrays) for number in count()))
