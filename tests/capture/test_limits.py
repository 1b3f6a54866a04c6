import struct

import pytest
from scapy.layers.inet import IP, fragment

from rareflow.capture import limits
from rareflow.errors import CaptureError
from tests.building import (
    CLIENT,
    LENGTHS,
    SERVER,
    Connection,
    Section,
    conversation,
    datagram,
    hello,
    ip_packet,
    pcap,
    read,
    record,
)


def test_a_block_past_the_limit_is_refused():
    with pytest.raises(CaptureError, match="limit of 16 MiB"):
        read(pcap([]) + struct.pack("<IIII", 0, 0, limits.BLOCK_BYTES + 1, 0))


def test_too_many_interfaces_are_refused():
    section = Section().interface()
    with pytest.raises(CaptureError, match="65,536 interfaces"):
        read(bytes(section) + section.blocks[-1] * limits.INTERFACES)


def test_tunnels_nest_up_to_the_limit():
    def nested(depth):
        packets = conversation()
        for _ in range(depth):
            packets = [ip_packet("192.0.2.1", "192.0.2.2", 4, packet) for packet in packets]
        return read(pcap(packets))

    assert nested(limits.TUNNEL_DEPTH).only.lengths == LENGTHS
    left_out = nested(limits.TUNNEL_DEPTH + 1).tally.packets_left_out
    assert left_out == {"past the limit of 8 nested tunnels": len(conversation())}


def test_too_many_sessions_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS_PER_CAPTURE", 3)
    packets = [datagram(b"x", ("10.0.0.1", port)) for port in range(5000, 5004)]
    assert len(read(pcap(packets[:3])).sessions) == 3
    with pytest.raises(CaptureError, match="sessions in one capture: split it"):
        read(pcap(packets))


def test_the_oldest_unfinished_datagram_makes_way():
    first, last = map(bytes, fragment(IP(datagram(bytes(20))), 16))
    numbers = [struct.pack(">H", number) for number in range(limits.OPEN_DATAGRAMS + 1)]
    frames = [first[:4] + number + first[6:] for number in numbers]
    frames += [last[:4] + number + last[6:] for number in numbers[::-1]]
    assert read(pcap(frames)).tally.packets_left_out == {"IP fragments that never completed": 2}


def test_a_session_larger_than_a_batch_with_all_its_data_out_of_order():
    count, connection = 70_000, Connection().open().send(CLIENT, hello())
    payload = record(1) + record(2)
    for index in reversed(range(count)):
        connection.segment(SERVER, index * len(payload), payload)
    before, long, after = read(
        pcap([datagram(b"x"), *connection.packets, *conversation(client=("10.0.0.7", 7))])
    ).sessions
    assert long.lengths == [200, *[-1, -2] * count]
    assert (len(before.packets), after.lengths) == (1, LENGTHS)
