"""The GASF and payload panels. Most sessions fill only a corner, so view and contrast fit the data."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QCheckBox, QWidget

from rareflow.capture.model import HEAD_BYTES
from rareflow.features.images import sharpen_gasf, sharpen_payload
from rareflow.features.ragged import Array
from rareflow.features.sequences import View
from rareflow_app.widgets import column, plot, row, text

_FAINT = 0.05  # below any TLS record's first byte; a generated image is nowhere quite blank


class _ImagePanel(QWidget):
    def __init__(self, title: str, colours: str, sharpen: Callable[[Array], Array]) -> None:
        super().__init__()
        self._sharpen, self._pixels, self._filled = sharpen, np.zeros((1, 1)), (1, 1)
        self.sharpened, self.whole, self.note = QCheckBox("Sharpened"), QCheckBox("All 256 x 256"), text()
        self._plot, self.image = plot(), pg.ImageItem(axisOrder="row-major")
        self._plot.addItem(self.image)
        self._plot.invertY()
        self._bar = pg.ColorBarItem(colorMap=colours, interactive=False, width=12)
        self._bar.setImageItem(self.image, insert_in=self._plot.getPlotItem())
        heading = row(text(title, "heading", wrap=False), None, self.sharpened, self.whole)
        self.setLayout(column(heading, self._plot, self.note, grow=self._plot))
        self.sharpened.toggled.connect(self._draw)
        self.whole.toggled.connect(self._draw)

    def show_as_generated(self, generated: bool) -> None:
        """A generator's own image is shown as it came: sharpened already, if its training images were."""
        self.sharpened.setVisible(not generated)
        if generated:
            self.sharpened.setChecked(False)
            self.note.hide()

    def _show(self, pixels: Array, filled: tuple[int, int], axes: tuple[str, str], note: str = "") -> None:
        self._pixels, self._filled = pixels, filled
        self._plot.setLabel("left", axes[0])
        self._plot.setLabel("bottom", axes[1])
        self.note.setText(note)
        self.note.setVisible(bool(note))
        self._draw()

    def _draw(self) -> None:
        pixels = self._sharpen(self._pixels) if self.sharpened.isChecked() else self._pixels
        rows, columns = pixels.shape if self.whole.isChecked() else self._filled
        low, high = float(pixels[:rows, :columns].min()), float(pixels[:rows, :columns].max())
        self.image.setImage(pixels, autoLevels=False)
        self.image.setPos(0.5, 0.5)  # so that pixels count from 1, as the tables do
        self._bar.setLevels((low, high if high > low else low + 1))
        self._plot.setRange(xRange=(0.5, columns + 0.5), yRange=(0.5, rows + 0.5), padding=0)


class GasfPanel(_ImagePanel):
    def __init__(self) -> None:
        super().__init__("GASF", "viridis", sharpen_gasf)

    def show_field(self, image: Array, count: int, view: View) -> None:
        unit = "TLS record" if view == "records" else "Packet"
        self._show(image, (count, count), (unit, unit))


class PayloadPanel(_ImagePanel):
    def __init__(self) -> None:
        super().__init__("Payload", "CET-L1", sharpen_payload)

    def show_image(self, image: Array) -> None:
        used = np.flatnonzero(image.max(axis=1) > _FAINT)
        note = (
            "Handshake bodies are blanked, so that no model sees a name."
            if len(used)
            else "Blank: only bytes that are known to be TLS are kept."
        )
        self._show(image, (int(used.max(initial=0)) + 1, HEAD_BYTES), ("Packet", "Byte"), note)
