"""Which TCP segments carried each TLS record."""

import numpy as np

from rareflow.capture.model import Bytes, Rows
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import RECORD_HEADER


def carriers(packets: Rows, records: Rows, heads: Bytes, sequence_numbers: Array | None = None) -> Ragged:
    """Each record's packets, as indices. Without sequence numbers, packets are taken to be in order."""
    pairs, revealed = [np.empty((2, 0), np.int64)], Ragged(heads, packets["head_bytes"].astype(np.int64))
    for direction in (1, -1):
        own = np.flatnonzero(
            (packets["direction"] == direction) & (packets["payload"] > 0) & ~packets["redundant"]
        )
        chosen, sizes = (
            np.flatnonzero(np.sign(records["length"]) == direction),
            packets["payload"][own].astype(np.int64),
        )
        if not len(chosen):
            continue
        starts = np.cumsum(sizes) - sizes
        if sequence_numbers is not None:  # which wrap around
            starts = np.cumsum(
                np.diff(sequence_numbers[own], prepend=sequence_numbers[own[0]]).astype(np.int32)
            )
        # What comes before TLS is blanked, so the first byte that shows opens the first record.
        shown = (starts[at] + np.flatnonzero(revealed[own[at]])[:1] for at in np.argsort(starts))
        origin = next((int(each[0]) for each in shown if len(each)), 0)
        ends = origin + np.cumsum(np.abs(records["length"][chosen].astype(np.int64)) + RECORD_HEADER)
        first = np.searchsorted(ends, starts, side="right")
        last = np.searchsorted(ends, starts + sizes - 1, side="right").clip(max=len(chosen) - 1)
        counts = np.where(starts + sizes > origin, last + 1 - first, 0).clip(0)
        spans = Ragged(np.empty(counts.sum()), counts)
        pairs.append(np.array([chosen[first[spans.owners] + spans.positions], own[spans.owners]]))
    record, packet = np.hstack(pairs)
    kept = packet <= records["packet"][record]  # later ones only repeat bytes
    record, packet = record[kept], packet[kept]
    return Ragged(packet[np.argsort(record, kind="stable")], np.bincount(record, minlength=len(records)))


def are_in_order(packets: Rows, records: Rows, heads: Bytes) -> bool:
    """Whether each record ends where the reader saw it end, even without sequence numbers."""
    found = carriers(packets, records, heads)
    return bool(found.counts.all() and np.array_equal(found.maxima(found.values), records["packet"]))
