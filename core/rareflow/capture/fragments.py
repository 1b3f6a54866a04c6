"""IP fragment reassembly. Whole datagrams are in no file, so they go to a buffer of their own, the spill."""

from typing import NamedTuple

import numpy as np

from rareflow.capture import limits
from rareflow.capture.compiled import Row, compiled
from rareflow.capture.cursor import MALFORMED, PROTOCOL, UNFINISHED
from rareflow.capture.model import Bytes, Rows
from rareflow.capture.wire import copy, mix

DATAGRAM_BYTES = 65_536
_TIMEOUT = 60 * 10**9  # RFC 8200 4.5
_DATAGRAM = np.dtype(
    [
        (name, "i8")
        for name in ("key", "time", "frames", "length", "blocks", "intact", "header_bytes", "protocol")
    ]
)
_USAGE = np.dtype([("datagrams", "i8"), ("spill", "i8")])


class Fragments(NamedTuple):
    usage: Rows
    datagrams: Rows  # free where `frames` is zero
    bodies: Bytes
    filled: Bytes  # one flag for each 8-byte block of a body
    spill: Bytes

    @classmethod
    def allocate(cls) -> Fragments:
        return cls(
            np.zeros(1, _USAGE),
            np.zeros(limits.OPEN_DATAGRAMS, _DATAGRAM),
            np.empty((limits.OPEN_DATAGRAMS, DATAGRAM_BYTES), np.uint8),
            np.empty((limits.OPEN_DATAGRAMS, DATAGRAM_BYTES // 8), np.uint8),
            np.empty(128 * DATAGRAM_BYTES, np.uint8),
        )


@compiled
def add_fragment(data: Bytes, at: Row, fragments: Fragments) -> int:
    """Take in a fragment. If it completes its datagram, the cursor moves to that, in the spill."""
    start, end = at.fragment_offset, at.fragment_offset + at.wire_end - at.position
    if end >= DATAGRAM_BYTES or (at.more_fragments and end % 8):
        return MALFORMED
    slot = _slot(at, fragments)
    datagram, body, filled = fragments.datagrams[slot], fragments.bodies[slot], fragments.filled[slot]
    datagram.frames += at.frames
    at.frames = 0
    copied = copy(data[at.position : at.end], body[start:end])
    if start + copied < end:
        datagram.intact = min(datagram.intact, start + copied)
    for block in range(start // 8, (end + 7) // 8):
        filled[block] = 1
    while datagram.blocks < len(filled) and filled[datagram.blocks]:
        datagram.blocks += 1
    if start == 0:
        datagram.header_bytes, datagram.protocol = at.position - at.ip_start, at.ip_protocol
    if not at.more_fragments:
        datagram.length = end
    usage = fragments.usage[0]
    if datagram.blocks * 8 < datagram.length or usage.spill + datagram.length > len(fragments.spill):
        return UNFINISHED

    at.frames, datagram.frames = datagram.frames, 0
    at.position = usage.spill
    at.ip_start = at.position - datagram.header_bytes
    at.wire_end = at.position + datagram.length
    usage.spill += copy(body[: min(datagram.length, datagram.intact)], fragments.spill[at.position :])
    at.end = usage.spill
    protocol: int = datagram.protocol
    return PROTOCOL + protocol


@compiled
def _slot(at: Row, fragments: Fragments) -> int:
    """The slot of this fragment's datagram. A new one takes a free slot, or else the oldest."""
    key = mix(mix(mix(at.network, at.fragment_id), at.source_high), at.source_low)
    key = mix(mix(key, at.target_high), at.target_low)
    usage, datagrams = fragments.usage[0], fragments.datagrams
    free, oldest = -1, 0
    for slot in range(usage.datagrams):
        datagram = datagrams[slot]
        if datagram.frames == 0 or abs(at.time - datagram.time) > _TIMEOUT:
            free = slot
        elif datagram.key == key:
            return slot
        elif datagram.time < datagrams[oldest].time:
            oldest = slot
    if free < 0 and usage.datagrams < len(datagrams):
        free = usage.datagrams
        usage.datagrams += 1
    slot = free if free >= 0 else oldest
    datagram = datagrams[slot]
    datagram.key, datagram.time, datagram.frames, datagram.blocks = key, at.time, 0, 0
    datagram.length = datagram.intact = DATAGRAM_BYTES + 1
    fragments.filled[slot] = 0
    return slot
