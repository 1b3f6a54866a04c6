"""TLS record framing: lines 17 to 30 of the TCDM paper's Algorithm 1, one direction at a time."""

from typing import NamedTuple

from rareflow.capture.compiled import compiled
from rareflow.capture.model import (
    CHANGE_CIPHER_SPEC,
    HANDSHAKE,
    HEARTBEAT,
    MAX_RECORD,
    Bytes,
    Exclusion,
    Rows,
)
from rareflow.capture.stream import Stream, piece_at, piece_bytes, read, stream_size
from rareflow.capture.wire import copy, peek, peek16

NO_HEAD = -1


class Heads(NamedTuple):
    """The first bytes of each packet's payload."""

    data: Bytes
    offsets: Rows  # into `data`, by packet
    longest: int


@compiled
def starts_record(data: Bytes) -> bool:
    kind, version, length = peek(data, 0), peek16(data, 1), peek16(data, 3)
    return bool(
        CHANGE_CIPHER_SPEC <= kind <= HEARTBEAT and 0x0300 <= version <= 0x0304 and length <= MAX_RECORD
    )


@compiled
def read_records(
    stream: Stream, position: int, sign: int, out: Rows, header: Bytes, heads: Heads
) -> tuple[int, Exclusion]:
    """List the complete records from `position` on. The count may exceed what `out` had room for.

    Payload heads start out blank. Only bytes that this walk proves to be a record header, or a body that
    holds no names, certificates or clear text, are copied into them.
    """
    count, size = 0, stream_size(stream)
    while position + 5 <= size:
        read(stream, position, header[:5])
        if not starts_record(header):
            return count, Exclusion.BAD_HEADER
        kind, length = peek(header, 0), peek16(header, 3)
        end = position + 5 + length
        _reveal(stream, position, position + 5 if kind in (HANDSHAKE, HEARTBEAT) else end, heads)
        if length and end <= size:
            if count < len(out):
                record = out[count]
                record.length, record.type = sign * length, kind
                record.packet = stream.pieces[piece_at(stream, end - 1)].released
            count += 1
        position = end
    return count, Exclusion.NONE


@compiled
def _reveal(stream: Stream, start: int, end: int, heads: Heads) -> None:
    for index in range(piece_at(stream, start), len(stream.pieces)):
        piece = stream.pieces[index]
        if piece.start >= end:
            break
        position, head = max(start, piece.start), heads.offsets[piece.packet]
        if head != NO_HEAD:
            column = piece.skipped + position - piece.start
            visible = piece_bytes(stream, index, position)[: end - position]
            copy(visible, heads.data[head + column : head + heads.longest])


@compiled
def merge_by_completion(first: Rows, second: Rows, packets: Rows, out: Rows) -> None:
    """Interleave the two directions' records in the order in which they became complete."""
    taken = 0
    for index in range(len(first) + len(second)):
        other = index - taken
        if other == len(second) or (taken < len(first) and first[taken].packet < second[other].packet):
            out[index] = first[taken]
            taken += 1
        else:
            out[index] = second[other]
        out[index].time = packets[out[index].packet].time
