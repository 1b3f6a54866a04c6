"""Every frame of a capture, with the places of its headers."""

import numpy as np

from rareflow.capture import containers, cursor, limits
from rareflow.capture.compiled import Row, compiled, kernel
from rareflow.capture.cursor import DECODED, FRAGMENT, LINK, PROTOCOL, SUBFRAME
from rareflow.capture.model import TCP, UDP, Bytes, Rows
from rareflow.capture.scan import peel

FRAME = np.dtype(
    [
        *((name, "i8") for name in ("time", "link", "offset", "bytes", "wire_bytes")),
        *((name, "i8") for name in ("ip", "transport", "payload", "end")),  # offsets; 0 if there is none
        ("plain", "?"),  # whole, and with no length or checksum outside its one IP packet
    ]
)
_PPPOE_LINK = LINK + 51
_CHUNK = 2**16


def list_frames(data: Bytes) -> Rows:
    """In the file's order, as far as the file can be read."""
    file, at = np.zeros(1, containers.CONTAINER), np.zeros(1, cursor.CURSOR)
    interfaces, parts = np.empty(limits.INTERFACES, containers.INTERFACE), list[Rows]()
    while not parts or len(parts[-1]) == _CHUNK:
        chunk = np.zeros(_CHUNK, FRAME)
        parts.append(chunk[: _list(data, file, interfaces, at, chunk)])
    return np.concatenate(parts)


@kernel
def _list(data: Bytes, files: Rows, interfaces: Rows, cursors: Rows, out: Rows) -> int:
    for count in range(len(out)):
        if containers.next_frame(data, files[0], interfaces, cursors[0]) != containers.FRAME:
            return count
        _describe(data, cursors[0], out[count])
    return len(out)


@compiled
def _describe(data: Bytes, at: Row, frame: Row) -> None:
    frame.time, frame.link, frame.offset = at.time, at.link, at.frame_offset
    frame.bytes, frame.wire_bytes = at.frame_bytes, at.wire_end - at.frame_offset
    at.depth = at.network = at.vlan = at.next_subframe = 0
    layer, wrapped, transport, ip_layers = LINK + at.link, False, 0, 0
    while layer >= 0 and layer not in (DECODED, FRAGMENT, SUBFRAME):
        wrapped |= layer in (cursor.LLC, cursor.PPPOE, _PPPOE_LINK)
        ip_layers += PROTOCOL <= layer < LINK
        if layer in (PROTOCOL + TCP, PROTOCOL + UDP):
            transport = at.position
        layer = peel(data, at, layer)
    if layer == DECODED:
        frame.ip, frame.transport, frame.payload, frame.end = at.ip_start, transport, at.position, at.end
        frame.plain = ip_layers == 1 and not wrapped and at.end == at.wire_end
