"""The state that the layers of one packet share, and the names by which one layer hands over to the next.

A layer is a function that moves the cursor past its header and returns what follows: an EtherType,
`PROTOCOL` plus an IP protocol, `LINK` plus a link type, one of the names below, or a reason to leave out.
"""

import numpy as np

from rareflow.capture import limits

CURSOR = np.dtype(
    [
        (name, "i8")
        for name in (
            *("time", "link", "frame_offset", "frame_bytes", "comment_offset", "comment_bytes"),
            *("position", "end", "wire_end"),  # `wire_end` is where `end` would be without a snaplen
            *("frames", "depth", "network", "vlan", "next_subframe"),
            *("source_high", "source_low", "target_high", "target_low", "ip_start", "ip_protocol"),
            *("fragment_id", "fragment_offset", "more_fragments"),
            *("source_port", "target_port", "sequence", "acknowledged", "flags", "window"),
        )
    ]
)

IPV4, IPV6, VLAN, MPLS, PPPOE, BRIDGED, PPP_FRAME = 0x0800, 0x86DD, 0x8100, 0x8847, 0x8864, 0x6558, 0x880B
PADDED_BYTES = 46  # Ethernet pads shorter payloads to this
PROTOCOL, LINK = 0x10000, 0x20000
ETHERNET, PPP, RAW_IP, WIFI = LINK + 1, LINK + 9, LINK + 101, LINK + 105
LLC, FRAGMENT, SUBFRAME, DECODED = range(0x30000, 0x30004)

NOT_IP, NOT_TCP_OR_UDP, UNKNOWN_LINK, ENCRYPTED, MALFORMED, UNFINISHED, TOO_DEEP = range(-1, -8, -1)
LEFT_OUT = {
    NOT_IP: "not IP (ARP and the like)",
    NOT_TCP_OR_UDP: "neither TCP nor UDP (ICMP and the like)",
    UNKNOWN_LINK: "unsupported link type",
    ENCRYPTED: "encrypted 802.11",
    MALFORMED: "headers malformed or cut short",
    UNFINISHED: "IP fragments that never completed",
    TOO_DEEP: f"past the limit of {limits.TUNNEL_DEPTH} nested tunnels",
}
