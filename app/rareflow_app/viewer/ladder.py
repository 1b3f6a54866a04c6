"""A session as arrows between client and server, one on each row."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem

from rareflow_app.widgets import BLUE, ORANGE, Index, Table

SENT, RECEIVED = "client: ", "server: "  # how a cell of the middle column starts
_INSET, _TIP = 14, 7


class _Arrows(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box, caption = QRectF(option.rect).adjusted(_INSET, 0, -_INSET, 0), str(index.data())
        sent, height = caption.startswith(SENT), box.bottom() - _TIP
        start, end = (box.left(), box.right())[:: 1 if sent else -1]
        painter.save()
        painter.setPen(option.palette.text().color())
        for side in (start, end):
            painter.drawLine(QPointF(side, box.top()), QPointF(side, box.bottom()))
        painter.drawText(box.adjusted(0, 0, 0, -_TIP), Qt.AlignmentFlag.AlignCenter, caption[len(SENT) :])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(BLUE if sent else ORANGE), 2))
        back = end + (-_TIP if sent else _TIP)
        for tail in (
            QPointF(start, height),
            QPointF(back, height - _TIP / 2),
            QPointF(back, height + _TIP / 2),
        ):
            painter.drawLine(tail, QPointF(end, height))
        painter.restore()


class Ladder(Table):
    def __init__(self) -> None:
        super().__init__("Ladder of client and server")
        self.setItemDelegateForColumn(1, _Arrows(self))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + _TIP + 3)

    def stretch(self) -> None:
        self.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
