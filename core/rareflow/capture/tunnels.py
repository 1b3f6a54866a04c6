"""Tunnels: GRE, ERSPAN, VXLAN, Geneve and GTP-U. A session is that of the innermost packet."""

from rareflow.capture.compiled import Row, compiled
from rareflow.capture.cursor import (
    BRIDGED,
    DECODED,
    ETHERNET,
    IPV4,
    IPV6,
    MALFORMED,
    MPLS,
    NOT_IP,
    RAW_IP,
    WIFI,
)
from rareflow.capture.model import Bytes
from rareflow.capture.wire import be16, be32, mix, u8

_VXLAN_PORTS, _VXLAN_GPE_PORT, _GENEVE_PORT, _GTP_PORT = (4789, 8472), 4790, 6081, 2152
_CHECKSUM, _KEY, _SEQUENCE, _ACKNOWLEDGEMENT = 0x8000, 0x2000, 0x1000, 0x0080
_ERSPAN, _ERSPAN_3, _WCCP = 0x88BE, 0x22EB, 0x883E
_G_PDU = 255


@compiled
def gre(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 4 > at.end:
        return MALFORMED
    flags = be16(data, start)
    protocol: int = be16(data, start + 2)
    at.position += 8 if flags & _CHECKSUM else 4
    if flags & _KEY:
        if protocol == BRIDGED and at.position + 4 <= at.end:  # NVGRE's subnet (RFC 7637)
            _enter_network(at, be32(data, at.position) >> 8)
        at.position += 4
    if flags & _SEQUENCE:
        at.position += 4
    if flags & 7 == 1 and flags & _ACKNOWLEDGEMENT:  # PPTP's version (RFC 2637)
        at.position += 4
    if protocol == _ERSPAN:
        at.position += 8 if flags & _SEQUENCE else 0  # type I has neither a sequence number nor a header
        return ETHERNET
    if protocol == _ERSPAN_3:
        return _erspan_3(data, at)
    if protocol == _WCCP:
        if at.position < at.end and u8(data, at.position) >> 4 != 4:
            at.position += 4
        return RAW_IP
    if 0x8200 <= protocol <= 0x8370 and protocol & 15 == 0:  # Aruba's range for 802.11
        return WIFI
    return protocol


@compiled
def _erspan_3(data: Bytes, at: Row) -> int:
    if at.position + 12 > at.end:
        return MALFORMED
    frame_type, has_subheader = u8(data, at.position + 10) >> 2 & 31, u8(data, at.position + 11) & 1
    at.position += 20 if has_subheader else 12
    return ETHERNET if frame_type == 0 else RAW_IP if frame_type == 2 else NOT_IP


@compiled
def _enter_network(at: Row, number: int) -> None:
    at.network = mix(at.network, number << 16)  # shifted clear of the VLAN numbers


@compiled
def udp_tunnel(data: Bytes, at: Row) -> int:
    """A tunnel needs both its port and a fitting header. Anything else is an ordinary datagram."""
    start, port = at.position, at.target_port
    if start + 9 > at.end:
        return DECODED
    first = u8(data, start)
    if port in _VXLAN_PORTS and first & 0x08 and start + 22 <= at.end:
        _enter_network(at, be32(data, start + 4) >> 8)
        at.position += 8
        return ETHERNET
    if port == _VXLAN_GPE_PORT and first & 0x3C == 0x0C and u8(data, start + 3) in (1, 2, 3):
        _enter_network(at, be32(data, start + 4) >> 8)
        at.position += 8
        return ETHERNET if u8(data, start + 3) == 3 else RAW_IP
    if port == _GENEVE_PORT and first >> 6 == 0 and be16(data, start + 2) in (BRIDGED, IPV4, IPV6, MPLS):
        _enter_network(at, be32(data, start + 4) >> 8)
        at.position += 8 + (first & 63) * 4
        protocol: int = be16(data, start + 2)
        return protocol
    if _GTP_PORT in (port, at.source_port) and first >> 4 == 3 and u8(data, start + 1) == _G_PDU:
        return _gtp(data, at, first)
    return DECODED


@compiled
def _gtp(data: Bytes, at: Row, flags: int) -> int:
    """3GPP TS 29.281. Tunnel identifiers differ by direction, so they name no network."""
    at.position += 12 if flags & 7 else 8
    while flags & 4:  # each header ends with the type of the next
        if at.position >= at.end:
            return MALFORMED
        if u8(data, at.position - 1) == 0:
            break
        size = u8(data, at.position) * 4
        if size == 0:
            return MALFORMED
        at.position += size
    return RAW_IP
