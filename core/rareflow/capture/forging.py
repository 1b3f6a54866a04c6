"""Frames for packets that were never sent: addresses, sequence numbers, options and checksums."""

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address

from rareflow.capture.crafting import Noise
from rareflow.capture.model import ACK, FIN, SYN, TCP, UDP, Rows

SEGMENT_BYTES = 1460
TLS_PORT, DISCARD_PORT = 443, 9
COMMENT = "Rareflow synthetic session"
# Together these mark a session as synthetic even in a pcap file, which has no comments.
_CLIENTS, _CLIENT_BITS = int(IPv4Address("198.18.0.0")), 17  # reserved for benchmarks: RFC 2544
_SERVER = int(IPv4Address("203.0.113.251"))  # reserved for documentation: RFC 5737
_FIRST_PORT, _PORTS = 49_152, 16_384
_MACS = bytes.fromhex("020000000001"), bytes.fromhex("020000000002")
_ETHERNET = _MACS[1] + _MACS[0] + b"\x08\x00", _MACS[0] + _MACS[1] + b"\x08\x00"
_SEGMENT_SIZE, _WINDOW_SCALE = struct.pack(">BBH", 2, 4, SEGMENT_BYTES), b"\1\3\3\7"
_DO_NOT_FRAGMENT, _TTL = 0x4000, 64


def session_comment(label: str) -> str:
    return f"{COMMENT}; label={json.dumps(label, ensure_ascii=False)}"


def commented_label(comment: str) -> str | None:
    """The label that `session_comment` was given, if it made this comment."""
    with suppress(ValueError):
        if comment.startswith(f'{COMMENT}; label="'):
            return str(json.loads(comment.partition("=")[2]))
    return None


def have_forged_addresses(sessions: Rows) -> Rows:
    mapped = 0xFFFF << 32
    marked: Rows = sessions["client_low"] >> _CLIENT_BITS == (mapped | _CLIENTS) >> _CLIENT_BITS
    marked &= (sessions["server_low"] == mapped | _SERVER) & (sessions["server_high"] == 0)
    return marked


def forge_frames(
    packets: Rows, streams: tuple[bytearray, bytearray], number: int, port: int, noise: Noise
) -> Iterator[bytes]:
    """Ethernet frames for one session. `streams` are what each side sends, and `number` picks the client."""
    host, offset = divmod(number, _PORTS)
    addresses, ports = (_CLIENTS + 1 + host, _SERVER), (_FIRST_PORT + offset, port)
    sequence, taken = list(struct.unpack(">II", noise(8))), [0, 0]
    acknowledged, windows = [-1, -1], [0xFFFF, 0xFFFF]
    columns = (packets[name].tolist() for name in ("direction", "length", "payload", "flags"))
    for index, (direction, length, size, flags) in enumerate(zip(*columns, strict=True)):
        side, peer = direction < 0, direction > 0
        payload = bytes(streams[side][taken[side] : taken[side] + size])
        taken[side] += size
        if flags:
            if acknowledged[side] == sequence[peer] and not size and not flags & FIN:
                windows[side] -= 1  # an ACK with no news would be a duplicate
            acknowledged[side] = sequence[peer]
            numbers = sequence[side] % 2**32, sequence[peer] % 2**32 if flags & ACK else 0
            room = length - size - 40
            options = (_SEGMENT_SIZE + _WINDOW_SCALE if flags & SYN else b"")[:room].ljust(room, b"\0")
            front = struct.pack(
                ">HHIIBBH", ports[side], ports[peer], *numbers, 20 + room << 2, flags, windows[side]
            )
            protocol, rest = TCP, b"\0\0" + options + payload
            sequence[side] += size + bool(flags & (SYN | FIN))
        else:
            protocol, front, rest = UDP, struct.pack(">HHH", ports[side], ports[peer], length - 20), payload
        ends = struct.pack(">II", addresses[side], addresses[peer])
        ip = struct.pack(">BxHHHBB", 0x45, length, index & 0xFFFF, _DO_NOT_FRAGMENT, _TTL, protocol)
        check = checksum(ends + front + rest, protocol + length - 20)
        check = b"\xff\xff" if protocol == UDP and check == b"\0\0" else check  # zero would mean none
        yield b"".join((_ETHERNET[side], ip, checksum(ip + ends), ends, front, check, rest))


def checksum(data: bytes, more: int = 0) -> bytes:
    """The sum of 16-bit words with end-around carry is the whole number's remainder by 65,535."""
    return (-((int.from_bytes(data) << len(data) % 2 * 8) + more) % 0xFFFF).to_bytes(2)
