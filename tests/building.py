"""Test captures, written as scripted exchanges."""

import random
import struct
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from rareflow.capture.model import ACK, EXCLUSIONS, FIN, PSH, SYN, Tally
from rareflow.capture.reader import Reader
from rareflow.capture.source import Source
from rareflow.features.ragged import Ragged

CLIENT, SERVER = 0, 1
ETHERNET, RAW_IP = 1, 101
EPOCH = 1_700_000_000 * 10**9  # 2023-11-14 22:13:20 UTC
MILLISECOND = 10**6


def record(size, kind=23, version=0x0303):
    return struct.pack(">BHH", kind, version, size) + random.Random(size).randbytes(size)


def hello(name="example.test", size=200):
    """A ClientHello record whose body has `size` bytes."""
    host = name.encode()
    extensions = struct.pack(">HHHBH", 0, len(host) + 5, len(host) + 3, 0, len(host)) + host
    padding = size - 51 - len(extensions)
    extensions += struct.pack(">HH", 21, padding) + bytes(padding)
    body = b"\3\3" + bytes(32) + b"\0\0\2\x13\1\1\0" + struct.pack(">H", len(extensions)) + extensions
    return struct.pack(">BHHI", 22, 0x0301, size, 1 << 24 | len(body)) + body


def ip_packet(source, target, protocol, body):
    source, target = ip_address(source), ip_address(target)
    if source.version == 6:
        header = struct.pack(">IHBB", 6 << 28, len(body), protocol, 64)
    else:
        header = struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(body), 1, 0, 64, protocol, 0)
    return header + source.packed + target.packed + body


def datagram(payload, source=("10.0.0.1", 40000), target=("10.0.0.2", 53)):
    header = struct.pack(">HHHH", source[1], target[1], 8 + len(payload), 0)
    return ip_packet(source[0], target[0], 17, header + payload)


class Connection:
    """Collects the IP packets of one TCP connection. Its methods can be chained."""

    def __init__(self, client=("10.0.0.1", 40000), server=("10.0.0.2", 443), first=(1000, 9000)):
        self.ends, self.first, self.sent, self.packets = (client, server), first, [0, 0], []

    def segment(self, side, position, payload=b"", flags=PSH | ACK):
        """`position` counts from the side's first byte, so that the SYN is at -1."""
        (source, source_port), (target, target_port) = self.ends[side], self.ends[1 - side]
        sequence = (self.first[side] + 1 + position) % 2**32
        acknowledged = (self.first[1 - side] + 1 + self.sent[1 - side]) % 2**32 if flags & ACK else 0
        header = struct.pack(">HHIIBBH4x", source_port, target_port, sequence, acknowledged, 0x50, flags, 999)
        self.packets.append(ip_packet(source, target, 6, header + payload))
        self.sent[side] = max(self.sent[side], position + len(payload))
        return self

    def open(self):
        return self.segment(CLIENT, -1, flags=SYN).segment(SERVER, -1, flags=SYN | ACK).ack(CLIENT)

    def ack(self, side):
        return self.segment(side, self.sent[side], flags=ACK)

    def send(self, side, data, size=1400):
        for start in range(0, len(data), size):
            self.segment(side, self.sent[side], data[start : start + size])
        return self

    def finish(self, side):
        return self.segment(side, self.sent[side], flags=FIN | ACK)

    def tls(self, lengths, name="example.test"):
        """A hello, and then a record for each further signed length."""
        self.send(CLIENT, hello(name, lengths[0]))
        for length in lengths[1:]:
            self.send(CLIENT if length > 0 else SERVER, record(abs(length)))
        return self


LENGTHS = [200, -90, -3000, 60, -25]


def conversation(lengths=LENGTHS, name="example.test", **ends):
    return Connection(**ends).open().tls(lengths, name).finish(CLIENT).finish(SERVER).packets


def pcap(frames, link=RAW_IP, order="<", nanoseconds=False, snaplen=262_144, times=None, start=EPOCH):
    """Unless `times` is given, the frames are a millisecond apart."""
    parts = [struct.pack(f"{order}IHH8xII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, snaplen, link)]
    for index, frame in enumerate(map(bytes, frames)):
        seconds, rest = divmod(times[index] if times else start + index * MILLISECOND, 10**9)
        kept, ticks = frame[:snaplen], rest if nanoseconds else rest // 1000
        parts.append(struct.pack(f"{order}IIII", seconds, ticks, len(kept), len(frame)) + kept)
    return b"".join(parts)


class Section:
    """One section of a pcapng file."""

    def __init__(self, order="<", comment=""):
        self.order, self.blocks = order, []
        self.block(0x0A0D0D0A, self._pack("IHHq", 0x1A2B3C4D, 1, 0, -1), {1: comment.encode()})

    def __bytes__(self):
        return b"".join(self.blocks)

    def block(self, kind, body, options=None):
        body = _padded(body)
        for code, value in (options or {}).items():
            body += self._pack("HH", code, len(value)) + _padded(value) if value else b""
        size = self._pack("I", len(body) + 12)
        self.blocks.append(self._pack("I", kind) + size + body + size)
        return self

    def interface(self, link=RAW_IP, resolution=6, offset=0):
        options = {9: bytes([resolution]), 14: self._pack("q", offset)}
        return self.block(1, self._pack("HHI", link, 0, 0), options)

    def packet(self, frame, ticks, interface=0, comment=""):
        header = self._pack("IIIII", interface, *divmod(ticks, 2**32), len(frame), len(frame))
        return self.block(6, header + frame, {1: comment.encode()})

    def packets(self, frames, interface=0, comment=""):
        for index, frame in enumerate(frames):
            self.packet(bytes(frame), EPOCH // 1000 + index * 1000, interface, "" if index else comment)
        return self

    def _pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)


def _padded(data):
    return data + bytes(-len(data) % 4)


class Found(NamedTuple):
    """A session as the reader gave it."""

    row: np.void
    packets: np.ndarray
    records: np.ndarray
    heads: np.ndarray
    text: bytes

    @property
    def lengths(self):
        return self.records["length"].tolist()

    @property
    def excluded(self):
        return EXCLUSIONS.get(self.row["excluded"])


class Result(NamedTuple):
    sessions: list[Found]
    tally: Tally
    warning: str | None

    @property
    def only(self):
        (session,) = self.sessions
        return session


def read(capture, reader=None):
    reading = (reader or Reader()).read(Source(np.frombuffer(bytes(capture), np.uint8), ""))
    sessions = []
    for rows, *arrays in reading.batches:
        counts = (rows["packets"], rows["records"], rows["head_bytes"])
        counts += (rows["name_bytes"] + rows["comment_bytes"].astype(int),)
        columns = (Ragged(array.copy(), count) for array, count in zip(arrays, counts, strict=True))
        for row, *parts, text in zip(rows.copy(), *columns, strict=True):
            sessions.append(Found(row, *parts, text.tobytes()))
    tally = reading.tally
    assert tally.packets == tally.packets_kept + sum(tally.packets_left_out.values())
    assert tally.sessions == len(sessions)
    return Result(sessions, tally, reading.warning)


def write_class(folder, captures, shape, sessions=4, seed=0):
    """A folder of captures. Each session's lengths come from `shape`, a function of a random generator."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(f"{folder.name} {seed}")
    host = f"10.{rng.randrange(256)}.{rng.randrange(256)}"
    for capture in range(captures):
        packets = []
        for port in range(sessions):
            client = (f"{host}.{capture + 1}", 40000 + port)
            packets += conversation(shape(rng), f"{folder.name}.test", client=client)
        start = EPOCH + capture * 3600 * 10**9
        (folder / f"{capture:02}.pcap").write_bytes(pcap(packets, start=start))
    return folder


def downloads(rng):
    return [200, -90, 60, *(-rng.randrange(900, 1400) for _ in range(rng.randrange(3, 7)))]


def uploads(rng):
    return [300, -90, *(rng.randrange(400, 700) for _ in range(rng.randrange(3, 7))), -30]
