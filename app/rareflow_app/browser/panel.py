"""Classes and captures on the left; sessions on the right, above the selected one's detail."""

from pathlib import PurePath

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QTableView, QWidget

from rareflow.features.ragged import Array
from rareflow.project.filters import FIELDS, ordered_selection, quoted
from rareflow.project.table import SessionTable
from rareflow.workflows.browsing import session_detail
from rareflow.workflows.labelling import IGNORE, NO_LABEL
from rareflow_app.state import ProjectState
from rareflow_app.viewer.panel import SessionViewer
from rareflow_app.widgets import BLUE, GREY, BarChart, Table, column, pane, row, splitter, text
from rareflow_app.workers import Worker

_COLUMNS = {
    "id": "No.",
    "label": "Label",
    "sni": "Server name",
    "records": "Records",
    "packets": "Packets",
    "client_ip": "Client",
    "server_ip": "Server",
    "excluded": "Why no records",
    "file": "Capture",
}


class Browser(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self._lister, self._fetcher = state, Worker(self), Worker(self)
        self._ids: Array = np.empty(0, int)
        self._folder = state.folder
        self.classes, self.captures = BarChart(), Table("Captures", self._filter_by_capture)
        self.sessions, self.viewer = Table("Sessions", self._show_session), SessionViewer()
        self.filter, self.count, self.problem = QLineEdit(), text(wrap=False), text(role="error")
        self.filter.setPlaceholderText('Filter, such as: tls and records > 20 and sni contains "cdn"')
        self.filter.setToolTip(f"<p>Fields: {', '.join(FIELDS)}</p>")
        self.filter.setAccessibleName("Session filter")
        self.filter.setClearButtonEnabled(True)
        self.sessions.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        header = self.sessions.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)

        classes = pane(column(text("Sessions per class (with TLS)", "heading"), self.classes))
        captures = pane(column(text("Captures", "heading"), self.captures))
        listing = pane(column(row(self.filter, self.count), self.problem, self.sessions))
        left = splitter({classes: 1, captures: 1}, vertical=True)
        self.setLayout(column(splitter({left: 1, splitter({listing: 4, self.viewer: 6}, vertical=True): 3})))
        self.problem.hide()
        self._lister.failed.connect(self._complain)
        self._fetcher.failed.connect(lambda message: state.said.emit(message, "error"))
        self.filter.textChanged.connect(self._list)
        header.sortIndicatorChanged.connect(self._list)
        state.changed.connect(self._refresh)

    def selected_sessions(self) -> Array:
        return np.concatenate(
            [self._ids[:0], *(self._ids[s.start : s.stop] for s in self.sessions.selected_rows())]
        )

    def _refresh(self) -> None:
        loaded = self._state.overview
        if self._folder != self._state.folder:
            self._folder = self._state.folder
            self._lister.cancel()
            self._fetcher.cancel()
            self.sessions.show_rows((), [])
            self.filter.clear()
        if not loaded:
            return
        tls = loaded.tls_sessions_per_class
        bars = [
            (name, count, f"{count:,} ({tls[name]:,})", BLUE)
            for name, count in loaded.sessions_per_class.items()
        ]
        others = ((NO_LABEL, loaded.unlabelled), (IGNORE, loaded.ignored))
        self.classes.show_bars(
            [*bars, *((name, count, f"{count:,}", GREY) for name, count in others if count)]
        )

        def capture(index: int) -> tuple[object, ...]:
            each = loaded.table.captures[index]
            return PurePath(each.path).name, each.tally.sessions, each.tally.tls_sessions, each.warning

        self.captures.show_lazily(("File", "Sessions", "TLS", ""), len(loaded.table.captures), capture)
        self._list()

    def _filter_by_capture(self, index: int) -> None:
        if loaded := self._state.overview:
            self.filter.setText(f"capture == {quoted(loaded.table.captures[index].path)}")

    def _list(self) -> None:
        if not self._state.overview:
            return
        table, expression, header = (
            self._state.overview.table,
            self.filter.text(),
            self.sessions.horizontalHeader(),
        )
        field = list(_COLUMNS)[header.sortIndicatorSection() % len(_COLUMNS)]
        step = 1 if header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else -1
        self._lister.run(
            lambda _: ordered_selection(table, expression, field)[::step], lambda ids: self._show(table, ids)
        )

    def _complain(self, message: str) -> None:
        self.problem.setText(message)
        self.problem.show()

    def _show(self, table: SessionTable, ids: Array) -> None:
        def cells(index: int) -> tuple[object, ...]:
            each, records = table.session(ids[index]), int(table.rows["records"][ids[index]])
            label = IGNORE if each.ignored else each.label
            ends = (each.client, each.server, each.excluded, PurePath(each.capture).name)
            return each.id, label, each.server_name, records or None, each.packets, *ends

        current = self.sessions.currentIndex().row()
        again = np.flatnonzero(
            ids == self._ids[current] if current >= 0 else table.rows["records"][ids[:100]]
        )
        self._ids = ids
        self.problem.hide()
        self.count.setText(f"{len(ids):,} of {len(table):,} sessions")
        self.sessions.show_lazily(list(_COLUMNS.values()), len(ids), cells)
        if len(ids):
            self.sessions.selectRow(int(again[0]) if len(again) else 0)
        else:
            self._fetcher.cancel()
            self.viewer.clear()

    def _show_session(self, index: int) -> None:
        if loaded := self._state.overview:
            folder, session = self._state.folder, int(self._ids[index])
            self._fetcher.run(
                lambda _: session_detail(folder, session, loaded.table), self.viewer.show_session
            )
