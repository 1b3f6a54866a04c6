"""Frames as pcap or pcapng. A `Container` takes Ethernet frames, and microseconds since 1970."""

import struct
from collections.abc import Callable
from typing import NamedTuple

_ETHERNET, _SNAPLEN = 1, 262_144


class Container(NamedTuple):
    header: bytes
    frame: Callable[[int, bytes, str], bytes]  # from a time, a frame and a comment


def _pcap_frame(time: int, frame: bytes, comment: str) -> bytes:
    return struct.pack("<IIII", *divmod(time, 10**6), len(frame), len(frame)) + frame


def _block(kind: int, body: bytes, comment: str = "") -> bytes:
    body += bytes(-len(body) % 4)
    if text := comment.encode():
        body += struct.pack("<HH", 1, len(text)) + text + bytes(-len(text) % 4 + 4)
    size = struct.pack("<I", len(body) + 12)
    return b"".join((struct.pack("<I", kind), size, body, size))


def _pcapng_frame(time: int, frame: bytes, comment: str) -> bytes:
    return _block(6, struct.pack("<IIIII", 0, *divmod(time, 2**32), len(frame), len(frame)) + frame, comment)


def interfaces_header(links: list[int]) -> bytes:
    """Of a pcapng file with an interface for each link type, which counts nanoseconds."""
    return _SECTION + b"".join(_block(1, struct.pack("<HxxIHHB3x4x", link, 0, 9, 1, 9)) for link in links)


def nanosecond_frame(interface: int, time: int, frame: bytes, wire_bytes: int) -> bytes:
    return _block(
        6, struct.pack("<IIIII", interface, *divmod(time % 2**64, 2**32), len(frame), wire_bytes) + frame
    )


_SECTION = _block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
PCAP = Container(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, _SNAPLEN, _ETHERNET), _pcap_frame)
PCAPNG = Container(_SECTION + _block(1, struct.pack("<HxxI", _ETHERNET, _SNAPLEN)), _pcapng_frame)
