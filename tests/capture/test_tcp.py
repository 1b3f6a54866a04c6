from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.model import ACK, RST, SYN
from tests.building import (
    CLIENT,
    EPOCH,
    LENGTHS,
    MILLISECOND,
    SERVER,
    Connection,
    conversation,
    hello,
    pcap,
    read,
    record,
)


def session_of(connection, **options):
    return read(pcap(connection.packets, **options)).only


sizes = st.lists(st.integers(0, 3000), max_size=6)
sequence_numbers = st.integers(0, 2**32 - 1) | st.integers(2**32 - 5000, 2**32 - 1)


@given(sizes, sizes, sequence_numbers, sequence_numbers, st.randoms(use_true_random=False))
def test_any_segmentation_order_and_duplication_gives_the_same_records(sent, received, first, second, rng):
    streams = hello() + b"".join(map(record, sent)), b"".join(map(record, received))
    segments = []
    for side, stream in enumerate(streams):
        for copy in range(rng.randint(1, 3)):  # each copy is cut in its own places, so they overlap
            cuts = sorted({0, len(stream), *(rng.randint(0, len(stream)) for _ in range(rng.randint(0, 9)))})
            segments += [(side, a, stream[a:b]) for a, b in pairwise(cuts) if not copy or rng.random() < 0.5]
    rng.shuffle(segments)
    connection = Connection(first=(first, second)).open()
    for segment in segments:
        connection.segment(*segment)
    lengths = session_of(connection).lengths
    assert [each for each in lengths if each > 0] == [200, *filter(None, sent)]
    assert [-each for each in lengths if each < 0] == [*filter(None, received)]


def test_single_bytes_in_reverse_are_data_and_no_keep_alives():
    stream, connection = record(10) + record(3), Connection().open().send(CLIENT, hello())
    for position in reversed(range(len(stream))):
        connection.segment(SERVER, position, stream[position : position + 1])
    assert session_of(connection).lengths == [200, -10, -3]


def test_records_are_ordered_by_when_they_became_complete():
    long, connection = record(2000), Connection().open().send(CLIENT, hello())
    connection.segment(SERVER, 1000, long[1000:] + record(30))
    connection.send(CLIENT, record(50))
    connection.segment(SERVER, 0, long[:1000])
    session = session_of(connection)
    assert session.lengths == [200, 50, -2000, -30]
    assert ((session.records["time"] - EPOCH) // MILLISECOND).tolist() == [3, 5, 6, 6]


def test_time_orders_packets_that_the_file_does_not():
    packets = conversation()
    times = [EPOCH + index * MILLISECOND for index in range(len(packets))]
    assert read(pcap(packets[::-1], times=times[::-1])).only.lengths == LENGTHS


def test_the_handshake_gives_the_roles_whatever_the_ports():
    session = read(pcap(conversation(client=("10.0.0.9", 443), server=("10.0.0.2", 50000)))).only
    assert (session.row["client_port"], session.lengths) == (443, LENGTHS)


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0), (0, 0, 1, 1, 2), (1, 2), (0, 2)])
def test_a_reordered_repeated_or_partly_captured_handshake(order):
    packets = conversation()
    assert read(pcap([packets[index] for index in order] + packets[3:])).only.lengths == LENGTHS


def test_without_a_handshake_the_packets_are_kept_and_the_service_port_is_the_server():
    packets = conversation()[4:]
    session = read(pcap(packets)).only
    assert (session.excluded, session.lengths, session.row["server_port"]) == ("starts mid-stream", [], 443)
    assert len(session.packets) == len(packets)


def test_a_gap_excludes_the_session():
    packets = conversation()
    assert read(pcap(packets[:6] + packets[7:])).only.excluded == "gap in the TCP stream"


def test_a_conflicting_overlap_excludes_the_session():
    connection = Connection().open().tls([200, -50]).segment(SERVER, 20, b"other bytes")
    assert session_of(connection).excluded == "conflicting TCP overlap"


def test_a_snaplen_excludes_the_session_and_keeps_the_true_packet_lengths():
    session = read(pcap(conversation(), snaplen=96)).only
    assert session.excluded == "packets cut short by the snaplen"
    assert session.packets["length"].tolist() == [len(packet) for packet in conversation()]


def test_one_direction_alone_excludes_the_session():
    packets = [packet for packet in conversation() if packet[15] == 1]
    assert read(pcap(packets)).only.excluded == "only one direction was captured"


@pytest.mark.parametrize("accepted", [True, False])
def test_fast_open(accepted):
    connection = Connection().segment(CLIENT, -1, hello(), SYN)
    connection.sent[CLIENT] = len(hello()) if accepted else 0
    connection.segment(SERVER, -1, flags=SYN | ACK)
    if not accepted:
        connection.send(CLIENT, hello())
    assert session_of(connection.send(SERVER, record(90))).lengths == [200, -90]


def test_a_hello_on_a_syn_that_was_not_captured_is_mid_stream():
    connection = Connection()
    connection.sent[CLIENT] = len(hello())
    connection.segment(SERVER, -1, flags=SYN | ACK).send(SERVER, record(90)).send(CLIENT, record(40))
    assert session_of(connection).excluded == "starts mid-stream"


def test_keep_alives_duplicate_acks_retransmissions_and_resets_are_redundant():
    connection = Connection().open().tls([200, -50]).ack(CLIENT)
    useful = len(connection.packets)
    connection.segment(CLIENT, len(hello()) - 1, b"\xff").ack(CLIENT).segment(SERVER, 0, record(50))
    session = session_of(connection.segment(SERVER, 55, b"go away", RST))
    assert session.lengths == [200, -50]
    assert session.packets["redundant"].tolist() == [False] * useful + [True] * 4


def test_data_after_a_half_close_counts():
    connection = Connection().open().tls([200]).finish(CLIENT).send(SERVER, record(70)).finish(SERVER)
    assert session_of(connection).lengths == [200, -70]


@pytest.mark.parametrize("first", [(500_000, 700_000), (1000, 9000)])
def test_reused_ports_start_a_new_session(first):
    sessions = read(pcap(conversation() + conversation([300, -7], first=first))).sessions
    assert [each.lengths for each in sessions] == [LENGTHS, [300, -7]]


def test_a_connection_without_data_says_so():
    assert session_of(Connection().open()).excluded == "no data was sent"
