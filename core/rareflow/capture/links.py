"""Link layers, and the thin headers between them and IP. Link types are those of tcpdump.org's registry."""

from rareflow.capture.compiled import Row, compiled
from rareflow.capture.cursor import (
    ETHERNET,
    IPV4,
    IPV6,
    LINK,
    LLC,
    MALFORMED,
    MPLS,
    NOT_IP,
    PADDED_BYTES,
    PPP,
    RAW_IP,
    UNKNOWN_LINK,
    WIFI,
)
from rareflow.capture.model import Bytes
from rareflow.capture.wifi import avs, ppi, prism, radiotap, wifi
from rareflow.capture.wire import be16, be32, mix, u8

_NULL, _PPP_HDLC, _PPPOE, _CISCO_HDLC, _LOOP, _SLL, _PRISM, _RADIOTAP = 0, 50, 51, 104, 108, 113, 119, 127
_AVS, _PPI, _SLL2 = 163, 192, 276
_RAW = (12, 14, 101, 228, 229)  # some systems write their own DLT_RAW, 12 or 14
_SLL_RADIOTAP = 803  # ARPHRD_IEEE80211_RADIOTAP


@compiled
def link_layer(data: Bytes, at: Row, link: int) -> int:
    if link == ETHERNET - LINK:
        return _typed_header(data, at, 12, 14)
    if link == _SLL:
        return _cooked(data, at, 2, 14, 16)
    if link == _SLL2:
        return _cooked(data, at, 8, 0, 20)
    if link in _RAW:
        return _raw_ip(data, at)
    if link in (_NULL, _LOOP):
        return _loopback(data, at)
    if link in (PPP - LINK, _PPP_HDLC):
        return _ppp(data, at)
    if link == _PPPOE:
        return pppoe(data, at)
    if link == _CISCO_HDLC:
        return _typed_header(data, at, 2, 4)
    if link == WIFI - LINK:
        return wifi(data, at, False)
    if link == _RADIOTAP:
        return radiotap(data, at)
    if link == _PPI:
        return ppi(data, at)
    if link == _PRISM:
        return prism(data, at)
    if link == _AVS:
        return avs(data, at)
    return UNKNOWN_LINK


@compiled
def _typed_header(data: Bytes, at: Row, type_offset: int, size: int) -> int:
    if at.position + size > at.end:
        return MALFORMED
    ethertype: int = be16(data, at.position + type_offset)
    at.position += size
    return ethertype if ethertype >= 0x0600 else LLC  # smaller values are 802.3 lengths


@compiled
def _cooked(data: Bytes, at: Row, device_offset: int, type_offset: int, size: int) -> int:
    if at.position + size <= at.end and be16(data, at.position + device_offset) == _SLL_RADIOTAP:
        at.position += size
        return LINK + _RADIOTAP
    return _typed_header(data, at, type_offset, size)


@compiled
def _raw_ip(data: Bytes, at: Row) -> int:
    if at.position >= at.end:
        return MALFORMED
    version = u8(data, at.position) >> 4
    return IPV4 if version == 4 else IPV6 if version == 6 else NOT_IP


@compiled
def _loopback(data: Bytes, at: Row) -> int:
    if at.position + 4 > at.end:
        return MALFORMED
    family = u8(data, at.position) | u8(data, at.position + 3)  # in either byte order
    at.position += 4
    return RAW_IP if family in (2, 10, 23, 24, 28, 30) else NOT_IP  # each system has its own AF_INET6


@compiled
def _ppp(data: Bytes, at: Row) -> int:
    if at.position + 4 > at.end:
        return MALFORMED
    if be16(data, at.position) == 0xFF03:
        at.position += 2
    compressed = u8(data, at.position) & 1
    protocol = u8(data, at.position) if compressed else be16(data, at.position)
    at.position += 2 - compressed
    return IPV4 if protocol == 0x21 else IPV6 if protocol == 0x57 else MPLS if protocol == 0x281 else NOT_IP


@compiled
def pppoe(data: Bytes, at: Row) -> int:
    if at.position + 6 > at.end:
        return MALFORMED
    length = be16(data, at.position + 4)
    at.position += 6
    if 0 < length <= PADDED_BYTES:  # longer frames have no padding, and offload leaves their length stale
        at.wire_end = at.position + length
    return PPP


@compiled
def llc(data: Bytes, at: Row) -> int:
    if at.position + 8 > at.end or be32(data, at.position) != 0xAAAA0300:  # only SNAP carries IP
        return NOT_IP
    return _typed_header(data, at, 6, 8)


@compiled
def vlan(data: Bytes, at: Row) -> int:
    if at.position + 4 > at.end:
        return MALFORMED
    number = be16(data, at.position) & 0xFFF
    if number:  # VLAN 0 carries a priority and names no network
        at.vlan = number
        at.network = mix(at.network, number)
    return _typed_header(data, at, 2, 4)


@compiled
def mpls(data: Bytes, at: Row) -> int:
    """Labels differ by direction, so they name no network. The first nibble tells what they carry."""
    bottom = False
    while not bottom:
        if at.position + 5 > at.end:
            return MALFORMED
        bottom = u8(data, at.position + 2) & 1 == 1
        at.position += 4
    if u8(data, at.position) >> 4 in (4, 6):
        return RAW_IP
    if at.position + 2 <= at.end and be16(data, at.position) == 0:
        at.position += 4  # the control word of an Ethernet pseudowire (RFC 4448)
    return ETHERNET
