"""The first pass: decode every frame, and file each TCP or UDP packet as a segment of its flow."""

import numpy as np

from rareflow.capture import containers, cursor, ip, limits, links
from rareflow.capture.compiled import Row, compiled, kernel
from rareflow.capture.cursor import DECODED, FRAGMENT, LINK, PROTOCOL, SUBFRAME
from rareflow.capture.flows import NONE, FlowTable, find_flow, sender_side
from rareflow.capture.fragments import DATAGRAM_BYTES, Fragments, add_fragment
from rareflow.capture.model import TCP, UDP, Bytes, Rows
from rareflow.capture.tunnels import gre
from rareflow.capture.wifi import subframe

SEGMENT = np.dtype(
    [
        ("time", "i8"),
        ("previous", "i8"),  # the flow's segment before this one
        ("frame_offset", "i8"),
        ("payload_offset", "i8"),  # offsets past the end of the capture continue in the spill
        ("frame_bytes", "i4"),
        ("length", "i4"),
        ("payload", "i4"),
        ("captured", "i4"),
        ("sequence", "i4"),
        ("acknowledged", "i4"),
        ("window", "u2"),
        ("link", "u2"),
        ("flags", "u1"),
        ("side", "u1"),
    ],
    align=True,
)
SCAN = np.dtype(
    [
        ("file", containers.CONTAINER),
        ("at", cursor.CURSOR),
        *((name, "i8") for name in ("packets", "kept", "segments", "spilled", "largest_flow")),
        ("left_out", "i8", len(cursor.LEFT_OUT) + 1),  # indexed by the negated reason
    ]
)
PAUSED, TOO_MANY_SESSIONS, SESSION_TOO_LONG = range(10, 13)

_MAX_SUBFRAMES = 4096
_PAUSE_BYTES = 64 * 2**20
_VLAN_TYPES = (cursor.VLAN, 0x88A8, 0x9100, 0x9200, 0x9300)
_IP_IN_IP, _IPV6_IN_IP, _GRE, _MPLS_IN_IP, _ETHERNET_IN_IP = 4, 41, 47, 137, 143


@kernel
def scan(
    data: Bytes, states: Rows, interfaces: Rows, fragments: Fragments, table: FlowTable, out: Rows
) -> tuple[int, int]:
    """Go on until the file ends or a buffer fills. Returns which, and how many segments are in `out`."""
    state = states[0]
    at, first, pause = state.at, state.segments, state.file.position + _PAUSE_BYTES
    spill_room = len(fragments.spill) - (limits.TUNNEL_DEPTH + 1) * DATAGRAM_BYTES
    outcome = containers.FRAME
    while outcome == containers.FRAME:
        count = state.segments - first
        if (
            count + _MAX_SUBFRAMES > len(out)
            or fragments.usage[0].spill > spill_room
            or state.file.position > pause
        ):
            return PAUSED, count
        outcome = containers.next_frame(data, state.file, interfaces, at)
        if outcome == containers.FRAME:
            outcome = _take_frame(data, state, fragments, table, out[count:])
    return outcome, state.segments - first


@compiled
def _take_frame(data: Bytes, state: Row, fragments: Fragments, table: FlowTable, out: Rows) -> int:
    """A frame holds one packet, unless it is an 802.11 aggregate."""
    at, first = state.at, state.segments
    at.depth = at.network = at.vlan = at.next_subframe = 0
    layer, spilled = LINK + at.link, False
    aggregate = (spilled, at.end, at.depth, at.network)
    for _ in range(_MAX_SUBFRAMES):
        state.packets += 1
        at.frames = 1
        while layer >= 0 and layer != DECODED:
            buffer = fragments.spill if spilled else data
            if layer == FRAGMENT:
                state.left_out[-cursor.UNFINISHED] += at.frames  # until the datagram hands them back
                layer, spilled = add_fragment(buffer, at, fragments), True
                state.left_out[-cursor.UNFINISHED] -= at.frames
            elif layer == SUBFRAME:
                aggregate = (spilled, at.end, at.depth, at.network)
                layer = subframe(buffer, at)
            else:
                layer = peel(buffer, at, layer)
        if layer == DECODED:
            base = len(data) + state.spilled if spilled else 0
            outcome = _file_segment(state, table, out[state.segments - first], base)
            if outcome != containers.FRAME:
                return outcome
        else:
            state.left_out[-layer] += at.frames
        if not at.next_subframe:
            break
        layer, at.position, at.next_subframe = SUBFRAME, at.next_subframe, 0
        spilled, at.end, at.depth, at.network = aggregate
    return containers.FRAME


@compiled
def peel(data: Bytes, at: Row, layer: int) -> int:
    if at.depth > limits.TUNNEL_DEPTH + 1:
        return cursor.TOO_DEEP
    if layer == cursor.LLC:
        return links.llc(data, at)
    if layer >= LINK:
        return links.link_layer(data, at, layer - LINK)
    if layer >= PROTOCOL:
        return _ip_payload(data, at, layer - PROTOCOL)
    if layer == cursor.IPV4:
        return ip.ipv4(data, at)
    if layer == cursor.IPV6:
        return ip.ipv6(data, at)
    if layer in _VLAN_TYPES:
        return links.vlan(data, at)
    if layer in (cursor.MPLS, cursor.MPLS + 1):
        return links.mpls(data, at)
    if layer == cursor.PPPOE:
        return links.pppoe(data, at)
    if layer == cursor.BRIDGED:
        return cursor.ETHERNET
    return cursor.PPP if layer == cursor.PPP_FRAME else cursor.NOT_IP


@compiled
def _ip_payload(data: Bytes, at: Row, protocol: int) -> int:
    if protocol == TCP:
        return ip.tcp(data, at)
    if protocol == UDP:
        return ip.udp(data, at)
    if protocol in ip.EXTENSIONS:
        return ip.extension(data, at, protocol)
    if protocol == _GRE:
        return gre(data, at)
    if protocol in (_IP_IN_IP, _IPV6_IN_IP):
        return cursor.RAW_IP
    if protocol == _MPLS_IN_IP:
        return cursor.MPLS
    return cursor.ETHERNET if protocol == _ETHERNET_IN_IP else cursor.NOT_TCP_OR_UDP


@compiled
def _file_segment(state: Row, table: FlowTable, segment: Row, base: int) -> int:
    at = state.at
    side = sender_side(at)
    number = find_flow(table, at, side)
    if number == NONE:
        return TOO_MANY_SESSIONS
    flow = table.flows[number]
    if flow.segments == limits.PACKETS_PER_SESSION:
        return SESSION_TOO_LONG
    segment.time, segment.link, segment.side = at.time, at.link, side
    segment.frame_offset, segment.frame_bytes = at.frame_offset, at.frame_bytes
    segment.length, segment.payload = at.wire_end - at.ip_start, at.wire_end - at.position
    segment.payload_offset, segment.captured = base + at.position, max(at.end - at.position, 0)
    segment.sequence, segment.acknowledged = at.sequence, at.acknowledged
    segment.flags, segment.window = at.flags, at.window
    segment.previous, flow.last_segment = flow.last_segment, state.segments
    flow.segments += 1
    state.segments += 1
    state.kept += at.frames
    state.largest_flow = max(state.largest_flow, flow.segments)

    # A session keeps its first packet comment, or else its section's.
    file = state.file
    if at.comment_bytes and flow.comment_offset in (0, file.comment_offset):
        flow.comment_offset = at.comment_offset
        flow.comment_bytes = min(at.comment_bytes, limits.COMMENT_BYTES)
    elif not flow.comment_offset:
        flow.comment_offset = file.comment_offset
        flow.comment_bytes = min(file.comment_bytes, limits.COMMENT_BYTES)
    return containers.FRAME
