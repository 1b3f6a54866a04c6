"""The ClientHello (RFC 8446 4.1.2): recognising it, and its server name (RFC 6066 3)."""

from rareflow.capture.compiled import compiled, inlined
from rareflow.capture.model import HANDSHAKE, Bytes
from rareflow.capture.stream import Stream, read
from rareflow.capture.wire import peek, peek16, peek32

NAME_BYTES = 255
_CLIENT_HELLO = 1


@compiled
def starts_client_hello(data: Bytes) -> bool:
    return bool(peek(data, 0) == HANDSHAKE and peek(data, 1) == 3 and peek(data, 5) == _CLIENT_HELLO)


@compiled
def starts_ssl2_hello(data: Bytes) -> bool:
    return bool(peek(data, 0) & 0x80 and peek(data, 2) == _CLIENT_HELLO and peek(data, 3) in (0, 3))


@inlined
def server_name(stream: Stream, position: int, buffer: Bytes) -> Bytes:
    """The name that the hello at `position` asks for, if any, as a part of `buffer`."""
    size = 0
    while size < 4 or size < 4 + (peek32(buffer, 0) & 0xFFFFFF):  # a hello may span records
        header = read(stream, position, buffer[size : size + 5])
        length = peek16(header, 3)
        if peek(header, 0) != HANDSHAKE or length == 0:
            break
        size += len(read(stream, position + 5, buffer[size : size + length]))
        position += 5 + length

    hello, field = buffer[:size], 38
    field += 1 + peek(hello, field)  # session id
    field += 2 + peek16(hello, field)  # cipher suites
    field += 1 + peek(hello, field) + 2  # compression methods, and the size of the extensions
    while field + 9 <= size:
        if peek16(hello, field) == 0:
            return hello[field + 9 : field + 9 + min(peek16(hello, field + 7), NAME_BYTES)]
        field += 4 + peek16(hello, field + 2)
    return hello[:0]
