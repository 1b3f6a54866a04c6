"""Changing the packets of one session, so that lengths, sequence numbers and checksums stay valid."""

import struct
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from rareflow.capture.forging import checksum
from rareflow.capture.model import ACK, FIN, PSH, SYN, TCP

MAX_IP_BYTES = 65_535
_END_OF_OPTIONS, _NO_OPTION, _SACK = 0, 1, 5


@dataclass
class Packet:
    link: bytes
    ip: bytearray
    transport: bytearray
    payload: bytes

    @property
    def is_tcp(self) -> bool:
        return self.ip[9 if self.ip[0] >> 4 == 4 else 6] == TCP

    def with_payload(self, payload: bytes) -> Packet:
        return Packet(self.link, self.ip.copy(), self.transport.copy(), payload)

    def frame(self) -> bytes:
        ip, transport, size = self.ip, self.transport, len(self.transport) + len(self.payload)
        if ip[0] >> 4 == 4:
            ip[2:4], ip[10:12] = (len(ip) + size).to_bytes(2), b"\0\0"
            ip[10:12], protocol, ends = checksum(bytes(ip)), ip[9], ip[12:20]
        else:
            ip[4:6], protocol, ends = size.to_bytes(2), ip[6], ip[8:40]
        place = slice(16, 18) if protocol == TCP else slice(6, 8)
        if protocol != TCP:
            transport[4:6] = size.to_bytes(2)
        transport[place] = b"\0\0"
        check = checksum(bytes(ends + transport + self.payload), protocol + size)
        transport[place] = b"\xff\xff" if protocol != TCP and check == b"\0\0" else check
        return b"".join((self.link, ip, transport, self.payload))


@dataclass
class _Stream:
    """What has been inserted into one direction. Places are sequence numbers, unwrapped."""

    next: int | None = None
    places: list[int] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    totals: list[int] = field(default_factory=lambda: [0])

    def unwrapped(self, number: int) -> int:
        near = number if self.next is None else self.next
        return near + (number - near + 2**31) % 2**32 - 2**31

    def shifted(self, number: int) -> int:
        return (number + self.totals[bisect_right(self.places, self.unwrapped(number))]) % 2**32

    def insert(self, place: int, text: bytes) -> None:
        self.places.append(place)
        self.texts.append(text)
        self.totals.append(self.totals[-1] + len(text))

    def spliced(self, start: int, payload: bytes) -> bytes:
        """A retransmission, with what was inserted within it."""
        inside = range(bisect_right(self.places, start), bisect_left(self.places, start + len(payload)))
        for index in reversed(inside):
            cut = self.places[index] - start
            payload = payload[:cut] + self.texts[index] + payload[cut:]
        return payload


class SessionEditor:
    """Takes a session's packets in order. `ports` are new ones for the client and the server."""

    def __init__(self, ports: tuple[int, int] | None = None) -> None:
        self._streams, self._ports = (_Stream(), _Stream()), ports

    def edit(self, packet: Packet, from_client: bool, dummy: bytes | None, padding: bytes) -> list[Packet]:
        """The packet, after a dummy if it gets one. Only what continues its stream takes either."""
        if self._ports:
            packet.transport[:4] = struct.pack(">HH", *self._ports[:: 1 if from_client else -1])
        if not packet.is_tcp:
            before = [] if dummy is None else [packet.with_payload(dummy)]
            return [*before, packet.with_payload(packet.payload + padding)]
        own, peer = self._streams[:: 1 if from_client else -1]
        _acknowledge(packet.transport, peer)
        number, flags = int.from_bytes(packet.transport[4:8]), packet.transport[13]
        start, before = own.unwrapped(number), []
        end = start + len(packet.payload)
        in_order = own.next in (None, start)
        if in_order and dummy is not None:
            before.append(extra := packet.with_payload(dummy))
            extra.transport[4:8], extra.transport[13] = (
                own.shifted(number).to_bytes(4),
                ACK | PSH * bool(dummy),
            )
            own.insert(start, dummy)
        packet.transport[4:8] = own.shifted(number).to_bytes(4)
        payload = own.spliced(start + bool(flags & SYN), packet.payload)
        if in_order and padding:
            payload += padding
            own.insert(end, padding)
        own.next = max(end + bool(flags & (SYN | FIN)), start if own.next is None else own.next)
        return [*before, packet.with_payload(payload)]


def _acknowledge(header: bytearray, peer: _Stream) -> None:
    """Shift the numbers that refer to the peer's stream: the acknowledgement, and selective ones."""
    places, at = [8] * bool(header[13] & ACK), 20
    while at + 1 < len(header) and header[at] != _END_OF_OPTIONS:
        size = 1 if header[at] == _NO_OPTION else max(header[at + 1], 2)
        if header[at] == _SACK:
            places += range(at + 2, min(at + size, len(header)) - 3, 4)
        at += size
    for place in places:
        header[place : place + 4] = peer.shifted(int.from_bytes(header[place : place + 4])).to_bytes(4)
