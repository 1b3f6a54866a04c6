"""Version 1 of the Community ID, by which Zeek, Suricata and Wireshark name a flow."""

import struct
from base64 import b64encode
from hashlib import sha1

from rareflow.capture.model import Rows

_MAPPED = bytes(10) + b"\xff\xff"
_FIELDS = ["client_high", "client_low", "client_port", "server_high", "server_low", "server_port", "protocol"]
_END = struct.Struct(">QQH")


def community_ids(sessions: Rows) -> list[str]:
    ids = []
    for *ends, protocol in sessions[_FIELDS].tolist():
        low, high = sorted((_END.pack(*ends[:3]), _END.pack(*ends[3:])))
        start = len(_MAPPED) * low.startswith(_MAPPED)
        digest = sha1(b"\0\0%b%b%c\0%b%b" % (low[start:16], high[start:16], protocol, low[16:], high[16:]))
        ids.append("1:" + b64encode(digest.digest()).decode())
    return ids
