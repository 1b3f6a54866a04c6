"""A session's lengths and images, under one title."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from rareflow.features.sequences import View
from rareflow.workflows.picturing import Picture
from rareflow_app.viewer.images import GasfPanel, PayloadPanel
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import column, text

KINDS = ("Lengths", "GASF", "Payload")


class Pictures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.kinds = text(role="heading", wrap=False), QStackedWidget()
        self.plot, self.gasf, self.payload = SequencePlot(), GasfPanel(), PayloadPanel()
        for page in (self.plot, self.gasf, self.payload):
            self.kinds.addWidget(page)
        self.title.setMinimumWidth(1)
        layout = column(self.title, self.kinds, grow=self.kinds)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_session(
        self, title: str, picture: Picture, view: View, kind: int, generated: bool = False
    ) -> None:
        self.title.setText(title)
        self.kinds.setCurrentIndex(kind)
        self.plot.show_lengths(picture.lengths, view)
        self.gasf.show_field(picture.gasf, picture.lengths, view)
        if picture.payload is not None:
            self.payload.show_image(picture.payload)
        for panel in (self.gasf, self.payload):
            panel.show_as_generated(generated)
