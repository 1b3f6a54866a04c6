"""Small parts that the panels share. Every label here shows its text as text, never as markup."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QByteArray,
    QModelIndex,
    QPersistentModelIndex,
    QSettings,
    Qt,
)
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from rareflow.evaluation.style import PALETTE, cell_text

BLUE, ORANGE = PALETTE[:2]
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_MANY_COLUMNS = 20


def text(content: str = "", role: str = "", wrap: bool = True) -> QLabel:
    label = QLabel(content)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(wrap)
    label.setProperty("role", role)
    return label


def button(title: str, action: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(title)
    made.setProperty("role", role)
    made.clicked.connect(lambda: action())
    return made


def _fill[Box: QBoxLayout](box: Box, parts: Sequence[QWidget | QLayout | None], grow: QWidget | None) -> Box:
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part, int(part is grow))
    return box


def column(*parts: QWidget | QLayout | None, grow: QWidget | None = None) -> QVBoxLayout:
    """`None` is empty space that stretches."""
    return _fill(QVBoxLayout(), parts, grow)


def row(*parts: QWidget | QLayout | None, grow: QWidget | None = None) -> QHBoxLayout:
    return _fill(QHBoxLayout(), parts, grow)


def pane(layout: QLayout) -> QWidget:
    widget = QWidget()
    layout.setContentsMargins(0, 0, 0, 0)
    widget.setLayout(layout)
    return widget


def splitter(name: str, shares: dict[QWidget, int], vertical: bool = False) -> QSplitter:
    """It is remembered under its name."""
    made, key = (
        QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal),
        f"layout/{name}",
    )
    for widget in shares:
        made.addWidget(widget)
    made.setSizes([1000 * share for share in shares.values()])
    made.setChildrenCollapsible(False)
    if isinstance(saved := QSettings().value(key), QByteArray):
        made.restoreState(saved)
    made.splitterMoved.connect(lambda: QSettings().setValue(key, made.saveState()))
    return made


def empty_page(message: QLabel, *actions: QPushButton) -> QWidget:
    message.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return pane(column(None, message, row(None, *actions, None), None))


def ask_where(parent: QWidget, title: str, stem: str, suffixes: list[str]) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters([f"{suffix[1:]} (*{suffix})" for suffix in suffixes])
    dialog.setDefaultSuffix(suffixes[0])  # added by the dialog, so that it asks before it overwrites
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(chosen.split()[0]))
    dialog.selectFile(stem)
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None


def scrolling(content: QWidget | None = None) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    if content:
        area.setWidget(content)
    return area


def named[Widget: QWidget](widget: Widget, name: str) -> Widget:
    """For screen readers, where no label says what it is."""
    widget.setAccessibleName(name)
    return widget


class Deferred[Widget: QWidget](QWidget):
    """A panel that is built only when it is shown or asked for."""

    def __init__(self, build: Callable[[], Widget]) -> None:
        super().__init__()
        self._build, self._layout = build, column()
        self._panel: Widget | None = None
        self._layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._layout)

    def panel(self) -> Widget:
        if self._panel is None:
            self._panel = self._build()
            self._layout.addWidget(self._panel)
        return self._panel

    def showEvent(self, event: QShowEvent) -> None:
        self.panel()


class Card(QFrame):
    def set_tone(self, tone: str) -> None:
        self.setProperty("tone", tone)
        self.style().unpolish(self)
        self.style().polish(self)


class _Rows(QAbstractTableModel):
    headers: Sequence[str] = ()
    count = 0
    cells: Any = lru_cache(tuple)  # of a row
    shade: Callable[[int, int], QColor | None] | None = None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headers[section] if wanted and section < len(self.headers) else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.BackgroundRole and self.shade:
            return self.shade(index.row(), index.column())
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.TextAlignmentRole):
            return None
        value = self.cells(index.row())[index.column()]
        if role == Qt.ItemDataRole.TextAlignmentRole:
            side = (
                Qt.AlignmentFlag.AlignRight if isinstance(value, int | float) else Qt.AlignmentFlag.AlignLeft
            )
            return side | Qt.AlignmentFlag.AlignVCenter
        return cell_text(value)


class Table(QTableView):
    """A read-only table whose cells are built only when they come into view."""

    def __init__(self, name: str, on_select: Callable[[int], object] | None = None) -> None:
        super().__init__()
        self._rows = _Rows(self)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(
            QTableView.SelectionMode.SingleSelection if on_select else QTableView.SelectionMode.NoSelection
        )
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        if on_select:
            self.selectionModel().currentRowChanged.connect(lambda at: at.isValid() and on_select(at.row()))

    def show_lazily(
        self,
        headers: Sequence[str],
        count: int,
        cells: Callable[[int], Sequence[object]],
        shade: Callable[[int, int], QColor | None] | None = None,
    ) -> None:
        rows = self._rows
        # Measuring many columns anew for each filter would stall the window.
        keeps_widths = len(headers) > _MANY_COLUMNS and headers == rows.headers and rows.count
        rows.beginResetModel()
        rows.headers, rows.count, rows.cells, rows.shade = headers, count, lru_cache(512)(cells), shade
        rows.endResetModel()
        if keeps_widths:
            return
        self.horizontalHeader().setResizeContentsPrecision(5 if len(headers) > _MANY_COLUMNS else 40)
        self.resizeColumnsToContents()
        for place in range(len(headers)):
            self.setColumnWidth(place, self.columnWidth(place) + 4)

    def refresh(self) -> None:
        """Build the cells anew, and keep the selection."""
        self._rows.cells.cache_clear()
        self.viewport().update()

    def fit_height(self, scrolls: bool = False) -> None:
        """Take just the room that the rows need, and a scroll bar if it may need one."""
        rows = self.verticalHeader().length() + self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(
            rows + 2 * self.frameWidth() + scrolls * self.horizontalScrollBar().sizeHint().height()
        )

    def show_rows(self, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        self.show_lazily(headers, len(rows), rows.__getitem__)

    def show_table(self, lines: Sequence[Sequence[object]]) -> None:
        """The first line is the header."""
        self.show_rows(list(map(str, lines[0])), lines[1:])

    def selected_rows(self) -> list[range]:
        return [range(span.top(), span.bottom() + 1) for span in self.selectionModel().selection().toList()]
