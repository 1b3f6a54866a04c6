"""Where TLS begins after a clear-text preamble.

Each step consumes a message by its own grammar, and TLS must begin exactly where the messages end. No bytes
are ever searched for a header.
"""

from rareflow.capture.compiled import compiled
from rareflow.capture.hello import starts_client_hello
from rareflow.capture.model import Bytes
from rareflow.capture.wire import peek, peek16, peek32

_MAX_STEPS = 4  # a proxy, say, and then STARTTLS
_POSTGRES_REQUESTS = (80877103, 80877104)  # SSLRequest, and the GSSENCRequest that may precede it
_MYSQL_SSL_REQUEST = 0x20000001  # 32 bytes long, and second in sequence
_PROXY_V2 = 0x0D0A0D0A


@compiled
def skip_preamble(client: Bytes, server: Bytes) -> tuple[int, int]:
    """The offsets at which each side's TLS begins, or (-1, -1)."""
    sent = received = 0
    for _ in range(_MAX_STEPS):
        request, reply = _exchange(client[sent:], server[received:])
        sent, received = sent + request, received + reply
        if starts_client_hello(client[sent:]):
            return sent, received
        if request == 0:
            break
    return -1, -1


@compiled
def _exchange(request: Bytes, reply: Bytes) -> tuple[int, int]:
    """The sizes of the clear-text messages with which the two sides start."""
    first, word = peek(request, 0), peek32(request, 0)
    if first == 5:
        return _socks5(request, reply)
    if first == 4 and peek(request, 1) == 1:
        size = _after_nul(request, 8)
        names_host = 0 < peek32(request, 4) < 256  # SOCKS4a
        return _after_nul(request, size) if names_host else size, 8
    if word == 8 and peek32(request, 4) in _POSTGRES_REQUESTS:
        return 8, _text(reply)
    if word == _MYSQL_SSL_REQUEST:
        return 36, 4 + (peek(reply, 0) | peek(reply, 1) << 8)
    if word == _PROXY_V2 and peek32(request, 4) == 0x000D0A51:
        return 16 + peek16(request, 14), 0
    if peek16(request, 0) == 0x0300:  # RDP's TPKT
        return peek16(request, 2), peek16(reply, 2)
    if first == 0x30 and peek(request, _ber_header(request)) == 2:  # LDAP: a sequence, then a message id
        return _ber_size(request), _ber_size(reply)
    return _text(request), _text(reply)  # STARTTLS in SMTP, IMAP, POP3, FTP, IRC or XMPP; HTTP CONNECT


@compiled
def _text(data: Bytes) -> int:
    for index, byte in enumerate(data):
        if byte < 0x20 and byte not in (0x09, 0x0A, 0x0D):
            return index
    return len(data)


@compiled
def _after_nul(data: Bytes, position: int) -> int:
    while peek(data, position):
        position += 1
    return position + 1


@compiled
def _socks5(request: Bytes, reply: Bytes) -> tuple[int, int]:
    sent, received = 2 + peek(request, 1), 2
    if peek(reply, 1) == 2:  # user name and password (RFC 1929)
        sent += 2 + peek(request, sent + 1)
        sent += 1 + peek(request, sent)
        received += 2
    return _after_socks_address(request, sent), _after_socks_address(reply, received)


@compiled
def _after_socks_address(data: Bytes, message: int) -> int:
    kind = peek(data, message + 3)
    address: int = 4 if kind == 1 else 16 if kind == 4 else 1 + peek(data, message + 4)
    return message + 6 + address


@compiled
def _ber_header(data: Bytes) -> int:
    first: int = peek(data, 1)
    return 2 + (first & 7 if first & 0x80 else 0)


@compiled
def _ber_size(data: Bytes) -> int:
    header = _ber_header(data)
    body: int = peek(data, 1) if header == 2 else 0
    for position in range(2, header):
        body = body << 8 | peek(data, position)
    return header + body
