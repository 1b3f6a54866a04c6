"""A session as a sequence of steps: its TLS records in the `records` view, its packets in `packets`."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from rareflow.capture.model import APPLICATION_DATA, HANDSHAKE
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import Column, are_rows, as_steps

View = Literal["records", "packets", "table"]
MAX_STEPS = 256
RECORD_HEADER = 5
_ARRAYS, _RAGGED = ("labels", "statistics", "groups"), ("steps", "payloads", "windows", "vectors")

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


def segment_steps(packets: Ragged) -> Ragged:
    """TCP payload lengths in the place of records: what a TLS session is without reconstruction."""
    kept = without_redundant(packets)
    kept = kept.where(kept.values["payload"] > 0).head(MAX_STEPS)
    types = np.where(kept.positions > 0, APPLICATION_DATA, HANDSHAKE)
    return _steps(kept, kept.values["payload"] * kept.values["direction"], types, RECORD_HEADER)


def without_redundant(packets: Ragged) -> Ragged:
    """Drop retransmissions, duplicate ACKs and resets. A session's first packet always stays."""
    return packets.where(~packets.values["redundant"] | (packets.positions == 0))


def _steps(source: Ragged, lengths: Array, types: Array, headers: Array | int) -> Ragged:
    steps, times = np.empty(len(source.values), STEP), source.values["time"]
    steps["length"], steps["type"], steps["header"] = lengths, types, headers
    steps["gap"] = np.where(source.positions > 0, np.diff(times, prepend=times[:1]) / 1e9, 0)
    return Ragged(steps, source.counts)


def are_records(steps: Ragged) -> bool:
    return bool(np.all(steps.values["header"][:1] == RECORD_HEADER))


def payload_sizes(steps: Array) -> Array:
    """A record's length leaves out its header, and a packet's counts it."""
    return np.asarray(np.abs(steps["length"]) - steps["header"] * (steps["header"] != RECORD_HEADER))


def pack_steps(steps: Ragged) -> dict[str, Array]:
    """As arrays of plain numbers, which any file format can hold."""
    if are_rows(steps):
        return {"rows": steps.values}
    return {"counts": steps.counts, **{name: steps.values[name] for name in STEP.names or ()}}


def unpack_steps(arrays: dict[str, Array]) -> Ragged:
    if "rows" in arrays:
        return as_steps(arrays["rows"])
    values = np.empty(arrays["counts"].sum(), STEP)
    for name in STEP.names or ():
        values[name] = arrays[name]
    return Ragged(values, arrays["counts"])


def ranks_in_class(labels: Array) -> Array:
    """For each entry, how many before it have its label."""
    order, ranks = np.argsort(labels, kind="stable"), np.empty(len(labels), np.int64)
    ranks[order] = Ragged(order, np.bincount(labels)).positions
    return ranks


def capped(labels: Array, limits: Array, rng: np.random.Generator) -> Array:
    """The ascending indices of a random choice that holds at most each class's limit."""
    order = rng.permutation(len(labels))
    return np.sort(order[ranks_in_class(labels[order]) < limits[labels[order]]])


class Sessions(Protocol):
    """Labelled sessions, real or generated."""

    @property
    def steps(self) -> Ragged: ...

    @property
    def labels(self) -> Array: ...

    def take(self, indices: Array) -> Self: ...


@dataclass(frozen=True)
class Examples:
    """Labelled sessions as models take them: no address, port, clock time or name is here."""

    view: View
    classes: tuple[str, ...]
    steps: Ragged
    labels: Array  # indices into `classes`
    statistics: Array
    groups: Array  # sessions that are not independent, such as those of one capture, share a number
    payloads: Ragged | None = None  # rows of the payload image, for the methods that read it
    columns: tuple[Column, ...] = ()  # of the table view
    grouping: str = "captures"  # what the groups are
    windows: Ragged | None = None  # each packet's TCP window, wherever the packets view has payloads
    ids: Array | None = None  # in their project, by which more of them can be read
    vectors: Ragged | None = None  # the bytes view: whole packets, for the methods that read them
    unlabelled: Ragged | None = None  # the steps of sessions that may be learnt from beside these
    other: Examples | None = None  # of another project

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_counts(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.classes))

    def take(self, indices: Array) -> Examples:
        arrays = {name: getattr(self, name)[indices] for name in _ARRAYS}
        arrays |= {
            name: each.take(indices)
            for name in ("ids", *_RAGGED)
            if (each := getattr(self, name)) is not None
        }
        return replace(self, **arrays)

    def join(self, other: Examples) -> Examples:
        arrays: dict[str, Any] = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in _ARRAYS}
        for name in _RAGGED:
            both = [getattr(each, name) for each in (self, other)]
            arrays[name] = None if any(each is None for each in both) else Ragged.join(both)
        return replace(self, ids=None, **arrays)

    def at_most(self, limits: Array | int, rng: np.random.Generator) -> Examples:
        """A random choice of sessions, with a limit for each class or one for all."""
        return self.take(capped(self.labels, np.resize(limits, len(self.classes)), rng))


def some_of[Some: Sessions](sessions: Some, label: int, count: int) -> Some:
    """A random few of one class: always the same ones, whatever they are compared with."""
    return sessions.take(
        np.random.default_rng(label).permutation(np.flatnonzero(sessions.labels == label))[:count]
    )


def are_rare(counts: Array) -> Array:
    """For each class, whether it has under half the sessions of the largest."""
    return np.asarray(2 * counts < counts.max())
