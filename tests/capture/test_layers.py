import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11
from scapy.layers.inet import ICMP, IP, UDP, fragment
from scapy.layers.inet6 import (
    IPv6,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrRouting,
    fragment6,
)
from scapy.layers.l2 import Dot1Q
from scapy.layers.ppp import PPPoE
from scapy.layers.vxlan import VXLAN

from rareflow.capture.model import address_text
from tests.building import ETHERNET, LENGTHS, conversation, datagram, pcap, read
from tests.capture.wrappings import WRAPPINGS, ether, outer

PACKETS = conversation()
SIX = conversation(client=("2001:db8::1", 40000), server=("2001:db8::2", 443))


def from_client(packet):
    return packet[15] == 1


@pytest.mark.parametrize("name", WRAPPINGS)
def test_each_wrapping_gives_the_inner_session(name):
    link, wrap = WRAPPINGS[name]
    session = read(pcap(map(wrap, PACKETS), link)).only
    assert session.lengths == LENGTHS
    assert address_text(session.row["client_high"], session.row["client_low"]) == "10.0.0.1"
    assert session.packets["length"].tolist() == [len(packet) for packet in PACKETS]


def extended(packet, *headers):
    parsed = IPv6(packet)
    result = IPv6(src=parsed.src, dst=parsed.dst)
    for header in headers:
        result /= header
    result.lastlayer().nh = 6
    return result / packet[40:]


def test_ipv6_extension_headers():
    headers = (IPv6ExtHdrHopByHop(), IPv6ExtHdrRouting(), IPv6ExtHdrFragment(), IPv6ExtHdrDestOpt())
    session = read(pcap(extended(packet, *headers) for packet in SIX)).only
    assert session.lengths == LENGTHS
    assert address_text(session.row["server_high"], session.row["server_low"]) == "2001:db8::2"


@given(st.randoms(use_true_random=False), st.integers(40, 150), st.booleans())
def test_fragments_in_any_order_give_the_same_records(rng, blocks, six):
    frames = []
    for number, packet in enumerate(SIX if six else PACKETS):
        if len(packet) < 8 * blocks:
            frames.append(packet)
            continue
        if six:
            pieces = fragment6(extended(packet, IPv6ExtHdrFragment(id=number)), 8 * blocks)
        else:
            pieces = fragment(IP(packet), 8 * blocks)
        frames += rng.sample(pieces, len(pieces))
    result = read(pcap(frames))
    assert result.only.lengths == LENGTHS
    assert result.tally.packets_kept == len(frames)


def test_fragments_that_never_complete_are_counted():
    pieces = fragment(IP(datagram(bytes(1000))), 400)
    assert read(pcap(pieces[1:])).tally.packets_left_out == {"IP fragments that never completed": 2}


def test_offloaded_packets_take_their_length_from_the_frame():
    frames = [packet[:2] + bytes(2) + packet[4:] for packet in PACKETS]
    assert read(pcap(frames)).only.lengths == LENGTHS


def test_padding_that_a_router_counted_into_the_ip_length_is_no_payload():
    def wrap(packet):
        stated = packet[:2] + struct.pack(">H", max(len(packet), 46)) + packet[4:]
        return bytes(ether() / PPPoE() / (b"\x00\x21" + stated)) + bytes(max(46 - len(packet), 0))

    assert read(pcap(map(wrap, PACKETS), ETHERNET)).only.lengths == LENGTHS


def test_every_packet_left_out_has_its_reason():
    quoting = outer() / ICMP(type=3, code=4) / PACKETS[3]
    frames = [ether(type=0x0806) / bytes(28), quoting, ether(type=0x0800) / PACKETS[0][:25]]
    result = read(pcap(frames, ETHERNET))
    assert not result.sessions
    assert result.tally.packets_left_out == {
        "not IP (ARP and the like)": 1,
        "neither TCP nor UDP (ICMP and the like)": 1,
        "headers malformed or cut short": 1,
    }
    assert read(pcap([bytes(40)], 201)).tally.packets_left_out == {"unsupported link type": 1}
    protected = Dot11(type=2, FCfield=0x41) / bytes(range(60))
    assert read(pcap([protected], 105)).tally.packets_left_out == {"encrypted 802.11": 1}


def test_one_five_tuple_in_several_networks_is_several_sessions():
    def vxlan(network, packet):
        return outer() / UDP(dport=4789) / VXLAN(flags=8, vni=network) / ether(type=0x0800) / packet

    frames = []
    for packet in PACKETS:
        frames += [ether() / Dot1Q(vlan=vlan, type=0x0800) / packet for vlan in (10, 20)]
        frames += [ether(type=0x0800) / packet, vxlan(10, packet), vxlan(20, packet)]
    sessions = read(pcap(frames, ETHERNET)).sessions
    assert [(each.row["vlan"], each.lengths) for each in sessions] == [
        (v, LENGTHS) for v in (10, 20, 0, 0, 0)
    ]


@pytest.mark.parametrize(
    "packets",
    [PACKETS, PACKETS[4:], [datagram(b"?"), datagram(b"!", ("10.0.0.2", 53), ("10.0.0.1", 40000))] * 2],
)
def test_a_tag_in_one_direction_only_is_one_session(packets):
    frames = [
        ether() / Dot1Q(vlan=10, type=0x0800) / packet if from_client(packet) else ether(type=0x0800) / packet
        for packet in packets
    ]
    tagged, plain = read(pcap(frames, ETHERNET)).only, read(pcap(packets)).only
    assert (tagged.lengths, len(tagged.packets)) == (plain.lengths, len(packets))


def test_a_udp_flow_ends_after_two_silent_minutes():
    ask, answer = datagram(b"?"), datagram(b"!!", ("10.0.0.2", 53), ("10.0.0.1", 40000))
    times = [second * 10**9 for second in (0, 100, 200, 321)]
    first, second = read(pcap([ask, answer, ask, answer], times=times)).sessions
    assert first.packets[["direction", "payload"]].tolist() == [(1, 1), (-1, 2), (1, 1)]
    assert (second.row["server_port"], second.excluded) == (53, "UDP, not TLS over TCP")


def test_quic_is_named():
    assert read(pcap([datagram(b"\xc3\0\0\0\1" + bytes(50))])).only.excluded == "QUIC, not TLS over TCP"
