"""Which flow a packet belongs to: one TCP connection, or one UDP exchange, in one network."""

from typing import NamedTuple

import numpy as np

from rareflow.capture import limits
from rareflow.capture.compiled import Row, compiled
from rareflow.capture.model import ACK, FIN, RST, SYN, TCP, Rows
from rareflow.capture.wire import ahead, mix

FLOW = np.dtype(
    [
        ("high", "i8", 2),  # by side: the two ends in sorted order, since roles come later
        ("low", "i8", 2),
        ("network", "i8"),
        ("time", "i8"),
        ("last_segment", "i8"),
        ("comment_offset", "i8"),
        ("segments", "i4"),
        ("chain", "i4"),  # the next flow in the hash bucket
        ("owner", "i4"),  # itself, unless this row only stands for a flow's way back through another network
        ("origin", "i4", 2),  # the first sequence number known of each side
        ("port", "u2", 2),
        ("vlan", "u2"),
        ("comment_bytes", "u2"),
        ("known", "u1", 2),
        ("protocol", "u1"),
        ("senders", "u1"),  # a bit for each side, as in `closed`
        ("closed", "u1"),
    ],
    align=True,
)
NONE = -1
_UNKNOWN, _GUESSED, _FROM_SYN = range(3)
_TIMEOUT = 120 * 10**9
_REORDERING = 65_536  # how far data may run ahead of a late handshake packet


class FlowTable(NamedTuple):
    used: Rows
    flows: Rows
    buckets: Rows
    openings: Rows  # recent flows by endpoints, and by a SYN's sequence number, whatever their network

    @classmethod
    def for_capture(cls, size: int) -> FlowTable:
        """Sized for the worst case: pages that no flow reaches are never mapped."""
        buckets = 1 << min((size // 256).bit_length() + 1, 23)
        return cls(
            np.zeros(1, np.int64),
            np.empty(min(size // 28 + 1, limits.SESSIONS_PER_CAPTURE), FLOW),
            np.full(buckets, NONE, np.int32),
            np.full(min(buckets, 2**16), NONE, np.int32),
        )


@compiled
def sender_side(at: Row) -> int:
    source = (at.source_high, at.source_low, at.source_port)
    return 0 if source <= (at.target_high, at.target_low, at.target_port) else 1


@compiled
def find_flow(table: FlowTable, at: Row, side: int) -> int:
    """The flow of the packet under the cursor, new if need be, or `NONE` when the table is full."""
    flows = table.flows
    endpoints = mix(mix(mix(1, at.source_high), at.source_low), at.source_port)
    endpoints += mix(mix(mix(1, at.target_high), at.target_low), at.target_port)
    bucket = mix(endpoints, at.network) & len(table.buckets) - 1
    previous, entry = NONE, table.buckets[bucket]
    while entry != NONE and not (flows[entry].network == at.network and _joins(flows[entry], at, side)):
        previous, entry = entry, flows[entry].chain

    if entry != NONE and _starts_anew(flows[flows[entry].owner], at, side):
        if previous == NONE:
            table.buckets[bucket] = flows[entry].chain
        else:
            flows[previous].chain = flows[entry].chain
        entry = NONE
    if entry == NONE:
        if table.used[0] == len(flows):
            return NONE
        entry = _add(table, at, side, bucket)
        if at.flags & (SYN | ACK) != SYN:  # an answer may come under another tag or tunnel key
            slot = mix(endpoints, at.acknowledged if at.flags & SYN else 0) & len(table.openings) - 1
            opener = table.openings[slot]
            if opener != NONE and _awaits(flows[opener], at, side):
                flows[entry].owner = opener
            else:
                table.openings[slot] = entry

    owner: int = flows[entry].owner
    if at.flags & (SYN | ACK) == SYN:
        table.openings[mix(endpoints, at.sequence + 1 & 0xFFFFFFFF) & len(table.openings) - 1] = owner
    _observe(flows[owner], at, side)
    return owner


@compiled
def _joins(flow: Row, at: Row, side: int) -> bool:
    source = (at.source_high, at.source_low, at.source_port)
    target = (at.target_high, at.target_low, at.target_port)
    return bool(
        flow.protocol == at.ip_protocol
        and (flow.high[side], flow.low[side], flow.port[side]) == source
        and (flow.high[1 - side], flow.low[1 - side], flow.port[1 - side]) == target
    )


@compiled
def _awaits(flow: Row, at: Row, side: int) -> bool:
    return bool(
        _joins(flow, at, side)
        and flow.senders == 1 << 1 - side
        and abs(at.time - flow.time) <= _TIMEOUT
        and (not at.flags & SYN or ahead(at.acknowledged, flow.origin[1 - side]) == 0)
    )


@compiled
def _starts_anew(flow: Row, at: Row, side: int) -> bool:
    """Whether the packet reuses the flow's ports for another conversation."""
    if flow.protocol != TCP:
        return bool(abs(at.time - flow.time) > _TIMEOUT)
    if not at.flags & SYN:
        return False
    if at.flags & ACK:
        other = 1 - side
        return bool(flow.known[other] and abs(ahead(at.acknowledged, flow.origin[other])) > _REORDERING)
    distance = ahead(flow.origin[side], at.sequence + 1)
    if flow.known[side] == _FROM_SYN:
        # The same SYN again is a retransmission, unless it comes after the connection was closed.
        return bool(distance != 0 or (flow.closed == 3 and at.time > flow.time))
    return bool(flow.known[side] == _GUESSED and not 0 <= distance <= _REORDERING)


@compiled
def _add(table: FlowTable, at: Row, side: int, bucket: int) -> int:
    entry: int = table.used[0]
    table.used[0] += 1
    flow, other = table.flows[entry], 1 - side
    flow.high[side], flow.low[side], flow.port[side] = at.source_high, at.source_low, at.source_port
    flow.high[other], flow.low[other], flow.port[other] = at.target_high, at.target_low, at.target_port
    flow.protocol, flow.network, flow.vlan = at.ip_protocol, at.network, at.vlan
    flow.owner, flow.last_segment = entry, NONE
    flow.segments = flow.senders = flow.closed = flow.comment_offset = flow.comment_bytes = 0
    flow.known[0] = flow.known[1] = _UNKNOWN
    flow.origin[0] = flow.origin[1] = 0
    flow.chain, table.buckets[bucket] = table.buckets[bucket], entry
    return entry


@compiled
def _observe(flow: Row, at: Row, side: int) -> None:
    flow.time = at.time
    flow.senders |= 1 << side
    if at.flags & SYN:
        flow.known[side], flow.origin[side] = _FROM_SYN, at.sequence + 1
    elif flow.known[side] == _UNKNOWN and not at.flags & RST:
        flow.known[side], flow.origin[side] = _GUESSED, at.sequence
    if at.flags & ACK and flow.known[1 - side] == _UNKNOWN:
        flow.known[1 - side], flow.origin[1 - side] = _GUESSED, at.acknowledged
    if at.flags & FIN:
        flow.closed |= 1 << side
