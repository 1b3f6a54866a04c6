"""The queue of long jobs, of which one runs at a time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from PySide6.QtCore import QObject, Signal

from rareflow.workflows.estimating import spoken
from rareflow_app.workers import Work, Worker

_SETTLING = 3  # seconds before the pace means anything
_KEPT = 50


@dataclass(eq=False)
class Job:
    title: str
    work: Work
    deliver: Callable[[Any], object]
    ended: Callable[[], object] | None = None  # called however it ends, if it started
    status: Literal["waiting", "running", "done", "failed", "stopped"] = "waiting"
    detail: str = ""  # its stage, or why it failed
    done: float = 0
    pace_from: tuple[float, float] | None = None  # a time, and the progress then

    @property
    def time_left(self) -> str:
        if self.status != "running" or not self.pace_from:
            return ""
        elapsed, gained = time.monotonic() - self.pace_from[0], self.done - self.pace_from[1]
        return (
            f"about {spoken(elapsed * (1 - self.done) / gained)} left"
            if elapsed > _SETTLING and gained > 0
            else ""
        )


class Jobs(Worker):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[Job] = []
        self.current: Job | None = None
        self.progressed.connect(self._advance)
        self.failed.connect(self._fail)
        self.ended.connect(self._go_on)

    @property
    def waiting(self) -> list[Job]:
        return [each for each in self.all if each.status == "waiting"]

    def add(self, job: Job, first: bool = False) -> None:
        """If `first`, it goes ahead of those that wait."""
        self.all.insert(self.all.index(self.waiting[0]) if first and self.waiting else len(self.all), job)
        if not self.current:
            self._go_on()
        self.changed.emit()

    def stop(self, job: Job) -> None:
        if job.status == "running":
            self.cancel()
        if job.status in ("running", "waiting"):
            job.status, job.detail = "stopped", ""
            self.changed.emit()

    def shut_down(self) -> None:
        self.all, self.current = [], None
        super().shut_down()

    def _advance(self, stage: str, fraction: float) -> None:
        if (job := self.current) and job.status == "running":
            job.detail, job.done = stage or job.detail, fraction
            job.pace_from = job.pace_from or ((time.monotonic(), fraction) if fraction else None)
            self.changed.emit()

    def _fail(self, message: str) -> None:
        if self.current:
            self.current.status, self.current.detail = "failed", message.partition("\n")[0]

    def _go_on(self) -> None:
        if (job := self.current) and job.status == "running":
            job.status, job.detail = "done", ""
        if job and job.ended:
            job.ended()
        self.all = [each for each in self.all[:-_KEPT] if each.status == "waiting"] + self.all[-_KEPT:]
        self.current = next(iter(self.waiting), None)
        if self.current:
            self.current.status = "running"
            self.run(self.current.work, self.current.deliver)
        self.changed.emit()
