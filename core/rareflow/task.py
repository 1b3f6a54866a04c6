"""The handle through which long work reports progress and learns that it must stop."""

import threading
from collections.abc import Callable

from rareflow.errors import Cancelled


class Task:
    """Pass one to a workflow to follow it, and call `cancel` from any thread to stop it."""

    def __init__(
        self,
        on_progress: Callable[[str, float], None] | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        self._on_progress, self._on_notice = on_progress, on_notice
        self._cancelled = threading.Event()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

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

    def part(self, start: float, end: float) -> "Task":
        """A handle for a step whose own 0 to 1 is `start` to `end` of this task."""
        return Task(lambda stage, fraction: self.report(stage, start + fraction * (end - start)), self.notify)

    def parts(self, count: int) -> list["Task"]:
        """Handles for so many steps of equal length."""
        return [self.part(index / count, (index + 1) / count) for index in range(count)]

    def steady(self, stage: str, fraction: float) -> "Task":
        """A handle for a step whose own stages would mean nothing to the user."""
        return Task(lambda *_: self.report(stage, fraction), self.notify)
