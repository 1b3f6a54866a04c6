"""One direction's reassembled bytes. They stay where they were captured: a stream only points at them."""

from typing import NamedTuple

import numpy as np

from rareflow.capture.compiled import compiled, inlined
from rareflow.capture.model import Bytes, Rows
from rareflow.capture.wire import copy

PIECE = np.dtype(
    [
        ("start", "i8"),  # in the stream
        ("offset", "i8"),  # in the capture
        ("size", "i4"),
        ("packet", "i4"),  # the packet that carried it
        ("skipped", "i4"),  # that packet's bytes before the piece
        ("released", "i4"),  # the packet whose arrival made it contiguous
    ]
)


class Stream(NamedTuple):
    data: Bytes
    spill: Bytes
    pieces: Rows


@inlined
def captured_bytes(data: Bytes, spill: Bytes, offset: int, size: int) -> Bytes:
    if offset < len(data):
        return data[offset : offset + size]
    return spill[offset - len(data) : offset - len(data) + size]


@compiled
def stream_size(stream: Stream) -> int:
    return stream.pieces[-1].start + stream.pieces[-1].size if len(stream.pieces) else 0


@compiled
def piece_at(stream: Stream, position: int) -> int:
    low, high = 0, len(stream.pieces) - 1
    while low < high:
        middle = (low + high + 1) // 2
        if stream.pieces[middle].start <= position:
            low = middle
        else:
            high = middle - 1
    return low


@inlined
def piece_bytes(stream: Stream, index: int, position: int) -> Bytes:
    """What a piece holds from a stream position on."""
    piece = stream.pieces[index]
    skip = max(position - piece.start, 0)
    return captured_bytes(stream.data, stream.spill, piece.offset + skip, max(piece.size - skip, 0))


@inlined
def read(stream: Stream, position: int, out: Bytes) -> Bytes:
    """Fill `out` from a position on, as far as the stream goes, and return the filled part."""
    count = 0
    for index in range(piece_at(stream, position), len(stream.pieces)):
        count += copy(piece_bytes(stream, index, position), out[count:])
        if count == len(out):
            break
    return out[:count]


@compiled
def agrees(stream: Stream, position: int, again: Bytes) -> bool:
    """Whether bytes that were sent again equal those that the stream has at that position."""
    count = 0
    for index in range(piece_at(stream, position), len(stream.pieces)):
        known, rest = piece_bytes(stream, index, position), again[count:]
        shared, difference = min(len(known), len(rest)), 0
        for byte in range(shared):
            difference |= known[byte] != rest[byte]
        if difference:
            return False
        count += shared
        if count == len(again):
            break
    return True
