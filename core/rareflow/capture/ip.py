"""IPv4, IPv6, and the TCP and UDP headers."""

from rareflow.capture.compiled import Row, compiled
from rareflow.capture.cursor import DECODED, FRAGMENT, MALFORMED, PADDED_BYTES, PROTOCOL
from rareflow.capture.model import TCP, UDP, Bytes
from rareflow.capture.tunnels import udp_tunnel
from rareflow.capture.wire import be16, be32, be64, u8

_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _DESTINATION = 0, 43, 44, 51, 60
EXTENSIONS = (_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _DESTINATION)
_MAPPED = 0xFFFF << 32


@compiled
def _begin_packet(at: Row, length: int) -> None:
    """Trim link padding. Offloaded packets and jumbograms state no length, and take the frame's."""
    at.ip_start = at.position
    at.depth += 1
    if 0 < length <= PADDED_BYTES:  # some routers count padding into the length; the layer below knows better
        length = min(length, at.wire_end - at.position)
    if length:
        at.wire_end = at.position + length
        at.end = min(at.end, at.wire_end)


@compiled
def ipv4(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 20 > at.end or u8(data, start) >> 4 != 4:
        return MALFORMED
    size = (u8(data, start) & 15) * 4
    _begin_packet(at, be16(data, start + 2))
    at.position += size
    if size < 20 or at.position > at.end:
        return MALFORMED
    at.source_high = at.target_high = 0
    at.source_low, at.target_low = _MAPPED | be32(data, start + 12), _MAPPED | be32(data, start + 16)
    protocol: int = u8(data, start + 9)
    fragment = be16(data, start + 6) & 0x3FFF
    if not fragment:
        return PROTOCOL + protocol
    at.ip_protocol = protocol
    at.fragment_id = protocol << 16 | be16(data, start + 4)
    at.fragment_offset, at.more_fragments = (fragment & 0x1FFF) * 8, fragment >> 13
    return FRAGMENT


@compiled
def ipv6(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 40 > at.end or u8(data, start) >> 4 != 6:
        return MALFORMED
    length = be16(data, start + 4)
    protocol: int = u8(data, start + 6)
    _begin_packet(at, length + 40 if length else 0)
    at.source_high, at.source_low = be64(data, start + 8), be64(data, start + 16)
    at.target_high, at.target_low = be64(data, start + 24), be64(data, start + 32)
    at.position += 40
    return PROTOCOL + protocol


@compiled
def extension(data: Bytes, at: Row, kind: int) -> int:
    start = at.position
    if start + 8 > at.end:
        return MALFORMED
    following: int = u8(data, start)
    size = u8(data, start + 1)
    at.position += 8 if kind == _FRAGMENT else (size + 2) * 4 if kind == _AUTHENTICATION else (size + 1) * 8
    if at.position > at.end:
        return MALFORMED
    if kind == _ROUTING and u8(data, start + 3) and size >= 2:
        # With segments left, the packet's destination is only its next hop.
        style = u8(data, start + 2)
        if style in (0, 2, 4):
            final = start + 8 if style == 4 else at.position - 16
            at.target_high, at.target_low = be64(data, final), be64(data, final + 8)
    if kind == _FRAGMENT and be16(data, start + 2) & 0xFFF9:
        at.ip_protocol = following
        at.fragment_id = be32(data, start + 4)
        at.fragment_offset, at.more_fragments = be16(data, start + 2) & 0xFFF8, u8(data, start + 3) & 1
        return FRAGMENT
    return PROTOCOL + following


@compiled
def tcp(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 16 > at.end:  # a snaplen may cut the rest of the header
        return MALFORMED
    size = (u8(data, start + 12) >> 4) * 4
    at.position += size
    if size < 20 or at.position > at.wire_end:
        return MALFORMED
    at.ip_protocol = TCP
    at.source_port, at.target_port = be16(data, start), be16(data, start + 2)
    at.sequence, at.acknowledged = be32(data, start + 4), be32(data, start + 8)
    at.flags, at.window = u8(data, start + 13), be16(data, start + 14)
    return DECODED


@compiled
def udp(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 8 > at.end:
        return MALFORMED
    length = be16(data, start + 4)
    if 8 <= length <= at.wire_end - start:
        at.wire_end = start + length
        at.end = min(at.end, at.wire_end)
    at.position += 8
    at.ip_protocol = UDP
    at.source_port, at.target_port = be16(data, start), be16(data, start + 2)
    at.sequence = at.acknowledged = at.flags = at.window = 0
    return udp_tunnel(data, at)
