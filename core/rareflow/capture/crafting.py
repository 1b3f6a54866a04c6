"""TLS records of a given type and size: well-formed hellos, and random bodies for the rest."""

import struct
from collections.abc import Callable, Iterable, Iterator

from rareflow.capture.model import ALERT, CHANGE_CIPHER_SPEC, HANDSHAKE, HEARTBEAT

Noise = Callable[[int], bytes]
SMALLEST_HELLO = 45
_SMALLEST_SERVER_HELLO = 42
_CLIENT_HELLO, _SERVER_HELLO, _HELLO_DONE, _FINISHED = 1, 2, 14, 20
_SUITE = b"\xc0\x2f"  # TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
_PADDING = 21  # RFC 7685


def craft_records(records: Iterable[tuple[int, int]], noise: Noise) -> Iterator[bytes]:
    """The bytes of one session's records, from their signed lengths and types."""
    greeted, encrypted = [False, False], [False, False]
    for length, kind in records:
        side, size = length < 0, abs(length)
        if kind == CHANGE_CIPHER_SPEC:
            body, encrypted[side] = b"\1" * size, True
        elif kind == HANDSHAKE and not encrypted[side]:
            body, greeted[side] = _handshake(size, side, greeted[side], noise), True
        elif kind == ALERT and size == 2:
            body = b"\1\0"  # close_notify
        elif kind in (HANDSHAKE, HEARTBEAT):
            body = b"\xff" + noise(size - 1)  # no message has this type, so none will take it for clear text
        else:
            body = noise(size)
        yield struct.pack(">BHH", kind, 0x0303, size) + body


def _handshake(size: int, from_server: bool, greeted: bool, noise: Noise) -> bytes:
    if greeted or size < _SMALLEST_SERVER_HELLO:
        # A Finished message is opaque, and so can stand in for certificates and keys of any size.
        kind, body = _FINISHED if size > 4 else _HELLO_DONE, noise(size - 4)
    elif from_server:
        kind, body = _SERVER_HELLO, _hello(size - _SMALLEST_SERVER_HELLO, _SUITE + b"\0", noise)
    else:
        kind, body = _CLIENT_HELLO, _hello(size - SMALLEST_HELLO, b"\0\2" + _SUITE + b"\1\0", noise)
    return struct.pack(">I", kind << 24 | len(body)) + body


def _hello(spare: int, choices: bytes, noise: Noise) -> bytes:
    """Spare bytes go into the session id if they fit, and else into a padding extension."""
    session = spare if spare <= 32 else 0
    padding = b"" if spare <= 32 else struct.pack(">HHH", spare - 2, _PADDING, spare - 6) + bytes(spare - 6)
    return b"\3\3" + noise(32) + bytes([session]) + noise(session) + choices + padding
