"""pcap and pcapng: one frame at a time (draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng)."""

from typing import Any

import numpy as np

from rareflow.capture import limits
from rareflow.capture.compiled import Row, compiled
from rareflow.capture.model import Bytes, Rows
from rareflow.capture.wire import be16, be32, le16, le32, u8

CONTAINER = np.dtype(
    [
        (name, "i8")
        for name in (
            *("position", "big_endian", "interfaces", "comment_offset", "comment_bytes"),
            *("link", "tick", "header_bytes"),  # pcap only
        )
    ]
)
INTERFACE = np.dtype([(name, "i8") for name in ("link", "snaplen", "resolution", "offset")])

FRAME, END, CUT_OFF, DAMAGED, BLOCK_TOO_LARGE, TOO_MANY_INTERFACES, OTHER_BLOCK = range(7)

_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _ENHANCED_PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_COMMENT, _TSRESOL, _TSOFFSET = 1, 9, 14
_BYTE_ORDER = 0x1A2B3C4D
_NANOSECOND_PCAP, _KUZNETZOV_PCAP = 0xA1B23C4D, 0xA1B2CD34
_SECOND = 10**9


@compiled
def next_frame(data: Bytes, file: Row, interfaces: Rows, at: Row) -> int:
    """Point the cursor at the next frame, or say why there is none. `data` starts with a known magic."""
    if le32(data, 0) != _SECTION:
        return _pcap_frame(data, file, at)
    outcome = OTHER_BLOCK
    while outcome == OTHER_BLOCK:
        outcome = _pcapng_block(data, file, interfaces, at)
    return outcome


@compiled
def _u16(data: Bytes, file: Row, position: int) -> Any:
    return be16(data, position) if file.big_endian else le16(data, position)


@compiled
def _u32(data: Bytes, file: Row, position: int) -> Any:
    return be32(data, position) if file.big_endian else le32(data, position)


@compiled
def _point(at: Row, link: int, offset: int, captured: int, original: int) -> None:
    at.link = link
    at.frame_offset = at.position = offset
    at.frame_bytes = captured
    at.end = offset + captured
    at.wire_end = offset + max(captured, min(original, limits.BLOCK_BYTES))


@compiled
def _pcap_frame(data: Bytes, file: Row, at: Row) -> int:
    if file.position == 0:
        if len(data) < 24:
            return CUT_OFF
        file.big_endian = u8(data, 0) == 0xA1
        magic = _u32(data, file, 0)
        file.tick = 1 if magic == _NANOSECOND_PCAP else 1000
        file.header_bytes = 24 if magic == _KUZNETZOV_PCAP else 16
        file.link = _u32(data, file, 20) & 0xFFFF  # the upper half describes the frame check sequence
        file.position = 24
    header, start = file.position, file.position + file.header_bytes
    if start > len(data):
        return END if header == len(data) else CUT_OFF
    captured = _u32(data, file, header + 8)
    if captured > limits.BLOCK_BYTES:
        return BLOCK_TOO_LARGE
    if start + captured > len(data):
        return CUT_OFF
    at.time = _u32(data, file, header) * _SECOND + _u32(data, file, header + 4) * file.tick
    _point(at, file.link, start, captured, _u32(data, file, header + 12))
    file.position = start + captured
    return FRAME


@compiled
def _pcapng_block(data: Bytes, file: Row, interfaces: Rows, at: Row) -> int:
    start = file.position
    if start + 12 > len(data):
        return END if start == len(data) else CUT_OFF
    kind = _u32(data, file, start)
    if kind == _SECTION:
        file.big_endian = be32(data, start + 8) == _BYTE_ORDER
        if _u32(data, file, start + 8) != _BYTE_ORDER:
            return DAMAGED
    size = _u32(data, file, start + 4)
    if size > limits.BLOCK_BYTES:
        return BLOCK_TOO_LARGE
    if start + size > len(data):
        return CUT_OFF
    body, end = start + 8, start + size - 4
    if size < 12 or _u32(data, file, end) != size:
        return DAMAGED

    outcome = OTHER_BLOCK
    if kind in (_ENHANCED_PACKET, _OLD_PACKET):
        outcome = _packet(data, file, interfaces, at, kind, body, end)
    elif kind == _SIMPLE_PACKET:
        outcome = _simple_packet(data, file, interfaces, at, body, end)
    elif kind == _INTERFACE:
        outcome = _interface(data, file, interfaces, body, end)
    elif kind == _SECTION:
        file.interfaces = 0
        file.comment_offset, file.comment_bytes = _option(data, file, body + 16, end, _COMMENT)
    if outcome in (FRAME, OTHER_BLOCK):
        file.position = start + size
    return outcome


@compiled
def _option(data: Bytes, file: Row, position: int, end: int, wanted: int) -> tuple[int, int]:
    """Where an option's value starts, and its size: zero if it is absent."""
    while position + 4 <= end:
        code, size = _u16(data, file, position), _u16(data, file, position + 2)
        if code == 0 or position + 4 + size > end:
            break
        if code == wanted:
            return position + 4, size
        position += 4 + (size + 3 & ~3)
    return 0, 0


@compiled
def _interface(data: Bytes, file: Row, interfaces: Rows, body: int, end: int) -> int:
    if body + 8 > end:
        return DAMAGED
    if file.interfaces == len(interfaces):
        return TOO_MANY_INTERFACES
    interface = interfaces[file.interfaces]
    file.interfaces += 1
    interface.link = _u16(data, file, body)
    interface.snaplen = _u32(data, file, body + 4) or limits.BLOCK_BYTES
    value, size = _option(data, file, body + 8, end, _TSRESOL)
    interface.resolution = u8(data, value) if size else 6
    value, size = _option(data, file, body + 8, end, _TSOFFSET)
    interface.offset = 0
    if size == 8:
        high, low = (value, value + 4) if file.big_endian else (value + 4, value)
        interface.offset = (_u32(data, file, high) << 32 | _u32(data, file, low)) * _SECOND
    return OTHER_BLOCK


@compiled
def _nanoseconds(ticks: int, resolution: int) -> Any:
    if resolution & 0x80:
        bits = min(resolution & 0x7F, 62)
        seconds = np.int64(np.uint64(ticks) >> np.uint64(bits))
        return seconds * _SECOND + np.int64((ticks & (1 << bits) - 1) / (1 << bits) * _SECOND)
    for _ in range(resolution, 9):
        ticks *= 10
    for _ in range(9, resolution):
        ticks //= 10
    return ticks


@compiled
def _packet(data: Bytes, file: Row, interfaces: Rows, at: Row, kind: int, body: int, end: int) -> int:
    if body + 20 > end:
        return DAMAGED
    number = _u32(data, file, body) if kind == _ENHANCED_PACKET else _u16(data, file, body)
    captured = _u32(data, file, body + 12)
    if number >= file.interfaces or body + 20 + captured > end:
        return DAMAGED
    interface = interfaces[number]
    ticks = _u32(data, file, body + 4) << 32 | _u32(data, file, body + 8)
    at.time = _nanoseconds(ticks, interface.resolution) + interface.offset
    _point(at, interface.link, body + 20, captured, _u32(data, file, body + 16))
    options = body + 20 + (captured + 3 & ~3)
    at.comment_offset, at.comment_bytes = _option(data, file, options, end, _COMMENT)
    return FRAME


@compiled
def _simple_packet(data: Bytes, file: Row, interfaces: Rows, at: Row, body: int, end: int) -> int:
    """A simple packet has no time of its own, and keeps that of the packet before."""
    if body + 4 > end or file.interfaces == 0:
        return DAMAGED
    original = _u32(data, file, body)
    _point(at, interfaces[0].link, body + 4, min(original, interfaces[0].snaplen, end - body - 4), original)
    at.comment_bytes = 0
    return FRAME
