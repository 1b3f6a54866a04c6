"""The handle through which long work reports progress and learns that it must stop, and how it is run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from rareflow.errors import Cancelled

Arrays = dict[str, NDArray[Any]]
LOSS = "loss"  # a partial result: the step, the most steps, and the loss
SAMPLES = "samples"  # another: a few samples, each as its class and its lengths or values


class Task:
    """Pass one to a workflow to follow it, and call `cancel` from any thread to stop it."""

    def __init__(
        self,
        on_progress: Callable[[str, float], None] | None = None,
        on_notice: Callable[[str], None] | None = None,
        on_partial: Callable[[str, Any], None] | None = None,
    ) -> None:
        self._on_progress, self._on_notice, self._on_partial = on_progress, on_notice, on_partial
        self._cancelled = threading.Event()
        self._checkpoints: Iterator[Path] = iter(())
        self._spread: Spread | None = None

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def watched(self) -> bool:
        """Whether partial results are worth making."""
        return self._on_partial is not None

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self, seconds: float) -> bool:
        """Sleep until cancelled, or for at most this long. Returns whether the task is cancelled."""
        return self._cancelled.wait(seconds)

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def notify(self, text: str) -> None:
        """Tell the user something that should outlast the progress bar."""
        if self._on_notice:
            self._on_notice(text)

    def report(self, stage: str, fraction: float) -> None:
        """Say how far the work is, from 0 to 1. Raises `Cancelled` once the task is cancelled."""
        self.check()
        if self._on_progress:
            self._on_progress(stage, fraction)

    def show(self, kind: str, partial: Any) -> None:
        """Pass on a partial result, in types that JSON can hold."""
        if self._on_partial:
            self._on_partial(kind, partial)

    def next_checkpoint(self) -> Path | None:
        return next(self._checkpoints, None)

    def keeping(self, folder: Path) -> Task:
        """A handle under which each training in turn has a checkpoint in this folder."""
        task = self.part(0, 1)
        task._checkpoints = (folder / f"{number}.safetensors" for number in count())
        return task

    @property
    def is_spread(self) -> bool:
        return self._spread is not None

    def spread_by(self, spread: Spread) -> Task:
        """A handle whose `each` runs elsewhere."""
        task = self.part(0, 1)
        task._spread = spread
        return task

    def each(self, work: Work, pieces: Iterable[Piece]) -> Iterator[Arrays]:
        """The result of each piece, in their order: from this process, unless the task is spread."""
        return self._spread(work, pieces) if self._spread else (work(*piece) for piece in pieces)

    def part(self, start: float, end: float, title: str = "") -> Task:
        """For a step whose own 0 to 1 is `start` to `end` of this task. A title replaces its stages."""
        task = Task(
            lambda stage, fraction: self.report(title or stage, start + fraction * (end - start)),
            self.notify,
            self._on_partial,
        )
        task._checkpoints, task._spread = self._checkpoints, self._spread
        return task

    def parts(self, count: int) -> list[Task]:
        """Handles for so many steps of equal length."""
        return [self.part(index / count, (index + 1) / count) for index in range(count)]

    def steady(self, stage: str, fraction: float) -> Task:
        """A handle for a step whose own stages and progress would mean nothing to the user."""
        return self.part(fraction, fraction, stage)


class Piece(NamedTuple):
    """One of several pieces of work that do not depend on one another."""

    shared: Any  # is sent only once for a run of pieces that all have it
    own: Any
    task: Task


Work = Callable[[Any, Any, Task], Arrays]  # a module's function, of a piece's fields
Spread = Callable[[Work, Iterable[Piece]], Iterator[Arrays]]
