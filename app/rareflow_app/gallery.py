"""Each class's real and generated sessions as small images."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap, QShowEvent
from PySide6.QtWidgets import QComboBox, QListWidget, QListWidgetItem, QWidget

from rareflow.workflows.picturing import Gallery, Picture, gallery
from rareflow_app.state import ProjectState
from rareflow_app.viewer.images import COLOURS, used_rows
from rareflow_app.widgets import column, named, pane, row, splitter, text
from rareflow_app.workers import Worker

_COUNT, _SIDE = 20, 96


class GalleryPanel(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self._worker, self._ids = state, Worker(self), list[int]()
        self.classes, self.kind = named(QListWidget(), "Classes"), named(QComboBox(), "Kind of image")
        self.kind.addItem("GASF of the lengths", "gasf")
        self.kind.addItem("Payload bytes", "payload")
        self.real, self.generated, self._hint, self._made_title = (
            _shelf("Real sessions"),
            _shelf("Generated sessions"),
            text(),
            text(role="heading"),
        )
        sides = {
            pane(column(self.kind, self.classes)): 1,
            pane(column(text("Real", "heading"), self.real)): 3,
            pane(column(self._made_title, self.generated)): 3,
        }
        body = splitter("gallery", sides)
        self.setLayout(column(row(self._hint), body, grow=body))
        self._worker.failed.connect(self._hint.setText)
        self.classes.currentRowChanged.connect(self._load)
        self.kind.currentIndexChanged.connect(self._load)
        self.real.itemActivated.connect(
            lambda item: state.listed.emit("From the gallery", [self._ids[self.real.row(item)]])
        )
        state.follow(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _refresh(self) -> None:
        names, before = (
            self._state.overview.table.classes if self._state.overview else (),
            self.classes.currentRow(),
        )
        self._worker.cancel()
        self._show(Gallery({}, []))
        self.classes.blockSignals(True)
        self.classes.clear()
        self.classes.addItems(names)
        self.classes.blockSignals(False)
        self.classes.setCurrentRow(min(max(before, 0), len(names) - 1))
        self._hint.setText(
            "Each image is cut to its session and has its own contrast. Double-click a real one to open it."
            if names
            else "Label some sessions, with the Labels menu, to see each class here."
        )

    def _load(self) -> None:
        if (loaded := self._state.overview) and self.isVisible() and self.classes.currentRow() >= 0:
            folder, name, payload = (
                self._state.folder,
                self.classes.currentItem().text(),
                self.kind.currentData() == "payload",
            )
            self._worker.run(lambda task: gallery(folder, loaded, name, _COUNT, payload, task), self._show)

    def _show(self, found: Gallery) -> None:
        self._ids, kind = list(found.real), self.kind.currentData()
        self._made_title.setText(
            "Generated" if found.generated else "Generated: none of this class. Use Generate…"
        )
        for shelf, pictures in (
            (self.real, {f"No. {session:,}": each for session, each in found.real.items()}),
            (self.generated, {str(number): each for number, each in enumerate(found.generated, 1)}),
        ):
            shelf.clear()
            for title, picture in pictures.items():
                QListWidgetItem(_thumbnail(picture, kind), title, shelf)


def _shelf(name: str) -> QListWidget:
    shelf = named(QListWidget(), name)
    shelf.setViewMode(QListWidget.ViewMode.IconMode)
    shelf.setMovement(QListWidget.Movement.Static)
    shelf.setResizeMode(QListWidget.ResizeMode.Adjust)
    shelf.setIconSize(QSize(_SIDE, _SIDE))
    shelf.setSpacing(4)
    return shelf


def _thumbnail(picture: Picture, kind: str) -> QIcon:
    count = len(picture.lengths)
    pixels = (
        picture.gasf[:count, :count]
        if kind == "gasf" or picture.payload is None
        else picture.payload[: max(used_rows(picture.payload), 1)]
    )
    levels = np.ascontiguousarray(255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1), np.uint8)
    image = QImage(
        levels.data, levels.shape[1], levels.shape[0], levels.shape[1], QImage.Format.Format_Indexed8
    )
    image.setColorTable(_colour_table(kind))
    return QIcon(QPixmap.fromImage(image.scaled(2 * _SIDE, 2 * _SIDE, Qt.AspectRatioMode.IgnoreAspectRatio)))


@cache
def _colour_table(kind: str) -> list[int]:
    return [colour.rgb() for colour in pg.colormap.get(COLOURS[kind]).getLookupTable(nPts=256, mode="qcolor")]
