"""Bytes that a project does not keep, read from its captures."""

from collections.abc import Iterator

import numpy as np

from rareflow.capture.frames import list_frames
from rareflow.capture.model import HEAD_BYTES, HEAD_PACKETS
from rareflow.capture.source import Source
from rareflow.features.payloads import no_payloads
from rareflow.features.ragged import Array, Ragged
from rareflow.features.vectors import VectorReader, no_vectors, unmasked, voters
from rareflow.project.captures import read_column, reopened
from rareflow.project.session_table import SessionTable
from rareflow.project.store import Project


def unmasked_payloads(project: Project, table: SessionTable, ids: Array) -> Ragged:
    """As `payload_rows`, without the blanking. A packet that came in fragments stays blank."""
    parts = [no_payloads(0)]
    for source, batches in _by_capture(project, table, ids):
        frames = list_frames(source.data)
        for packets in batches:
            kept = packets.where(~packets.values["redundant"]).head(HEAD_PACKETS)
            found = frames[np.searchsorted(frames["offset"], kept.values["frame_offset"])]
            places = found["payload"][:, None] + np.arange(HEAD_BYTES)
            rows = source.data.take(places, mode="clip") * (places < found["end"][:, None])
            parts.append(Ragged(rows, kept.counts))
    return Ragged.join(parts)


def read_vectors(project: Project, table: SessionTable, ids: Array, count: int, masked: bool) -> Ragged:
    """The bytes view of the sessions `ids`, with at most `count` packets each."""
    parts, reader = [no_vectors()], VectorReader()
    for source, batches in _by_capture(project, table, ids):
        kept = Ragged.join([voters(packets, count) for packets in batches])
        vectors = reader.masked(source, kept.values) if masked else unmasked(source.data, kept.values)
        parts.append(Ragged(vectors, kept.counts))
    return Ragged.join(parts)


def _by_capture(
    project: Project, table: SessionTable, ids: Array
) -> Iterator[tuple[Source, Iterator[Ragged]]]:
    """Each capture, and the packets of its sessions among `ids`."""
    for own in np.split(ids, np.flatnonzero(np.diff(table.capture_of[ids])) + 1) if len(ids) else []:
        capture = table.captures[table.capture_of[own[0]]]
        yield reopened(capture.path, capture.sha256), read_column(project, table.rows, own, "packets")
