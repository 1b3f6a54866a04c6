"""Public captures that are each awkward in one way.

The counts agree with tshark's, except that a fragment is a packet here, and that each VLAN has its own
sessions.
"""

import json
from collections import Counter

import pytest

from rareflow.capture.model import Exclusion
from rareflow.capture.source import open_source
from tests.building import read

EXPECTED = {  # packets, packets kept, and sessions by outcome
    "derived/port-reuse.pcap": (43, 43, "2 tls"),
    "derived/tls12-snaplen128.pcap": (22, 22, "1 snaplen"),
    "derived/two-sections.pcapng": (28, 28, "2 tls"),
    "ndpi/6in4tunnel.pcap": (127, 79, "2 tls, 2 not_tcp, 2 mid_stream, 1 not_tls"),
    "ndpi/doq.pcapng": (20, 14, "1 quic"),
    "ndpi/line.pcap": (290, 290, "1 tls, 3 not_tcp, 1 mid_stream"),
    "ndpi/tls-appdata.pcap": (120, 120, "2 mid_stream"),
    "ndpi/tls_1.3_unidirectional_server.pcapng": (9, 9, "1 one_sided"),
    "ndpi/tls_2_reasms.pcapng": (14, 14, "1 tls"),
    "ndpi/tls_change_cipher.pcap": (14, 14, "1 mid_stream"),
    "ndpi/tls_missing_ch_frag.pcap": (14, 14, "1 gap"),
    "ndpi/tls_multiple_synack_different_seq.pcapng": (10, 10, "1 tls"),
    "ndpi/vxlan.pcap": (127, 127, "2 tls, 2 not_tcp"),
    "nfstream/dhcp_big_endian.pcapng": (4, 4, "2 not_tcp"),
    "nfstream/googledns_android10.pcap": (532, 528, "5 tls, 2 mid_stream"),
    "pcapplusplus/example2.pcap": (4709, 4590, "20 tls, 127 not_tcp, 2 mid_stream, 36 no_data, 68 not_tls"),
    "pcapplusplus/frag_http_req.pcap": (11, 11, "1 mid_stream"),
    "pcapplusplus/nanosecs_big_endian.pcap": (10, 10, "1 not_tls"),
    "pcapplusplus/one_tcp_stream_max_seq.pcap": (36, 36, "1 not_tls"),
    "pcapplusplus/pcapng-example.pcapng": (159, 159, "1 tls, 13 mid_stream, 1 no_data"),
    "suricata-verify/decode-erspan-typeII-01.pcap": (6, 0, ""),
    "suricata-verify/tcp-fastopen-10-syn-data-ignore.pcap": (52, 52, "1 tls"),
    "suricata-verify/tls-client-hello-frag-01.pcap": (62, 62, "1 tls"),
    "tcpdump/bigtcp-ipv4.pcap": (1, 1, "1 mid_stream"),
    "tcpdump/bigtcp-ipv6-hbh.pcap": (1, 1, "1 mid_stream"),
    "tcpdump/tcp-handshake-nano.pcap": (3, 3, "1 no_data"),
    "zeek/chrome-1250-tls-x25519-kyber.pcap": (15, 15, "1 tls"),
    "zeek/connect-with-header.pcap": (58, 58, "1 tls"),
    "zeek/dtls1_2.pcap": (16, 16, "1 not_tcp"),
    "zeek/empty.pcap": (0, 0, ""),
    "zeek/erspan.pcap": (287, 193, "9 not_tcp, 5 not_tls"),
    "zeek/gre-aruba.pcap": (2407, 2407, "6 mid_stream, 17 one_sided"),
    "zeek/gre-sample.pcap": (40, 30, "4 not_tcp, 1 not_tls"),
    "zeek/gtp1_gn_normal_incl_fragmentation.pcap": (108, 104, "1 not_tls"),
    "zeek/handshake-reorder.pcap": (14, 14, "1 not_tls"),
    "zeek/hrr.pcap": (19, 19, "1 tls"),
    "zeek/ipv6-fragmented-dns.pcap": (8, 7, "2 not_tcp"),
    "zeek/ipv6-http-atomic-frag.pcap": (38, 36, "4 not_tls"),
    "zeek/irc-starttls.pcap": (20, 20, "1 tls"),
    "zeek/mixed-vlan-mpls.pcap": (47, 47, "2 not_tls, 1 one_sided"),
    "zeek/mpls-in-vlan.pcap": (3, 3, "3 mid_stream"),
    "zeek/openjdk-25.0.2-zeek.org.pcap": (6, 6, "1 tls"),
    "zeek/pcapng-multi-interface.pcapng": (6, 6, "3 not_tcp"),
    "zeek/pppoe-over-qinq.pcap": (86, 86, "1 tls"),
    "zeek/psql-aws-ssl-require.pcap": (30, 30, "1 tls"),
    "zeek/radiotap.pcap": (3, 3, "2 not_tcp"),
    "zeek/reassembly.pcap": (117, 117, "1 not_tls"),
    "zeek/smtp-starttls.pcap": (37, 37, "1 tls"),
    "zeek/ssl-and-ssh-using-sslh.pcap": (72, 72, "1 tls, 1 not_tls"),
    "zeek/ssl-v2.pcap": (25, 25, "1 ssl2"),
    "zeek/ssl.v3.pcap": (252, 252, "2 tls, 1 ssl2"),
    "zeek/timestamp.pcap": (878, 878, "1 not_tls"),
    "zeek/tls-fragmented-handshake.pcap.gz": (416, 416, "1 tls"),
    "zeek/tls1.2.pcap": (22, 22, "1 tls"),
    "zeek/tls13_wolfssl.pcap": (21, 21, "1 tls"),
    "zeek/tls1_1.pcap": (23, 23, "1 tls"),
    "zeek/vlan-collisions.pcap": (42, 42, "3 not_tls"),
    "zeek/wlanmon.pcap": (3, 3, "2 not_tcp"),
    "zeek/zerortt.pcap": (104, 100, "2 quic"),
}
NOT_AS_TSHARK = {
    # tshark misses these: the TLS after IRC, a connection without its SYN, and an unknown version.
    "zeek/irc-starttls.pcap": [[312, -58, -1453, -46, 7, 518, 1, 40, -170, -1, -40, -26]],
    "ndpi/tls_multiple_synack_different_seq.pcapng": [[512, -91, -5326]],
    "ndpi/tls_2_reasms.pcapng": [[399, 1, -128, -1, -72, -75, 1875, -177, -65, -1587, -67, -1445, -18]],
    # It loses the server's side when the SYN-ACK's sequence number changes.
    "suricata-verify/tcp-fastopen-10-syn-data-ignore.pcap": [
        [512, -122, -1, -36, -4559, -97, -53, 1, 53, 159, -282, -282, -38, -524, 26, 34, 19, -19]
    ],
    # It reads SSLv2, and the remains of cut packets.
    "zeek/ssl-v2.pcap": [],
    "derived/tls12-snaplen128.pcap": [],
}
STARTS_WITH_SSL2 = ("zeek/ssl.v3.pcap", 58868)


def test_every_file_has_an_expectation(real_captures):
    rows = (real_captures / "awkward" / "INDEX.tsv").read_text().splitlines()[1:]
    assert {row.split("\t")[0] for row in rows} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_awkward_capture(real_captures, name):
    result = read(open_source(real_captures / "awkward" / name).data)
    outcomes = Counter(
        Exclusion(each.row["excluded"]).name.lower() if each.excluded else "tls" for each in result.sessions
    )
    packets, kept, sessions = EXPECTED[name]
    assert (result.tally.packets, result.tally.packets_kept) == (packets, kept)
    assert {f"{count} {outcome}" for outcome, count in outcomes.items()} == set(sessions.split(", ")) - {""}

    opinions = map(json.loads, (real_captures / "awkward" / "expected.jsonl").read_text().splitlines())
    expected = [
        each["records"]
        for each in opinions
        if each["capture"] == name and (name, each["client_port"]) != STARTS_WITH_SSL2
    ]
    found = [each.lengths for each in result.sessions if each.lengths]
    assert sorted(found) == sorted(NOT_AS_TSHARK.get(name, expected))
