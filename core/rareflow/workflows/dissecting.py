"""One session's frames, from its capture."""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from rareflow.capture.source import Source
from rareflow.capture.writing import interfaces_header, nanosecond_frame
from rareflow.errors import RareflowError
from rareflow.features.carriers import are_in_order, carriers
from rareflow.features.ragged import Ragged
from rareflow.files import replacing
from rareflow.project.captures import refuse_to_overwrite, reopened
from rareflow.project.session_table import Session
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import load_table
from rareflow.workflows.browsing import SessionDetail, session_detail

_SLACK = 2e-6  # seconds: a float holds a time no more exactly


def dissect_packet(detail: SessionDetail, index: int) -> str:
    """The fields and bytes of the frame that carried one of a session's packets."""
    (frame,) = _frames(detail, [index])
    lines = (frame[at : at + 16] for at in range(0, len(frame), 16))
    dump = (
        f"{16 * at:04x}  {line.hex(' '):47}  {re.sub(rb'[^ -~]', b'.', line).decode()}"
        for at, line in enumerate(lines)
    )
    fields = (
        _fields(frame, int(detail.packets["link"][index]))
        if find_spec("scapy")
        else "This installation has no scapy to show the fields.\n"
    )
    return "\n".join([fields, *dump])


def _fields(frame: bytes, link: int) -> str:
    from scapy.config import conf
    from scapy.layers import dot11, inet, inet6, l2, ppp, vxlan  # noqa: F401  they register their layers
    from scapy.packet import Raw

    try:
        dissected = conf.l2types.num2layer.get(link, Raw)(frame)
    except Exception:  # scapy raises whatever a cut frame runs it into
        dissected = Raw(frame)
    return str(dissected.show(dump=True))


def record_carriers(detail: SessionDetail) -> Ragged:
    """Each record's packets. Only a session whose segments came out of order needs its capture."""
    stored = detail.packets, detail.records, detail.heads
    if are_in_order(*stored):
        return carriers(*stored)
    numbers, ports = [], (detail.session.client_port, detail.session.server_port)
    frames = _frames(detail, range(len(detail.packets)))
    for frame, (direction, window) in zip(
        frames, detail.packets[["direction", "window"]].tolist(), strict=True
    ):
        # The ports and the window mark the TCP header, whatever it is wrapped in.
        before, after = (
            re.escape(each) for each in (struct.pack(">HH", *ports[::direction]), struct.pack(">H", window))
        )
        found = re.search(before + b"(.{4}).{6}" + after, frame, re.DOTALL)
        if not found:
            raise RareflowError("The segments of this session came in fragments, and cannot be traced.")
        numbers.append(int.from_bytes(found[1]))
    return carriers(*stored, np.array(numbers))


def save_session(project: AnyPath, session_id: int, path: AnyPath) -> None:
    """Write one session's frames, as they were captured, to a pcapng file."""
    path = Path(path)
    if path.suffix.lower() != ".pcapng":
        raise RareflowError(f"Cannot write {path.name}: end the name in .pcapng.")
    with open_project(project) as opened:
        table = load_table(opened)
        refuse_to_overwrite(table.captures, path)
        detail = session_detail(project, session_id, table)
        _, distinct = np.unique(detail.packets["frame_offset"], return_index=True)  # a frame may hold several
        packets = detail.packets[distinct]
        links, interfaces = np.unique(packets["link"], return_inverse=True)
        with replacing(path) as file:
            file.write(interfaces_header(links.tolist()))
            for interface, packet, frame in zip(
                interfaces.tolist(), packets, _frames(detail, distinct), strict=True
            ):
                sent = max(len(frame), int(packet["length"]))
                file.write(nanosecond_frame(interface, int(packet["time"]), frame, sent))


def wireshark_filter(session: Session) -> str:
    """A display filter for the session in its capture. The times tell apart those that share their ports."""
    ip = "ipv6" if ":" in session.client_ip else "ip"
    ends = (f"{ip}.addr == {session.client_ip}", f"{ip}.addr == {session.server_ip}")
    ports = (f"{session.protocol}.port == {port}" for port in (session.client_port, session.server_port))
    first, last = session.start - _SLACK, session.start + session.duration + _SLACK
    return " && ".join(
        [*ends, *ports, f"frame.time_epoch >= {max(first, 0):.6f}", f"frame.time_epoch <= {last:.6f}"]
    )


def _frames(detail: SessionDetail, indices: Iterable[int]) -> Iterator[bytes]:
    path = Path(detail.capture.path)
    data = _open(
        detail.capture.path, detail.capture.sha256, path.stat().st_mtime_ns if path.exists() else 0
    ).data
    for packet in map(detail.packets.__getitem__, indices):
        yield data[packet["frame_offset"] :][: packet["frame_bytes"]].tobytes()


@lru_cache(maxsize=1)
def _open(path: str, sha256: str, modified: int) -> Source:
    return reopened(path, sha256)
