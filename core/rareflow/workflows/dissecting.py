"""Dissect one packet, from its capture."""

from functools import lru_cache
from pathlib import Path

from rareflow.capture.source import Source, open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.workflows.browsing import SessionDetail


def dissect_packet(detail: SessionDetail, index: int) -> str:
    """The fields and bytes of the frame that carried one of a session's packets."""
    from scapy.config import conf
    from scapy.layers import dot11, inet, inet6, l2, ppp, vxlan  # noqa: F401  they register their layers
    from scapy.packet import Raw
    from scapy.utils import hexdump

    packet, path = detail.packets[index], Path(detail.capture.path)
    try:
        source = _open(path, path.stat().st_mtime_ns)
    except (CaptureError, OSError) as error:
        raise RareflowError(f"{path} cannot be read. If it moved, import it from its new place.") from error
    if source.sha256 != detail.capture.sha256:
        raise RareflowError(f"{path} has changed since it was imported.")
    frame = source.data[packet["frame_offset"] :][: packet["frame_bytes"]].tobytes()
    try:
        dissected = conf.l2types.num2layer.get(int(packet["link"]), Raw)(frame)
    except Exception:  # scapy raises whatever a cut frame runs it into
        dissected = Raw(frame)
    return f"{dissected.show(dump=True)}\n{hexdump(frame, dump=True)}"


@lru_cache(maxsize=1)
def _open(path: Path, modified: int) -> Source:
    return open_source(path)
