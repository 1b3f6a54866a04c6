"""Messages and progress, shown inline."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QProgressBar, QWidget

from rareflow_app.state import ProjectState
from rareflow_app.widgets import Card, button, column, row, text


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
    dialog, page = QDialog(parent), QPlainTextEdit()
    page.setPlainText(report)
    page.setReadOnly(True)
    dialog.setWindowTitle("Details")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(text(title), page, row(None, button("Close", dialog.accept))))
    dialog.resize(760, 420)
    dialog.open()


class JobBar(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self.stage, self._bar = state, text(wrap=False), QProgressBar()
        self.stop = button("Stop", self._stop)
        self._bar.setRange(0, 1000)
        self._bar.setFixedWidth(260)
        layout = row(self.stage, self._bar, self.stop)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()
        state.jobs.busy_changed.connect(self.setVisible)
        state.jobs.progressed.connect(self._advance)

    def _advance(self, stage: str, fraction: float) -> None:
        self.stage.setText(stage)
        self._bar.setValue(round(fraction * 1000))

    def _stop(self) -> None:
        self._state.jobs.cancel()
        self._state.said.emit("Stopped. Whatever had finished is kept.", "info")
