"""The Generated tab: a running generation, or else the newest set, and any that was stopped."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from rareflow_app.commands import Commands
from rareflow_app.generated.live import LivePanel
from rareflow_app.generated.samples import SamplesPanel
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Card, button, column, empty_page, row, text


class GeneratedPanel(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state, self._running = state, False
        self.live, self.samples, self.pages = (
            LivePanel(state),
            SamplesPanel(state, commands),
            QStackedWidget(),
        )
        self.start = button("Generate…", commands.generate, "primary")
        self._empty = empty_page(text("Make more sessions of the classes that you have few of."), self.start)
        for page in (self._empty, self.live, self.samples):
            self.pages.addWidget(page)
        self.stopped, self._what = Card(), text()
        self.resume, self.discard = (
            button("Resume", commands.resume, "primary"),
            button("Discard", commands.discard),
        )
        self.stopped.setLayout(row(self._what, self.resume, self.discard, grow=self._what))
        self.stopped.set_tone("warning")
        layout = column(self.stopped, self.pages, grow=self.pages)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        state.follow(self._refresh)

    def follow(self, running: bool) -> None:
        self._running = running
        if running:
            self.live.begin()
            self._refresh()

    def _refresh(self) -> None:
        made = self._state.overview and self._state.overview.synthetic_set
        self.pages.setCurrentWidget(self.live if self._running else self.samples if made else self._empty)
        self.stopped.setVisible(bool(self._state.unfinished) and not self._running)
        if unfinished := self._state.unfinished:
            method = unfinished.options["method"]
            self._what.setText(
                f"A generation with {method} did not finish. It can go on from its last checkpoint."
            )
