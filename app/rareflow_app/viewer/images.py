"""The GASF and payload panels. Most sessions fill only a corner, so view and contrast fit the data."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QCheckBox, QMessageBox, QWidget

from rareflow.capture.model import HEAD_BYTES
from rareflow.features.images import sharpen_gasf, sharpen_payload
from rareflow.features.ragged import Array
from rareflow.features.sequences import View
from rareflow_app.plots import Plot
from rareflow_app.widgets import ask_where, button, column, row, text

_FAINT = 0.05  # below any TLS record's first byte; a generated image is nowhere quite blank
COLOURS = {"gasf": "viridis", "payload": "CET-L1"}


def used_rows(payload: Array) -> int:
    return int(np.flatnonzero(payload.max(axis=1) > _FAINT).max(initial=-1)) + 1


class _ImagePanel(QWidget):
    def __init__(self, title: str, colours: str, sharpen: Callable[[Array], Array]) -> None:
        super().__init__()
        self._title, self._sharpen, self._pixels, self._filled, self._hint = (
            title,
            sharpen,
            np.zeros((1, 1)),
            (1, 1),
            "",
        )
        self.sharpened, self.whole, self.note = QCheckBox("Sharpened"), QCheckBox("Whole"), text(wrap=False)
        self.plot, self.image = Plot(f"{title} image"), pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self.plot.invertY()
        self._bar = pg.ColorBarItem(colorMap=colours, interactive=False, width=12)
        self._bar.setImageItem(self.image, insert_in=self.plot.getPlotItem())
        self.whole.setToolTip("Show all 256 x 256 pixels. The wheel zooms, and dragging moves.")
        self.note.setMinimumWidth(1)
        self.fit, self.save = button("Fit", self._draw), button("Save…", self._save)
        heading = row(
            text(title, "heading", wrap=False), None, self.sharpened, self.whole, self.fit, self.save
        )
        self.setLayout(column(heading, self.plot, self.note, grow=self.plot))
        self.sharpened.toggled.connect(self._draw)
        self.whole.toggled.connect(self._draw)
        self.plot.scene().sigMouseMoved.connect(self._hover)

    def show_as_generated(self, generated: bool) -> None:
        """A generator's own image is shown as it came: sharpened already, if its training images were."""
        self.sharpened.setVisible(not generated)
        if generated:
            self.sharpened.setChecked(False)

    def describe(self, line: int, place: int) -> str:
        raise NotImplementedError

    def _show(self, pixels: Array, filled: tuple[int, int], axes: tuple[str, str], hint: str) -> None:
        self._pixels, self._filled, self._hint = pixels, filled, hint
        self.plot.setLabel("left", axes[0])
        self.plot.setLabel("bottom", axes[1])
        self.note.setText(hint)
        self._draw()

    def _draw(self) -> None:
        pixels = self._sharpen(self._pixels) if self.sharpened.isChecked() else self._pixels
        rows, columns = pixels.shape if self.whole.isChecked() else self._filled
        low, high = float(pixels[:rows, :columns].min()), float(pixels[:rows, :columns].max())
        self.image.setImage(pixels, autoLevels=False)
        self.image.setPos(0.5, 0.5)  # so that pixels count from 1, as the tables do
        self._bar.setLevels((low, high if high > low else low + 1))
        self.plot.setRange(xRange=(0.5, columns + 0.5), yRange=(0.5, rows + 0.5), padding=0)

    def _hover(self, position: QPointF) -> None:
        at, inside = (
            self.image.mapFromScene(position),
            self.plot.getViewBox().sceneBoundingRect().contains(position),
        )
        inside &= 0 <= at.y() < self._pixels.shape[0] and 0 <= at.x() < self._pixels.shape[1]
        self.note.setText(self.describe(int(at.y()), int(at.x())) if inside else self._hint)

    def _save(self) -> None:
        path = ask_where(self, "Save the image", self._title.lower(), [".png"])
        if path and not self.plot.grab().save(str(path), "png"):
            QMessageBox.warning(
                self, "Not saved", "The image could not be written there: pick another folder."
            )


class GasfPanel(_ImagePanel):
    def __init__(self) -> None:
        super().__init__("GASF", COLOURS["gasf"], sharpen_gasf)
        self._lengths, self._unit = np.empty(0), ""

    def show_field(self, image: Array, lengths: Array, view: View) -> None:
        self._lengths, self._unit = lengths, "Record" if view == "records" else "Packet"
        self._show(
            image,
            (len(lengths),) * 2,
            (self._unit,) * 2,
            "Each pixel joins two lengths. Point at one to see them.",
        )

    def describe(self, line: int, place: int) -> str:
        ends = (
            f"{self._unit.lower()} {at + 1} ({self._lengths[at]:+,} bytes)"
            if at < len(self._lengths)
            else "padding"
            for at in dict.fromkeys((line, place))
        )
        return f"{' and '.join(ends).capitalize()}: {self.image.image[line, place]:.4f}"


class PayloadPanel(_ImagePanel):
    def __init__(self) -> None:
        super().__init__("Payload", COLOURS["payload"], sharpen_payload)
        self._packets: Array | None = None

    def show_image(self, image: Array, packets: Array | None = None) -> None:
        """`packets` has each row's index in the packet list, which also holds the redundant ones."""
        used, self._packets = used_rows(image), packets
        hint = (
            "Handshake bodies are blanked, so that no model sees a name."
            if used
            else "Blank: only TLS bytes are kept."
        )
        self._show(image, (max(used, 1), HEAD_BYTES), ("Row", "Byte"), hint)

    def describe(self, line: int, place: int) -> str:
        if self._packets is not None and line >= len(self._packets):
            return "Padding"
        packet, value = (
            line if self._packets is None else self._packets[line],
            round(255 * float(self._pixels[line, place])),
        )
        return f"Packet {packet + 1}, payload byte {place + 1}: {value} (0x{max(value, 0):02x})"
