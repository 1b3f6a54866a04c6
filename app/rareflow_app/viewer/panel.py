"""The session viewer."""

import numpy as np
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QWidget

from rareflow.capture.model import RECORD_TYPES
from rareflow.features.flow_statistics import FLOW_COLUMNS
from rareflow.features.images import gasf, payload_image
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import View
from rareflow.workflows.browsing import SessionDetail
from rareflow.workflows.dissecting import dissect_packet, record_carriers
from rareflow_app.viewer.images import GasfPanel, PayloadPanel
from rareflow_app.viewer.ladder import RECEIVED, SENT, Ladder
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import Table, column, named, splitter, text
from rareflow_app.workers import Worker

_FLAGS = ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR")


class SessionViewer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._dissector, self._tracer, self.summary, self.tabs = (
            Worker(self),
            Worker(self),
            text(),
            QTabWidget(),
        )
        self.ladder, self.records, self.packets = (
            Ladder(),
            Table("TLS records"),
            Table("Packets", self._dissect),
        )
        self.plot, self.gasf, self.payload = SequencePlot(), GasfPanel(), PayloadPanel()
        self.dissection = named(
            QPlainTextEdit(readOnly=True, placeholderText="Select a packet to see its fields and bytes."),
            "The packet's fields and bytes",
        )
        self.dissection.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.dissection.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.row, self._carriers = Table("Flow statistics"), Ragged(np.empty(0, int), np.empty(0, int))
        self.tabs.addTab(splitter("ladder", {self.ladder: 5, self.plot: 4}), "Ladder")
        self.tabs.addTab(self.records, "TLS records")
        self.tabs.addTab(splitter("packets", {self.packets: 3, self.dissection: 2}), "Packets")
        self.tabs.addTab(splitter("images", {self.gasf: 1, self.payload: 1}), "Images")
        self.tabs.addTab(self.row, "Flow statistics")
        layout = column(self.summary, named(self.tabs, "Views of the session"), grow=self.tabs)
        layout.setContentsMargins(0, 4, 0, 0)
        self.setLayout(layout)
        self._dissector.failed.connect(self.dissection.setPlainText)
        self._tracer.failed.connect(lambda message: self.summary.setText(f"{self.summary.text()}\n{message}"))
        for table in (self.ladder, self.records):
            table.doubleClicked.connect(lambda at: self._open_packet(at.row()))
        self.clear()

    def clear(self) -> None:
        self.summary.setText("No session to show. Clear the filter, or import captures with Ctrl+I.")
        self.tabs.hide()

    def show_session(self, detail: SessionDetail) -> None:
        self._detail, session, numbers = detail, detail.session, detail.statistics
        kind = "Synthetic session" if session.synthetic else "Session"
        self.summary.setText(
            f"{kind} {session.id}, {session.client} → {session.server}, {numbers['duration']:,.3f} s. "
            f"Payload {numbers['payload_mean']:,.0f} ± {numbers['payload_std']:,.0f} bytes, packets "
            f"{numbers['packet_mean']:,.0f} ± {numbers['packet_std']:,.0f} bytes.\n"
            + (
                f"No TLS records: {session.excluded}. Models see it in the packets view."
                if session.excluded
                else f"{len(detail.records):,} TLS records. Double-click one to see its first packet."
            )
        )
        self._show_lists(Ragged(np.empty(0, int), np.zeros(len(detail.records), int)))
        self._tracer.run(lambda _: record_carriers(detail), self._show_lists)
        self.row.show_rows(("Column", "Value"), [(c.name, c.shown(detail.row[c.name])) for c in FLOW_COLUMNS])
        self._dissector.cancel()
        self.dissection.clear()
        view: View = "packets" if session.excluded else "records"
        self.plot.show_lengths(detail.steps["length"], view)
        self.gasf.show_field(gasf(detail.steps["length"]), detail.steps["length"], view)
        self.payload.show_image(
            payload_image(detail.packets, detail.heads), np.flatnonzero(~detail.packets["redundant"])
        )
        self.tabs.setTabEnabled(self.tabs.indexOf(self.records), not session.excluded)
        self.tabs.show()

    def _show_lists(self, carriers: Ragged) -> None:
        detail, self._carriers = self._detail, carriers
        start, tls = int(detail.packets["time"][0]), len(detail.records)

        def record(index: int) -> tuple[object, ...]:
            time, _, length, kind = detail.records[index].item()
            return (
                index + 1,
                (time - start) / 1e9,
                _sender(length),
                RECORD_TYPES[kind],
                length,
                _spans(carriers[index]),
            )

        def packet(index: int) -> tuple[object, ...]:
            row = detail.packets[index]
            flags = " ".join(name for bit, name in enumerate(_FLAGS) if row["flags"] >> bit & 1)
            sizes = (int(row[field]) for field in ("length", "payload", "window"))
            holds = "redundant" if row["redundant"] else _spans(carriers.owners[carriers.values == index])
            return (
                index + 1,
                (int(row["time"]) - start) / 1e9,
                _sender(row["direction"]),
                *sizes,
                flags,
                holds,
            )

        def rung(index: int) -> tuple[object, ...]:
            if tls:
                _, seconds, sender, kind, _, packets = record(index)
                caption = f"{kind}, {abs(int(detail.records['length'][index])):,} B"
            else:
                packets, seconds, sender, _, payload, _, flags, _ = packet(index)
                caption = f"{flags} {payload:,} B".strip()
            return seconds, (SENT if sender == "client" else RECEIVED) + caption, packets

        self.ladder.show_lazily(("Seconds", "Client  ↔  Server", "Packets"), tls or len(detail.packets), rung)
        self.ladder.stretch()
        self.records.show_lazily(
            ("No.", "Seconds", "From", "Type", "Length", "Carried by packets"), tls, record
        )
        headers = ("No.", "Seconds", "From", "Length", "Payload", "Window", "Flags", "Records")
        self.packets.show_lazily(headers, len(detail.packets), packet)

    def _open_packet(self, index: int) -> None:
        self.tabs.setCurrentIndex(self.tabs.indexOf(self.records) + 1)
        if len(self._detail.records):
            index = int(self._carriers[index].min(initial=self._detail.records["packet"][index]))
        self.packets.selectRow(index)

    def _dissect(self, index: int) -> None:
        detail = self._detail
        self._dissector.run(lambda _: dissect_packet(detail, index), self.dissection.setPlainText)


def _sender(sign: int) -> str:
    return "client" if sign > 0 else "server"


def _spans(indices: Array) -> str:
    """As numbers from 1, such as 4-6, 9."""
    runs = np.split(indices + 1, np.flatnonzero(np.diff(indices) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if len(run))
