"""Ways to carry an IPv4 packet: a link type, and a function from the packet to its frame."""

import struct

from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III
from scapy.contrib.geneve import GENEVE
from scapy.contrib.gtp import GTP_U_Header, GTPPDUSessionContainer
from scapy.contrib.mpls import MPLS
from scapy.layers.dot11 import Dot11, Dot11QoS, RadioTap
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Dot3, Ether
from scapy.layers.ppp import PPPoE
from scapy.layers.vxlan import VXLAN

# With every address given, scapy consults no interface or neighbour.
MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}


def ether(**fields):
    return Ether(**MACS, **fields)


def outer(**fields):
    return ether() / IP(src="192.0.2.1", dst="192.0.2.2", **fields)


def _snap(packet):
    return LLC() / SNAP(code=0x0800) / packet


def _pppoe(packet):
    return PPPoE() / (b"\x00\x21" + packet)


def _bridged(packet):
    return bytes(ether(type=0x0800) / packet)


def _subframe(packet):
    body = bytes(_snap(packet))
    return bytes(12) + struct.pack(">H", len(body)) + body


WRAPPINGS = {
    "ethernet": (1, _bridged),
    "padded ethernet with a check sequence": (1, lambda p: _bridged(p).ljust(60, b"\x17") + b"\x17\3\3\0"),
    "802.3": (1, lambda p: Dot3(**MACS) / _snap(p)),
    "vlan": (1, lambda p: ether() / Dot1Q(vlan=7, type=0x0800) / p),
    "qinq": (1, lambda p: ether() / Dot1AD(vlan=3) / Dot1Q(vlan=7, type=0x0800) / p),
    "mpls": (1, lambda p: ether(type=0x8847) / MPLS(label=20, s=0) / MPLS(label=21, s=1) / p),
    "pseudowire": (1, lambda p: ether(type=0x8847) / MPLS(label=20, s=1) / (bytes(4) + _bridged(p))),
    "pppoe": (1, lambda p: ether() / _pppoe(p)),
    "pppoe in qinq": (1, lambda p: ether() / Dot1AD(vlan=3) / Dot1Q(vlan=7) / _pppoe(p)),
    "ppp": (9, lambda p: b"\xff\x03\x00\x21" + p),
    "cisco hdlc": (104, lambda p: b"\x0f\x00\x08\x00" + p),
    "sll": (113, lambda p: CookedLinux(proto=0x0800) / p),
    "sll2": (276, lambda p: CookedLinuxV2(proto=0x0800) / p),
    "raw": (101, bytes),
    "raw ipv4": (228, bytes),
    "loopback, little-endian": (0, lambda p: b"\2\0\0\0" + p),
    "loopback, big-endian": (108, lambda p: b"\0\0\0\2" + p),
    "802.11": (105, lambda p: Dot11(type=2, FCfield=1) / _snap(p)),
    "802.11 between access points": (105, lambda p: Dot11(type=2, FCfield=3) / _snap(p)),
    "radiotap": (127, lambda p: RadioTap() / Dot11(type=2, subtype=8) / Dot11QoS() / _snap(p)),
    "a-msdu": (105, lambda p: bytes(Dot11(type=2, subtype=8)) + b"\x80\0" + _subframe(p)),
    "ip in ip": (1, lambda p: outer(proto=4) / p),
    "ip in ipv6": (1, lambda p: ether() / IPv6(src="2001:db8::1", dst="2001:db8::2", nh=4) / p),
    "gre": (1, lambda p: outer() / GRE(proto=0x0800) / p),
    "gre with options": (
        1,
        lambda p: outer() / GRE(chksum_present=1, key_present=1, seqnum_present=1, proto=0x0800) / p,
    ),
    "bridged gre": (1, lambda p: outer() / GRE(proto=0x6558) / _bridged(p)),
    "erspan 1": (1, lambda p: outer() / GRE(proto=0x88BE) / _bridged(p)),
    "erspan 2": (1, lambda p: outer() / GRE(proto=0x88BE, seqnum_present=1) / ERSPAN_II() / _bridged(p)),
    "erspan 3": (1, lambda p: outer() / GRE(proto=0x22EB, seqnum_present=1) / ERSPAN_III() / _bridged(p)),
    "vxlan": (1, lambda p: outer() / UDP(sport=len(p), dport=4789) / VXLAN(flags=8, vni=5) / _bridged(p)),
    "geneve": (1, lambda p: outer() / UDP(sport=len(p), dport=6081) / GENEVE(proto=0x6558) / _bridged(p)),
    "gtp": (1, lambda p: outer() / UDP(sport=2152, dport=2152) / GTP_U_Header(gtp_type=255, teid=len(p)) / p),
    "gtp for 5g": (
        1,
        lambda p: (
            outer()
            / UDP(sport=2152, dport=2152)
            / GTP_U_Header(gtp_type=255, E=1, next_ex=0x85)
            / GTPPDUSessionContainer()
            / p
        ),
    ),
}
