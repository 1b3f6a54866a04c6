"""Reading captures: the two compiled passes, and the buffers that they work in."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rareflow.capture import containers, cursor, limits, scan
from rareflow.capture.assemble import Work, assemble
from rareflow.capture.compiled import is_cached
from rareflow.capture.flows import FlowTable
from rareflow.capture.fragments import Fragments
from rareflow.capture.model import (
    EXCLUSIONS,
    HEAD_BYTES,
    PACKET,
    RECORD,
    SESSION,
    UDP,
    Batch,
    Bytes,
    Exclusion,
    Reading,
    Rows,
    Tally,
)
from rareflow.capture.source import Source, map_file, spool
from rareflow.capture.stream import PIECE
from rareflow.capture.writing import PCAP
from rareflow.errors import CaptureError
from rareflow.task import Task

_IN_MEMORY = 2**24  # bytes that one working array may take before it moves to a file
_EARLY_ENDS = {
    containers.CUT_OFF: "it is cut off mid-packet",
    containers.DAMAGED: "it is damaged",
    containers.BLOCK_TOO_LARGE: f"a block passes the limit of {limits.BLOCK_BYTES >> 20} MiB, or is damaged,",
}
_REFUSALS = {
    containers.TOO_MANY_INTERFACES: f"passes the limit of {limits.INTERFACES:,} interfaces in a section",
    scan.TOO_MANY_SESSIONS: (
        f"passes the limit of {limits.SESSIONS_PER_CAPTURE:,} sessions in one capture: split it with editcap"
    ),
    scan.SESSION_TOO_LONG: f"passes the limit of {limits.PACKETS_PER_SESSION:,} packets in one session",
}
_DATAGRAM = struct.pack(">12xHBxH5xB18x", cursor.IPV4, 0x45, 28, UDP)
_ONE_DATAGRAM = Source(np.frombuffer(PCAP.header + PCAP.frame(0, _DATAGRAM, ""), np.uint8), sha256="")


class Reader:
    """Reads captures one after another, in the same buffers: a batch is valid until the next is made."""

    def __init__(self, scratch: Path | None = None, head_bytes: int = HEAD_BYTES) -> None:
        self._scratch, self._head_bytes = scratch, head_bytes
        self._interfaces = np.empty(limits.INTERFACES, containers.INTERFACE)
        self._fragments = Fragments.allocate()
        self._chunk = np.empty(2**16, scan.SEGMENT)
        self._make_room(packets=2**16, records=2**16)

    def prepare(self, task: Task) -> None:
        """Load the compiled code, or compile it if this is the first run."""
        if not is_cached():
            task.notify("Compiling the capture reader. This happens once, and takes under a minute.")
        for _ in self.read(_ONE_DATAGRAM, task.part(0, 0), "Loading the capture reader").batches:
            pass

    def read(self, source: Source, task: Task | None = None, stage: str = "Reading") -> Reading:
        task, data = task or Task(), source.data
        states, table = np.zeros(1, scan.SCAN), FlowTable.for_capture(len(data))
        state, usage = states[0], self._fragments.usage
        usage[0] = (0, 0)
        with spool(self._scratch) as segments, spool(self._scratch) as spill:
            outcome = scan.PAUSED
            while outcome == scan.PAUSED:
                task.report(stage, 0.4 * state["file"]["position"] / len(data))
                outcome, count = scan.scan(
                    data, states, self._interfaces, self._fragments, table, self._chunk
                )
                segments.write(self._chunk[:count].view(np.uint8).data)
                state["spilled"] += spill.write(self._fragments.spill[: usage["spill"][0]].data)
                usage["spill"] = 0
            warning = _warning(outcome, int(state["packets"]), int(state["file"]["position"]))
            scanned = data, map_file(spill), map_file(segments, scan.SEGMENT)
        if state["largest_flow"] > len(self._out.packets):
            self._make_room(int(state["largest_flow"]), len(self._out.records))
        tally = _count_packets(state)
        batches = self._assemble(scanned, table.flows[: table.used[0]], tally, task, stage)
        return Reading(batches, tally, warning or source.warning)

    def _assemble(
        self, scanned: tuple[Bytes, Bytes, Rows], flows: Rows, tally: Tally, task: Task, stage: str
    ) -> Iterator[Batch]:
        exclusions, done = np.zeros(len(Exclusion), np.int64), 0
        while done < len(flows):
            task.report(stage, 0.4 + 0.6 * done / len(flows))
            count, sizes = assemble(*scanned, flows[done:], self._work, self._out, exclusions)
            done += count
            if sizes[0]:
                yield Batch(*(array[:size] for array, size in zip(self._out, sizes, strict=True)))
            elif count == 0:  # one session has more records than a whole batch holds
                needed = int(self._out.sessions["records"][0])
                if needed > limits.RECORDS_PER_SESSION:
                    raise CaptureError(
                        f"passes the limit of {limits.RECORDS_PER_SESSION:,} TLS records in one session"
                    )
                self._make_room(len(self._out.packets), needed)
        counts = exclusions.tolist()
        tally.sessions = sum(counts)
        tally.sessions_without_records = {
            text: counts[code] for code, text in EXCLUSIONS.items() if counts[code]
        }

    def _make_room(self, packets: int, records: int) -> None:
        self._work = Work(
            segments=self._array(packets, scan.SEGMENT),
            keys=self._array(packets, np.int64),
            heap=self._array(packets, np.int32),
            origins=self._array(packets, np.int64),
            client_pieces=self._array(packets, PIECE),
            server_pieces=self._array(packets, PIECE),
            records=self._array(records, RECORD),
            client_bytes=np.empty(limits.PREAMBLE_BYTES, np.uint8),
            server_bytes=np.empty(limits.PREAMBLE_BYTES, np.uint8),
            head_bytes=self._head_bytes,
        )
        self._out = Batch(
            np.empty(2**15, SESSION),
            self._array(packets, PACKET),
            self._array(records, RECORD),
            np.empty(2**22, np.uint8),
            np.empty(2**20, np.uint8),
        )

    def _array(self, count: int, dtype: Any) -> Rows:
        size = count * np.dtype(dtype).itemsize
        if size <= _IN_MEMORY:
            return np.empty(count, dtype)
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            for _ in range(0, size, 2**20):  # written out, so that a full disk is an error and not a crash
                file.write(bytes(2**20))
            file.flush()
            return np.asarray(np.memmap(file, dtype, "r+", shape=count))


def _warning(outcome: int, packets: int, position: int) -> str | None:
    if outcome in _REFUSALS:
        raise CaptureError(_REFUSALS[outcome])
    if outcome == containers.END:
        return None if packets else "it holds no packets"
    cause = f"{_EARLY_ENDS[outcome]} at byte {position:,}"
    if not packets:
        raise CaptureError(f"holds no whole packet: {cause}")
    return f"{cause}; the {packets:,} packets before that were read"


def _count_packets(state: Any) -> Tally:
    packets, kept, counts = int(state["packets"]), int(state["kept"]), state["left_out"].tolist()
    left_out = {text: counts[-code] for code, text in cursor.LEFT_OUT.items() if counts[-code]}
    return Tally(packets, kept, left_out)
