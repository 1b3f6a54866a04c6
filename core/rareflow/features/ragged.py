"""Many sequences of different lengths in one flat array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def chunks(count: int, size: int) -> list[Array]:
    """The indices below `count`, at most `size` at a time."""
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class Ragged:
    values: Array
    counts: Array

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> Ragged:
        return cls(np.concatenate(sequences), np.array([len(each) for each in sequences]))

    @classmethod
    def join(cls, parts: Sequence[Ragged]) -> Ragged:
        return cls(np.concatenate([p.values for p in parts]), np.concatenate([p.counts for p in parts]))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.counts, dtype=np.int64) - self.counts

    @cached_property
    def owners(self) -> Array:
        """For each value, the sequence that it belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def positions(self) -> Array:
        """For each value, its place in its sequence."""
        return np.asarray(np.arange(len(self.values)) - self.starts[self.owners])

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index] + self.counts[index]]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indices: Array, limit: int | None = None) -> Ragged:
        """Some of the sequences, each cut to `limit` values if that is given."""
        counts = self.counts[indices] if limit is None else np.minimum(self.counts[indices], limit)
        shifts = self.starts[indices] - (np.cumsum(counts, dtype=np.int64) - counts)
        return Ragged(self.values.take(np.arange(counts.sum()) + np.repeat(shifts, counts), axis=0), counts)

    def head(self, limit: int) -> Ragged:
        return self.take(np.arange(len(self)), limit)

    def where(self, keep: Array) -> Ragged:
        """The same sequences with only the values that `keep` marks."""
        return Ragged(self.values.compress(keep), np.bincount(self.owners[keep], minlength=len(self)))

    def distinct(self, values: Array) -> tuple[Array, Array]:
        """The whole numbers `values`, once for each sequence that has them, and those sequences."""
        return np.divmod(np.unique(values.astype(np.int64) * len(self) + self.owners), len(self))

    def runs(self, values: Array, *keys: Array) -> tuple[Ragged, Array]:
        """The total of `values` in each run over which no key changes, and a mask of where runs start."""
        opens = np.any([self.positions == 0, *(key != np.roll(key, 1) for key in keys)], axis=0)
        totals = np.bincount(np.cumsum(opens) - 1, values).astype(np.int64)
        return Ragged(totals, self.sums(opens).astype(np.int64)), opens

    def sums(self, values: Array) -> Array:
        """Each sequence's total of `values`, which has an entry for each value here."""
        return np.bincount(self.owners, values, len(self))

    def maxima(self, values: Array) -> Array:
        """As `sums`, for the largest of values that are never negative."""
        largest = np.zeros(len(self), values.dtype)
        np.maximum.at(largest, self.owners, values)
        return largest

    def padded(self, values: Array, width: int) -> Array:
        """As `sums`, for a matrix of each sequence's first `width` entries, padded with zeros."""
        matrix, keep = np.zeros((len(self), width), values.dtype), self.positions < width
        matrix[self.owners[keep], self.positions[keep]] = values[keep]
        return matrix
