"""The bytes view: a session's first packets with payload, as the DA-Transfer paper's vectors (3.1.2)."""

import numpy as np

from rareflow.capture.frames import list_frames
from rareflow.capture.model import HEAD_PACKETS, Batch, Bytes
from rareflow.capture.reader import Reader
from rareflow.capture.source import Source
from rareflow.features.flow_bytes import HEADER_FIELDS, header_fields
from rareflow.features.payloads import forged_captures
from rareflow.features.ragged import Array, Ragged

VECTOR_BYTES = 1500
_TCP_HEADER = 20
_ADDRESSES = {4: slice(12, 20), 6: slice(8, 40)}


def no_vectors() -> Ragged:
    return Ragged(np.empty((0, VECTOR_BYTES), np.uint8), np.empty(0, np.int64))


def voters(packets: Ragged, count: int) -> Ragged:
    """The first packets with payload. A session that has none is stood for by its first packet."""
    kept = packets.where(~packets.values["redundant"] | (packets.positions == 0)).head(HEAD_PACKETS)
    loaded = kept.values["payload"] > 0
    return kept.where(loaded | (kept.positions == 0) & (kept.sums(loaded) == 0)[kept.owners]).head(count)


class VectorReader:
    def __init__(self) -> None:
        self._reader = Reader(head_bytes=VECTOR_BYTES)

    def masked(self, source: Source, packets: Array) -> Array:
        """Of the headers, the length, flags and window. Of the payload, what the reader does not blank."""
        vectors, offsets = _headers(packets), packets["frame_offset"]
        order = np.argsort(offsets)
        for batch in self._reader.read(source).batches:
            found = batch.packets["frame_offset"]
            wanted = order[np.searchsorted(offsets[order], found).clip(max=len(order) - 1)]
            _add_payloads(vectors, wanted, batch, offsets[wanted] == found)
        return vectors

    def forged(self, steps: Ragged, count: int) -> Ragged:
        """Those of generated sessions."""
        parts = [no_vectors()]
        for source in forged_captures(steps):
            batches = self._reader.read(source).batches
            kept = Ragged.join([voters(Ragged(b.packets, b.sessions["packets"]), count) for b in batches])
            parts.append(Ragged(self.masked(source, kept.values), kept.counts))
        return Ragged.join(parts)


def unmasked(data: Bytes, packets: Array) -> Array:
    """As the paper has them: all but the addresses. Of a packet that came in fragments, the masked header."""
    vectors, frames = _headers(packets), list_frames(data)
    found = frames[np.searchsorted(frames["offset"], packets["frame_offset"])]
    for vector, (ip, transport, payload, end) in zip(
        vectors, found[["ip", "transport", "payload", "end"]].tolist(), strict=True
    ):
        if end:
            padding = np.zeros(max(_TCP_HEADER - (payload - transport), 0), np.uint8)
            whole = np.concatenate([data[ip:payload], padding, data[payload:end]])[:VECTOR_BYTES]
            whole[_ADDRESSES[6 if data[ip] >> 4 == 6 else 4]] = 0
            vector[HEADER_FIELDS], vector[: len(whole)] = 0, whole
    return vectors


def _headers(packets: Array) -> Array:
    vectors = np.zeros((len(packets), VECTOR_BYTES), np.uint8)
    vectors[:, HEADER_FIELDS] = header_fields(packets["length"], packets["flags"], packets["window"])
    return vectors


def _add_payloads(vectors: Array, places: Array, batch: Batch, chosen: Array) -> None:
    """Only TLS sessions have anything to show, so no UDP header needs padding here."""
    packets = batch.packets
    heads = Ragged(batch.heads, packets["head_bytes"].astype(np.int64))
    for index in np.flatnonzero(chosen & (heads.counts > 0)).tolist():
        room = vectors[places[index], packets["length"][index] - packets["payload"][index] :]
        room[: heads.counts[index]] = heads[index][: len(room)]
