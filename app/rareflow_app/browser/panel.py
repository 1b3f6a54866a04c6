"""Classes and captures on the left; sessions on the right, above the selected one's detail."""

import html
from pathlib import PurePath

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QTableView, QWidget

from rareflow.evaluation.style import GREY
from rareflow.features.ragged import Array
from rareflow.project.filters import fields, ordered_selection, quoted
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable
from rareflow.workflows.browsing import session_detail
from rareflow.workflows.labelling import IGNORE, NO_LABEL
from rareflow_app.browser.listings import flow, listing
from rareflow_app.plots import BarChart
from rareflow_app.state import ProjectState
from rareflow_app.viewer.panel import SessionViewer
from rareflow_app.viewer.row import RowViewer
from rareflow_app.widgets import BLUE, Table, button, column, pane, row, splitter, text
from rareflow_app.workers import Worker

_NAME_WIDTH = 170  # pixels: long names of files would push their counts out of sight


class Browser(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self._lister, self._fetcher = state, Worker(self), Worker(self)
        self._ids: Array = np.empty(0, int)
        self._among: Array | None = None  # a list that another panel asked for
        self._folder, self.scope = state.folder, button("", lambda: self._show_list("", None))
        self.classes, self.captures = (
            BarChart("Sessions per class"),
            Table("Captures", self._filter_by_capture),
        )
        self.sessions, self.viewer = Table("Sessions", self._show_session), SessionViewer()
        self.filter, self.count, self.problem = QLineEdit(), text(wrap=False), text(role="error")
        self.row, self._detail = RowViewer(), QStackedWidget()
        self._classes_title, self._files_title = text(role="heading"), text(role="heading")
        for page in (self.viewer, self.row):
            self._detail.addWidget(page)
        self.filter.setAccessibleName("Session filter")
        self.filter.setClearButtonEnabled(True)
        self.sessions.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        header = self.sessions.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)

        classes = pane(column(self._classes_title, self.classes))
        captures = pane(column(self._files_title, self.captures))
        upper = pane(column(row(self.scope, self.filter, self.count), self.problem, self.sessions))
        left = splitter("classes", {classes: 1, captures: 1}, vertical=True)
        self.setLayout(
            column(
                splitter(
                    "browser", {left: 1, splitter("sessions", {upper: 4, self._detail: 6}, vertical=True): 3}
                )
            )
        )
        self.problem.hide()
        self.scope.hide()
        self.scope.setToolTip("List all sessions again")
        state.listed.connect(self._show_list)
        self._lister.failed.connect(self._complain)
        self._fetcher.failed.connect(lambda message: state.said.emit(message, "error"))
        self.filter.textChanged.connect(self._list)
        header.sortIndicatorChanged.connect(self._list)
        state.follow(self._refresh)

    def selected_sessions(self) -> Array:
        return np.concatenate(
            [self._ids[:0], *(self._ids[s.start : s.stop] for s in self.sessions.selected_rows())]
        )

    @property
    def current_cell(self) -> tuple[int, str] | None:
        """Its session's id, and its field."""
        at, loaded = self.sessions.currentIndex(), self._state.overview
        return (
            (int(self._ids[at.row()]), list(listing(loaded.table).titles)[at.column()])
            if loaded and at.isValid()
            else None
        )

    def _show_list(self, title: str, ids: Array | None) -> None:
        """They keep their order until a column is clicked."""
        self._among = None if ids is None else np.asarray(ids, np.int64)
        self.scope.setText(
            f"{self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, 380).replace('&', '&&')}  ✕"
        )
        self.scope.setVisible(bool(title))
        self.sessions.setCurrentIndex(QModelIndex())
        self.sessions.horizontalHeader().setSortIndicator(-bool(title), Qt.SortOrder.AscendingOrder)
        self.filter.clear()
        self._list()

    def _refresh(self) -> None:
        loaded = self._state.overview
        if self._folder != self._state.folder:
            self._folder = self._state.folder
            self._lister.cancel()
            self._fetcher.cancel()
            self.sessions.show_rows((), [])
            self._show_list("", None)
        if not loaded:
            return
        tls, captured = loaded.tls_sessions_per_class, not loaded.cleaning
        self.filter.setPlaceholderText(f"Filter, such as: {listing(loaded.table).example}")
        self.filter.setToolTip(f"<p>Fields: {html.escape(', '.join(fields(loaded.table)))}</p>")
        self._classes_title.setText("Sessions per class (with TLS)" if captured else "Rows per class")
        self._files_title.setText("Captures" if captured else "Tables")
        self._detail.setCurrentWidget(self.viewer if captured else self.row)
        bars = [
            (name, count, f"{count:,}" + f" ({tls[name]:,})" * captured, BLUE)
            for name, count in loaded.sessions_per_class.items()
        ]
        others = ((NO_LABEL, loaded.unlabelled), (IGNORE, loaded.ignored))
        self.classes.show_bars(
            [*bars, *((name, count, f"{count:,}", GREY) for name, count in others if count)]
        )

        def capture(index: int) -> tuple[object, ...]:
            each = loaded.table.captures[index]
            return PurePath(each.path).name, each.tally.sessions, each.tally.tls_sessions, each.warning

        titles = ("File", "Sessions", "TLS", "") if captured else ("File", "Rows")
        self.captures.show_lazily(titles, len(loaded.table.captures), capture)
        self.captures.setColumnWidth(0, min(self.captures.columnWidth(0), _NAME_WIDTH))
        self.captures.setTextElideMode(Qt.TextElideMode.ElideMiddle)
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
        sortable = list(listing(table).titles)
        among, section = self._among, header.sortIndicatorSection()
        field = sortable[section] if 0 <= section < len(sortable) else None
        step = 1 if header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else -1
        self._lister.run(
            lambda _: ordered_selection(table, expression, field, among)[::step],
            lambda ids: self._show(table, ids),
        )

    def _complain(self, message: str) -> None:
        self.problem.setText(message)
        self.problem.show()

    def _show(self, table: AnyTable, ids: Array) -> None:
        titles, cells, noun, _ = listing(table)
        current = self.sessions.currentIndex().row()
        with_records = (
            table.rows["records"][ids[:100]]
            if isinstance(table, SessionTable) and self._among is None
            else ids[:0]
        )
        again = np.flatnonzero(ids == self._ids[current] if current >= 0 else with_records)
        self._ids = ids
        self.problem.hide()
        self.count.setText(f"{len(ids):,} of {len(table):,} {noun}")
        self.sessions.show_lazily(list(titles.values()), len(ids), lambda index: cells(ids[index]))
        if len(ids):
            self.sessions.selectRow(int(again[0]) if len(again) else 0)
        else:
            self._fetcher.cancel()
            self.viewer.clear()
            self.row.clear()

    def _show_session(self, index: int) -> None:
        if not (loaded := self._state.overview):
            return
        folder, session, table = self._state.folder, int(self._ids[index]), loaded.table
        if isinstance(table, SessionTable):
            self._fetcher.run(lambda _: session_detail(folder, session, table), self.viewer.show_session)
            return
        each = flow(table, session)
        kind = "Synthetic row" if each.synthetic else "Row"
        dropped = f", dropped: {each.excluded}" * bool(each.excluded)
        self.row.show_row(
            f"{kind} {session}, of {PurePath(each.capture).name}{dropped}",
            ("Column", "Value", "Left out as"),
            [(use.name, each.values.get(use.name), use.left_out) for use in table.uses],
        )
