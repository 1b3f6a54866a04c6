"""Messages and progress, shown inline."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QProgressBar, QWidget

from rareflow_app.jobs import Job, Jobs
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Card, Table, button, column, named, row, text


class Banner(Card):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self.message, self._details = text(), ""
        self._more = button("Details", self._expand)
        self.setLayout(row(self.message, self._more, button("Dismiss", self.hide), grow=self.message))
        self.hide()
        state.said.connect(self._show)

    def _show(self, message: str, tone: str) -> None:
        """The first line shows at once, and the others on request."""
        first, _, self._details = message.partition("\n")
        self.message.setText(first)
        self._more.setVisible(bool(self._details))
        self.set_tone(tone)
        self.setVisible(bool(message))

    def _expand(self) -> None:
        show_report(self, self.message.text(), self._details)


def show_report(parent: QWidget, title: str, report: str) -> None:
    dialog, page = QDialog(parent), named(QPlainTextEdit(), "Details")
    page.setPlainText(report)
    page.setReadOnly(True)
    dialog.setWindowTitle("Details")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(text(title), page, row(None, button("Close", dialog.accept))))
    dialog.resize(760, 420)
    dialog.open()


class JobBar(QWidget):
    """The running job, in the status bar."""

    def __init__(self, state: ProjectState, show_all: Callable[[], object]) -> None:
        super().__init__()
        self._state, self.stage, self.time_left, self._bar = (
            state,
            text(wrap=False),
            text(wrap=False),
            QProgressBar(),
        )
        self.stop, self.queued = button("Stop", self._stop), button("", show_all)
        self._bar.setRange(0, 1000)
        self._bar.setFixedWidth(180)
        self.stage.setMaximumWidth(420)
        layout = row(self.stage, named(self._bar, "Progress"), self.time_left, self.stop, self.queued)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        state.jobs.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        job, waiting = self._state.jobs.current, len(self._state.jobs.waiting)
        self.setVisible(bool(job))
        self.queued.setText(f"{waiting} waiting")
        self.queued.setVisible(bool(waiting))
        if job:
            self.stage.setText(job.detail or job.title)
            self.time_left.setText(job.time_left)
            self._bar.setValue(round(job.done * 1000))

    def _stop(self) -> None:
        if job := self._state.jobs.current:
            self._state.jobs.stop(job)
            self._state.said.emit("Stopped. Whatever had finished is kept.", "info")


class JobsDialog(QDialog):
    def __init__(self, parent: QWidget, jobs: Jobs) -> None:
        super().__init__(parent)
        self._jobs, self._listed, self.table = jobs, list[Job](), Table("Jobs", lambda _: self._refresh())
        self.stop, self._hint = (
            button("Stop this job", self._stop),
            text(),
        )
        self.table.horizontalHeader().setStretchLastSection(True)
        self.setLayout(column(self._hint, self.table, row(self.stop, None, button("Close", self.accept))))
        self.setWindowTitle("Jobs")
        self.resize(760, 300)
        jobs.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _stop(self) -> None:
        if self._selected:
            self._jobs.stop(self._selected)

    @property
    def _selected(self) -> Job | None:
        return self._listed[at] if (at := self.table.currentIndex().row()) >= 0 else None

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        if self._listed != self._jobs.all:
            self._listed = listed = list(self._jobs.all)
            self.table.show_lazily(("Job", "State", "Detail"), len(listed), lambda at: _cells(listed[at]))
            self.table.setColumnWidth(1, 250)
            self.table.setColumnWidth(2, 1)  # it stretches
        self.table.refresh()
        self._hint.setText(
            "Jobs run one at a time." if self._listed else "Imports, generations and evaluations show here."
        )
        self.stop.setEnabled(bool(self._selected and self._selected.status in ("running", "waiting")))


def _cells(job: Job) -> tuple[str, ...]:
    return (
        job.title,
        f"{job.done:.0%}  {job.time_left}" if job.status == "running" else job.status,
        job.detail,
    )
