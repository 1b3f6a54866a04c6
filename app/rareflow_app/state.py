"""The open project, which every panel follows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from rareflow.project.workspace import Unfinished
from rareflow.workflows.browsing import Overview, overview
from rareflow_app.jobs import Job, Jobs
from rareflow_app.workers import Work, Worker


class ProjectState(QObject):
    changed = Signal()
    said = Signal(str, str)  # a message, and its tone
    listed = Signal(str, object)  # asks the browser for a title and some sessions' ids, in order

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.folder = Path()
        self.overview: Overview | None = None
        self.jobs, self._loader, self._asker = Jobs(self), Worker(self), Worker(self)
        for worker in (self.jobs, self._loader, self._asker):
            worker.failed.connect(lambda message: self.said.emit(message, "error"))
        self.jobs.noticed.connect(lambda message: self.said.emit(message, "info"))

    @property
    def unfinished(self) -> Unfinished | None:
        """The generation that was stopped last."""
        return next(iter(self.overview.unfinished), None) if self.overview else None

    def load(self, folder: Path) -> None:
        self._loader.run(lambda _: overview(folder), lambda loaded: self._show(folder, loaded))

    def reload(self) -> None:
        if self.overview:
            self.load(self.folder)

    def follow(self, refresh: Callable[[], object]) -> None:
        """Now too, since a panel may be built after the project opened."""
        self.changed.connect(refresh)
        refresh()

    def close(self) -> None:
        self._loader.cancel()
        self._show(Path(), None)

    def start(
        self,
        title: str,
        work: Work,
        deliver: Callable[[Any], object],
        ended: Callable[[], object] | None = None,
        first: bool = False,
    ) -> None:
        """Queue a job, which shows its progress and can be stopped."""
        if not first:
            self.said.emit(f"Queued, behind the running job: {title}." if self.jobs.busy else "", "info")
        self.jobs.add(Job(title, work, deliver, ended), first)

    def ask(self, work: Work, deliver: Callable[[Any], object]) -> None:
        """Look something up, without waiting for the jobs."""
        self._asker.run(work, deliver)

    def _show(self, folder: Path, loaded: Overview | None) -> None:
        if folder != self.folder:
            self._asker.cancel()
        self.folder, self.overview = folder, loaded
        self.changed.emit()
