"""What can be done with the session and the cell that are selected."""

from collections.abc import Callable
from pathlib import PurePath

from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from rareflow.project.filters import cell_filter
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable, of_captures
from rareflow.workflows.dissecting import save_session, wireshark_filter
from rareflow.workflows.likening import similar_sessions
from rareflow_app.browser.panel import Browser
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where


class SessionMenu(QMenu):
    def __init__(self, window: QWidget, state: ProjectState, browser: Browser) -> None:
        super().__init__("&Session", window)
        self._window, self._state, self._browser = window, state, browser
        self._add("Filter by this cell", "Ctrl+Return", lambda *cell: self._filter("{1}", *cell))
        self._add(
            "Add this cell to the filter", "Ctrl+Shift+Return", lambda *cell: self._filter("{0}{1}", *cell)
        )
        self._add("Hide those like this cell", "Ctrl+H", lambda *cell: self._filter("{0}not ({1})", *cell))
        self._add("Find sessions like this one", "Ctrl+M", self._find_similar)
        self._of_captures = [
            self._add("Copy its Wireshark filter", "Ctrl+Shift+C", self._copy_filter),
            self._add("Save it as a capture…", "Ctrl+Shift+S", self._save),
        ]
        browser.sessions.addActions(self.actions())
        state.follow(self._enable)

    def _add(self, title: str, keys: str, action: Callable[[AnyTable, int, str], None]) -> QAction:
        def act() -> None:
            if (cell := self._browser.current_cell) and self._state.overview:
                action(self._state.overview.table, *cell)

        return self.addAction(title, QKeySequence(keys), act)

    def _enable(self) -> None:
        loaded = self._state.overview
        for action in self.actions():
            action.setEnabled(
                bool(loaded and (action not in self._of_captures or isinstance(loaded.table, SessionTable)))
            )

    def _filter(self, template: str, table: AnyTable, session: int, field: str) -> None:
        bar = self._browser.filter
        before = (
            f"({bar.text()})"
            if "or" in bar.text().lower().replace("(", " ").replace(")", " ").split()
            else bar.text().strip()
        )
        self._state.ask(
            lambda _: cell_filter(table, field, session),
            lambda term: bar.setText(template.format(f"{before} and " * bool(before), term)),
        )

    def _find_similar(self, table: AnyTable, session: int, _: str) -> None:
        folder = self._state.folder
        self._state.ask(
            lambda task: similar_sessions(folder, session, table=table, task=task),
            lambda ids: self._state.listed.emit(f"Most like No. {session:,}", ids),
        )

    def _copy_filter(self, table: AnyTable, session: int, _: str) -> None:
        found = of_captures(table, "A Wireshark filter").session(session)
        QGuiApplication.clipboard().setText(wireshark_filter(found))
        self._state.said.emit(
            f"Copied. Open {PurePath(found.capture).name} in Wireshark, and paste it there.", "good"
        )

    def _save(self, _table: AnyTable, session: int, _: str) -> None:
        folder = self._state.folder
        if path := ask_where(self._window, "Save the session", f"session-{session}", [".pcapng"]):
            self._state.start(
                "Saving a session",
                lambda _: save_session(folder, session, path),
                lambda _: self._state.said.emit(f"Wrote session {session:,} to {path}.", "good"),
            )
