"""Unencrypted 802.11 data frames, and the radio headers in front of them."""

from rareflow.capture.compiled import Row, compiled
from rareflow.capture.cursor import ENCRYPTED, LINK, LLC, MALFORMED, NOT_IP, SUBFRAME, UNKNOWN_LINK, WIFI
from rareflow.capture.model import Bytes
from rareflow.capture.wire import be16, be32, le16, le32, u8

_DATA, _NO_BODY, _QOS = 0x08, 0x40, 0x80
_FOUR_ADDRESSES, _PROTECTED, _HT_CONTROL = 0x03, 0x40, 0x80
_AGGREGATED = 0x80
_TSFT, _FLAGS, _PADDED = 1, 2, 0x20
_SNAP = 0xAAAA0300


@compiled
def wifi(data: Bytes, at: Row, padded: bool) -> int:
    start = at.position
    if start + 2 > at.end:
        return MALFORMED
    kind, flags = u8(data, start), u8(data, start + 1)
    if kind & 0x0F != _DATA or kind & _NO_BODY:
        return NOT_IP
    size = 30 if flags & _FOUR_ADDRESSES == _FOUR_ADDRESSES else 24
    quality = start + size
    if kind & _QOS:
        size += 6 if flags & _HT_CONTROL else 2
    at.position += size + 3 & ~3 if padded else size
    if at.position + 8 > at.end:
        return MALFORMED
    if be32(data, at.position) == _SNAP:  # some drivers decrypt and leave the protected bit set
        return LLC
    if flags & _PROTECTED:
        return ENCRYPTED
    return SUBFRAME if kind & _QOS and u8(data, quality) & _AGGREGATED else NOT_IP


@compiled
def subframe(data: Bytes, at: Row) -> int:
    """One packet of an A-MSDU. Notes where the next starts, if another follows."""
    if at.position + 14 > at.end:
        return MALFORMED
    size = 14 + be16(data, at.position + 12)
    following = at.position + (size + 3 & ~3)
    at.next_subframe = following if following + 14 <= at.end else 0
    at.wire_end = at.position + size
    at.end = min(at.end, at.wire_end)
    at.position += 14
    return LLC


@compiled
def radiotap(data: Bytes, at: Row) -> int:
    start = at.position
    if start + 8 > at.end:
        return MALFORMED
    size, present = le16(data, start + 2), le32(data, start + 4)
    if size < 8 or start + size > at.end:
        return MALFORMED
    fields = 8
    while fields + 4 <= size and le32(data, start + fields - 4) >> 31:  # another presence word follows
        fields += 4
    if present & _TSFT:
        fields = (fields + 7 & ~7) + 8
    at.position += size
    return wifi(data, at, present & _FLAGS != 0 and fields < size and u8(data, start + fields) & _PADDED != 0)


@compiled
def ppi(data: Bytes, at: Row) -> int:
    if at.position + 8 > at.end:
        return MALFORMED
    size, link = le16(data, at.position + 2), le32(data, at.position + 4)
    at.position += max(size, 8)
    return LINK + link if link <= 0xFFFF else UNKNOWN_LINK


@compiled
def prism(data: Bytes, at: Row) -> int:
    if at.position + 4 <= at.end and be32(data, at.position) >> 4 == 0x8021100:  # AVS under Prism's number
        return avs(data, at)
    at.position += 144
    return WIFI


@compiled
def avs(data: Bytes, at: Row) -> int:
    if at.position + 8 > at.end:
        return MALFORMED
    at.position += be32(data, at.position + 4)
    return WIFI
