"""What reading a capture yields. Projects store these rows as they are: a change needs a migration."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from ipaddress import IPv6Address
from socket import inet_ntoa
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Rows = NDArray[Any]

TCP, UDP = 6, 17
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
CHANGE_CIPHER_SPEC, ALERT, HANDSHAKE, APPLICATION_DATA, HEARTBEAT = range(20, 25)
RECORD_TYPES = dict(
    enumerate(("change cipher spec", "alert", "handshake", "application data", "heartbeat"), 20)
)
MAX_RECORD = 18_432  # 2**14 + 2048, the bound of RFC 5246 6.2.3
HEAD_PACKETS = HEAD_BYTES = 256

SESSION = np.dtype(
    [
        ("client_high", "<u8"),  # halves of an IPv6 address; IPv4 is mapped into ::ffff:0:0/96
        ("client_low", "<u8"),
        ("server_high", "<u8"),
        ("server_low", "<u8"),
        ("start", "<i8"),  # nanoseconds since 1970, as all times are
        ("end", "<i8"),
        ("bytes", "<i8"),
        ("packets", "<i4"),
        ("records", "<i4"),
        ("head_bytes", "<i4"),
        ("first_sequence", "<u4"),
        ("client_port", "<u2"),
        ("server_port", "<u2"),
        ("vlan", "<u2"),
        ("name_bytes", "<u2"),
        ("comment_bytes", "<u2"),
        ("protocol", "u1"),
        ("excluded", "u1"),
    ]
)
PACKET = np.dtype(
    [
        ("time", "<i8"),
        ("frame_offset", "<i8"),  # into the capture, after any gzip is undone
        ("frame_bytes", "<i4"),
        ("length", "<i4"),  # of the innermost IP packet
        ("payload", "<i4"),
        ("window", "<u2"),
        ("link", "<u2"),
        ("head_bytes", "<u2"),
        ("flags", "u1"),
        ("direction", "i1"),  # client +1, server -1
        ("redundant", "?"),  # a retransmission, duplicate ACK or reset
    ]
)
RECORD = np.dtype([("time", "<i8"), ("packet", "<i4"), ("length", "<i2"), ("type", "u1")])


class Batch(NamedTuple):
    """Whole sessions. Each one's share of the other arrays follows from the counts in its row."""

    sessions: Rows
    packets: Rows
    records: Rows
    heads: Bytes  # the blanked first bytes of each packet's payload
    text: Bytes  # each session's server name, then its pcapng comment


class Exclusion(IntEnum):
    """Why a session has no record sequence."""

    NONE = 0
    NOT_TCP = 1
    QUIC = 2
    MID_STREAM = 3
    NO_DATA = 4
    NOT_TLS = 5
    SSL2 = 6
    ONE_SIDED = 7
    SNAPLEN = 8
    GAP = 9
    CONFLICT = 10
    BAD_HEADER = 11
    NO_RECORD = 12


EXCLUSIONS: dict[int, str] = {
    Exclusion.NOT_TCP: "UDP, not TLS over TCP",
    Exclusion.QUIC: "QUIC, not TLS over TCP",
    Exclusion.MID_STREAM: "starts mid-stream",
    Exclusion.NO_DATA: "no data was sent",
    Exclusion.NOT_TLS: "not TLS",
    Exclusion.SSL2: "SSLv2 framing, not TLS",
    Exclusion.ONE_SIDED: "only one direction was captured",
    Exclusion.SNAPLEN: "packets cut short by the snaplen",
    Exclusion.GAP: "gap in the TCP stream",
    Exclusion.CONFLICT: "conflicting TCP overlap",
    Exclusion.BAD_HEADER: "bad TLS record header",
    Exclusion.NO_RECORD: "no complete TLS record",
}


@dataclass
class Tally:
    """Where every packet and session of some captures went."""

    packets: int = 0
    packets_kept: int = 0
    packets_left_out: dict[str, int] = field(default_factory=dict)
    sessions: int = 0
    sessions_without_records: dict[str, int] = field(default_factory=dict)

    @property
    def tls_sessions(self) -> int:
        return self.sessions - sum(self.sessions_without_records.values())

    def add(self, other: Tally) -> None:
        self.packets += other.packets
        self.packets_kept += other.packets_kept
        self.sessions += other.sessions
        for ours, theirs in (
            (self.packets_left_out, other.packets_left_out),
            (self.sessions_without_records, other.sessions_without_records),
        ):
            for reason, count in theirs.items():
                ours[reason] = ours.get(reason, 0) + count


@dataclass
class Reading:
    """A capture after the first pass. Its tally counts sessions as `batches` yields them."""

    batches: Iterator[Batch]
    tally: Tally
    warning: str | None


def address_text(high: int, low: int) -> str:
    high, low = int(high), int(low)
    if (high, low >> 32) == (0, 0xFFFF):
        return inet_ntoa(low.to_bytes(8)[4:])
    return str(IPv6Address(high << 64 | low))
