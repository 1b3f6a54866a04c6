"""One row of a flow table, a column on each line."""

from PySide6.QtWidgets import QWidget

from rareflow_app.widgets import Table, column, text


class RowViewer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary, self.values = text(), Table("The row's values")
        layout = column(self.summary, self.values, grow=self.values)
        layout.setContentsMargins(0, 4, 0, 0)
        self.setLayout(layout)

    def show_row(self, summary: str, header: tuple[str, ...], lines: list[tuple[object, ...]]) -> None:
        self.summary.setText(summary)
        self.values.show_rows(header, lines)

    def clear(self) -> None:
        self.show_row("Select a row to see its values.", (), [])
