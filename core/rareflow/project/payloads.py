"""Payload bytes as they were sent, read from the captures. A project keeps only blanked ones."""

import numpy as np

from rareflow.capture.frames import list_frames
from rareflow.capture.model import HEAD_BYTES, HEAD_PACKETS
from rareflow.features.payloads import no_payloads
from rareflow.features.ragged import Array, Ragged
from rareflow.project.captures import read_column, reopened
from rareflow.project.session_table import SessionTable
from rareflow.project.store import Project


def unmasked_payloads(project: Project, table: SessionTable, ids: Array) -> Ragged:
    """As `payload_rows`, without the blanking. A packet that came in fragments stays blank."""
    parts = [no_payloads(0)]
    for own in np.split(ids, np.flatnonzero(np.diff(table.capture_of[ids])) + 1) if len(ids) else []:
        capture = table.captures[table.capture_of[own[0]]]
        data = reopened(capture.path, capture.sha256).data
        frames = list_frames(data)
        for packets in read_column(project, table.rows, own, "packets"):
            kept = packets.where(~packets.values["redundant"]).head(HEAD_PACKETS)
            found = frames[np.searchsorted(frames["offset"], kept.values["frame_offset"])]
            places = found["payload"][:, None] + np.arange(HEAD_BYTES)
            parts.append(
                Ragged(data.take(places, mode="clip") * (places < found["end"][:, None]), kept.counts)
            )
    return Ragged.join(parts)
