"""Dissect one packet, from its capture."""

from functools import lru_cache
from pathlib import Path

from rareflow.capture.source import Source
from rareflow.project.captures import reopened
from rareflow.workflows.browsing import SessionDetail


def dissect_packet(detail: SessionDetail, index: int) -> str:
    """The fields and bytes of the frame that carried one of a session's packets."""
    from scapy.config import conf
    from scapy.layers import dot11, inet, inet6, l2, ppp, vxlan  # noqa: F401  they register their layers
    from scapy.packet import Raw
    from scapy.utils import hexdump

    packet, path = detail.packets[index], Path(detail.capture.path)
    source = _open(
        detail.capture.path, detail.capture.sha256, path.stat().st_mtime_ns if path.exists() else 0
    )
    frame = source.data[packet["frame_offset"] :][: packet["frame_bytes"]].tobytes()
    try:
        dissected = conf.l2types.num2layer.get(int(packet["link"]), Raw)(frame)
    except Exception:  # scapy raises whatever a cut frame runs it into
        dissected = Raw(frame)
    return f"{dissected.show(dump=True)}\n{hexdump(frame, dump=True)}"


@lru_cache(maxsize=1)
def _open(path: str, sha256: str, modified: int) -> Source:
    return reopened(path, sha256)
