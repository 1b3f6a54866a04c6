"""A session as a sequence of steps: its TLS records in the `records` view, its packets in `packets`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rareflow.features.ragged import Array, Ragged

View = Literal["records", "packets"]
MAX_STEPS = 256
RECORD_HEADER = 5

STEP = np.dtype(
    [
        ("length", "<i4"),  # of the record body or the IP packet; client +, server -
        ("gap", "<f4"),  # seconds since the step before
        ("type", "u1"),  # the record's content type, or the packet's TCP flags
        ("header", "u1"),  # bytes of record header, or of IP and transport headers
    ]
)


def record_steps(records: Ragged) -> Ragged:
    kept = records.head(MAX_STEPS)
    return _steps(kept, kept.values["length"], kept.values["type"], RECORD_HEADER)


def packet_steps(packets: Ragged) -> Ragged:
    kept = without_redundant(packets).head(MAX_STEPS)
    rows = kept.values
    header = np.minimum(rows["length"] - rows["payload"], 255)
    return _steps(kept, rows["length"] * rows["direction"], rows["flags"], header)


def without_redundant(packets: Ragged) -> Ragged:
    """Drop retransmissions, duplicate ACKs and resets. A session's first packet always stays."""
    return packets.where(~packets.values["redundant"] | (packets.positions == 0))


def _steps(source: Ragged, lengths: Array, types: Array, headers: Array | int) -> Ragged:
    steps, times = np.empty(len(source.values), STEP), source.values["time"]
    steps["length"], steps["type"], steps["header"] = lengths, types, headers
    steps["gap"] = np.where(source.positions > 0, np.diff(times, prepend=times[:1]) / 1e9, 0)
    return Ragged(steps, source.counts)


@dataclass(frozen=True)
class Examples:
    """Labelled sessions as models take them: no address, port, clock time or name is here."""

    view: View
    classes: tuple[str, ...]
    steps: Ragged
    labels: Array  # indices into `classes`
    statistics: Array
    groups: Array  # sessions that are not independent, such as those of one capture, share a number

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_counts(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.classes))

    def take(self, indices: Array) -> "Examples":
        columns = (self.labels[indices], self.statistics[indices], self.groups[indices])
        return Examples(self.view, self.classes, self.steps.take(indices), *columns)
