import struct

import pytest

from rareflow.capture.model import MAX_RECORD
from tests.building import CLIENT, LENGTHS, SERVER, Connection, hello, pcap, read, record


def session_of(connection):
    return read(pcap(connection.packets)).only


def after_hello(data):
    return session_of(Connection().open().send(CLIENT, hello()).send(SERVER, data))


@pytest.mark.parametrize("version", [0x0301, 0x0302, 0x0303])
def test_types_and_lengths(version):
    session = after_hello(b"".join(record(kind, kind, version) for kind in (22, 20, 23, 24, 21)))
    assert session.records[["length", "type"]].tolist() == [
        (200, 22),
        *((-k, k) for k in (22, 20, 23, 24, 21)),
    ]


def test_empty_and_unfinished_records_are_left_out():
    assert after_hello(record(0) + record(MAX_RECORD) + record(90)[:-1]).lengths == [200, -MAX_RECORD]


@pytest.mark.parametrize("bad", [record(9, kind=25), record(9, version=0x0200), record(MAX_RECORD + 1)])
def test_a_bad_header_excludes_the_session(bad):
    session = after_hello(record(90) + bad + record(90))
    assert (session.excluded, session.lengths) == ("bad TLS record header", [])


def test_early_data_precedes_the_servers_hello():
    flight = hello() + record(1, kind=20) + record(300)
    connection = Connection().open().send(CLIENT, flight).send(SERVER, record(90, kind=22))
    assert session_of(connection).lengths == [200, 1, 300, -90]


def test_the_name_is_read_from_a_hello_split_over_segments_and_records():
    body = hello("split.test")[5:]
    records = b"".join(struct.pack(">BHH", 22, 0x0301, len(part)) + part for part in (body[:58], body[58:]))
    session = session_of(Connection().open().send(CLIENT, records, size=3))
    assert (session.text, session.lengths) == (b"split.test", [58, 142])


SOCKS_REPLY = b"\5\0\0\1\x0a\0\0\2\1\xbb"
CONNECT = [b"CONNECT example.test:443 HTTP/1.1\r\nHost: example.test\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"]
SMTP = [b"", b"220 mail ESMTP\r\n", b"EHLO me\r\n", b"250 STARTTLS\r\n", b"STARTTLS\r\n", b"220 Go\r\n"]
PREAMBLES = {  # the client and the server take turns
    "smtp": SMTP,
    "imap": [b"", b"* OK ready\r\n", b"a STARTTLS\r\n", b"a OK\r\n"],
    "xmpp": [b"<starttls xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>", b"<proceed/>"],
    "connect": CONNECT,
    "socks4": [b"\4\1\1\xbb\x0a\0\0\2me\0", b"\0\x5a" + bytes(6)],
    "socks4a": [b"\4\1\1\xbb\0\0\0\1\0example.test\0", b"\0\x5a" + bytes(6)],
    "socks5": [b"\5\1\0", b"\5\0", b"\5\1\0\3\x0cexample.test\1\xbb", SOCKS_REPLY],
    "socks5 login": [b"\5\1\2", b"\5\2", b"\1\2me\3pwd", b"\1\0", b"\5\1\0\4" + bytes(18), SOCKS_REPLY],
    "socks5, then smtp": [b"\5\1\0", b"\5\0", b"\5\1\0\1\x16\3\1\0\0\x19", SOCKS_REPLY, *SMTP],
    "postgres": [struct.pack(">II", 8, 80877103), b"S"],
    "mysql": [b"", b"\x0b\0\0\0\x0a8.0.1\0\x16\3\3\0", b"\x20\0\0\1" + bytes(32)],
    "ldap": [
        b"\x30\x1d\2\1\1\x77\x18\x80\x161.3.6.1.4.1.1466.20037",
        b"\x30\x0c\2\1\1\x78\7\x0a\1\0\4\0\4\0",
    ],
    "rdp": [b"\3\0\0\x13\x0e\xe0" + bytes(13), b"\3\0\0\x13\x0e\xd0" + bytes(13)],
    "proxy protocol": [b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12)],
}


@pytest.mark.parametrize("name", PREAMBLES)
def test_tls_after_a_preamble(name):
    connection = Connection().open()
    for turn, message in enumerate(PREAMBLES[name]):
        connection.send(turn % 2, message)
    session = session_of(connection.tls(LENGTHS))
    assert (session.lengths, session.text) == (LENGTHS, b"example.test")


@pytest.mark.parametrize(
    "opening", [b"SSH-2.0-x\r\n\0\0\1\x0c", b"\x81\x07\0\x99", b"GET / HTTP/1.1\r\n\r\n\0"]
)
def test_a_hello_within_other_bytes_is_not_searched_for(opening):
    session = session_of(Connection().open().send(CLIENT, opening).tls(LENGTHS))
    assert (session.excluded, session.lengths, session.heads.any()) == ("not TLS", [], False)


def test_payload_heads_keep_ciphertext_and_lose_all_clear_text():
    certificate = struct.pack(">BHH", 22, 0x0303, 16) + b"CN=example.test."
    connection = Connection().open().send(CLIENT, CONNECT[0]).send(SERVER, CONNECT[1])
    connection.send(CLIENT, hello(), size=30).send(SERVER, certificate + record(40))
    blank = bytes(len(CONNECT[0]) + len(CONNECT[1]))
    expected = blank + hello()[:5] + bytes(200) + certificate[:5] + bytes(16) + record(40)
    assert session_of(connection).heads.tobytes() == expected
