"""The open project, which every panel follows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from rareflow.workflows.browsing import Overview, overview
from rareflow_app.workers import Work, Worker


class ProjectState(QObject):
    changed = Signal()
    said = Signal(str, str)  # a message, and its tone

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.folder = Path()
        self.overview: Overview | None = None
        self.jobs, self._loader = Worker(self), Worker(self)
        for worker in (self.jobs, self._loader):
            worker.failed.connect(lambda message: self.said.emit(message, "error"))
        self.jobs.noticed.connect(lambda message: self.said.emit(message, "info"))

    def load(self, folder: Path) -> None:
        self._loader.run(lambda _: overview(folder), lambda loaded: self._show(folder, loaded))

    def reload(self) -> None:
        if self.overview:
            self.load(self.folder)

    def close(self) -> None:
        self._loader.cancel()
        self._show(Path(), None)

    def start(self, stage: str, work: Work, deliver: Callable[[Any], object]) -> None:
        """Start a job, which shows its progress and can be stopped. One runs at a time."""
        if self.jobs.busy:
            self.said.emit("Another job is still running: wait for it, or stop it first.", "warning")
            return
        self.said.emit("", "info")
        self.jobs.run(work, deliver)
        self.jobs.progressed.emit(stage, 0)

    def _show(self, folder: Path, loaded: Overview | None) -> None:
        self.folder, self.overview = folder, loaded
        self.changed.emit()
