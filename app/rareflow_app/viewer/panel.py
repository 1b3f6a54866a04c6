"""The session viewer."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QWidget

from rareflow.capture.model import RECORD_TYPES
from rareflow.features.flow_statistics import FLOW_COLUMNS
from rareflow.features.images import gasf, payload_image
from rareflow.features.sequences import View
from rareflow.workflows.browsing import SessionDetail
from rareflow.workflows.dissecting import dissect_packet
from rareflow_app.viewer.images import GasfPanel, PayloadPanel
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import Table, column, splitter, text
from rareflow_app.workers import Worker

_FLAGS = ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR")


class SessionViewer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._worker, self.summary, self.tabs = Worker(self), text(), QTabWidget()
        self.records, self.packets = Table("TLS records"), Table("Packets", self._dissect)
        self.plot, self.gasf, self.payload = SequencePlot(), GasfPanel(), PayloadPanel()
        self.dissection = QPlainTextEdit(readOnly=True, placeholderText="Select a packet to see its fields.")
        self.dissection.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.dissection.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._worker.failed.connect(self.dissection.setPlainText)
        self.tabs.addTab(splitter({self.records: 4, self.plot: 5}), "TLS records")
        self.tabs.addTab(splitter({self.packets: 1, self.dissection: 1}), "Packets")
        self.tabs.addTab(splitter({self.gasf: 1, self.payload: 1}), "Images")
        self.row = Table("Flow statistics")
        self.tabs.addTab(self.row, "Flow statistics")
        layout = column(self.summary, self.tabs, grow=self.tabs)
        layout.setContentsMargins(0, 4, 0, 0)
        self.setLayout(layout)
        self.clear()

    def clear(self) -> None:
        self.summary.setText("Select a session to see its records, packets and images.")
        self.tabs.hide()

    def show_session(self, detail: SessionDetail) -> None:
        self._detail, session, numbers = detail, detail.session, detail.statistics
        outcome = (
            f"no TLS records: {session.excluded}"
            if session.excluded
            else f"{len(detail.records):,} TLS records"
        )
        kind = "Synthetic session" if session.synthetic else "Session"
        self.summary.setText(
            f"{kind} {session.id}, {session.client} → {session.server}, {outcome}\n"
            f"Payload {numbers['payload_mean']:,.0f} ± {numbers['payload_std']:,.0f} bytes, packets "
            f"{numbers['packet_mean']:,.0f} ± {numbers['packet_std']:,.0f} bytes, "
            f"{numbers['duration']:,.3f} s"
        )
        start = int(detail.packets["time"][0])

        def record(index: int) -> tuple[object, ...]:
            time, packet, length, kind = detail.records[index].item()
            return index + 1, (time - start) / 1e9, _sender(length), RECORD_TYPES[kind], length, packet + 1

        def packet(index: int) -> tuple[object, ...]:
            row = detail.packets[index]
            flags = " ".join(name for bit, name in enumerate(_FLAGS) if row["flags"] >> bit & 1)
            sizes = (int(row[field]) for field in ("length", "payload", "window"))
            remark = "redundant" if row["redundant"] else ""
            return (
                index + 1,
                (int(row["time"]) - start) / 1e9,
                _sender(row["direction"]),
                *sizes,
                flags,
                remark,
            )

        self.records.show_lazily(
            ("No.", "Seconds", "From", "Type", "Length", "Packet"), len(detail.records), record
        )
        headers = ("No.", "Seconds", "From", "Length", "Payload", "Window", "Flags", "")
        self.packets.show_lazily(headers, len(detail.packets), packet)
        self.row.show_rows(("Column", "Value"), [(c.name, c.shown(detail.row[c.name])) for c in FLOW_COLUMNS])
        self._worker.cancel()
        self.dissection.clear()
        view: View = "packets" if session.excluded else "records"
        self.plot.show_lengths(detail.steps["length"], view)
        self.gasf.show_field(gasf(detail.steps["length"]), len(detail.steps), view)
        self.payload.show_image(payload_image(detail.packets, detail.heads))
        self.tabs.show()

    def _dissect(self, index: int) -> None:
        detail = self._detail
        self._worker.run(lambda _: dissect_packet(detail, index), self.dissection.setPlainText)


def _sender(sign: int) -> str:
    return "client" if sign > 0 else "server"
