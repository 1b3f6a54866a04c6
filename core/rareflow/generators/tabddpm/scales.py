"""From rows to the numbers that a network denoises, and back."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rareflow.features.ragged import Array

_SPREAD = 12**0.5  # gives evenly spread ranks a variance of 1


class Scale(ABC):
    @abstractmethod
    def encode(self, rows: Array) -> Array: ...

    @abstractmethod
    def decode(self, numbers: Array) -> Array: ...

    def calibrate(self, probe: Callable[[], Array]) -> None:  # noqa: B027
        """Adjust `decode` to a trained network, whose output `probe` draws."""


class Standard(Scale):
    """The paper's: zero mean and unit variance, with a category as its number."""

    def __init__(self, rows: Array, is_category: Array) -> None:
        self._mean, self._deviation = rows.mean(axis=0), np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
        self._is_category, self._last = is_category, rows.max(axis=0)

    def encode(self, rows: Array) -> Array:
        return np.asarray((rows - self._mean) / self._deviation)

    def decode(self, numbers: Array) -> Array:
        rows = numbers * self._deviation + self._mean
        return np.asarray(np.where(self._is_category, np.rint(rows).clip(0, self._last), rows))


class Ranks(Scale):
    """A number becomes its rank, which tames any tail, and a category becomes a flag for each.

    A value that recurs, such as a spike at zero, owns a whole span of ranks, and so comes back exactly.
    A constant is not modelled, nor is a column that equals another.
    """

    def __init__(self, rows: Array, is_category: Array) -> None:
        firsts: dict[tuple[bool, bytes], int] = {}
        keys = zip(is_category.tolist(), map(np.ndarray.tobytes, rows.T), strict=True)
        self._sources = np.array([firsts.setdefault(each, place) for place, each in enumerate(keys)])
        self._constants = rows[0]
        self._probe: Array | None = None
        self._numbers: dict[int, tuple[Array, Array, Array]] = {}
        self._categories: dict[int, Array] = {}
        for place in firsts.values():
            values, counts = np.unique(rows[:, place], return_counts=True)
            if len(values) > 1 and is_category[place]:
                self._categories[place] = values
            elif len(values) > 1:
                middles = ((np.cumsum(counts) - counts / 2) / len(rows) - 0.5) * _SPREAD
                self._numbers[place] = values, middles, (counts > 1) * counts / len(rows) / 2 * _SPREAD

    def encode(self, rows: Array) -> Array:
        ranks = [np.interp(rows[:, place], *each[:2]) for place, each in self._numbers.items()]
        flags = [2.0 * (rows[:, [place]] == values) - 1 for place, values in self._categories.items()]
        return np.column_stack([np.zeros((len(rows), int(not ranks and not flags))), *ranks, *flags])

    def calibrate(self, probe: Callable[[], Array]) -> None:
        """A small network shrinks towards the middle. Ranking its output anew gives the tails back."""
        self._probe = np.sort(probe(), axis=0)

    def decode(self, numbers: Array) -> Array:
        rows, at = np.tile(self._constants, (len(numbers), 1)), len(self._numbers)
        for index, (place, (values, middles, reach)) in enumerate(self._numbers.items()):
            ranks = numbers[:, index]
            if self._probe is not None:
                ranks = (
                    np.interp(ranks, self._probe[:, index], np.linspace(-0.5, 0.5, len(self._probe)))
                    * _SPREAD
                )
            knots = np.maximum.accumulate(np.column_stack([middles - reach, middles + reach]).ravel())
            rows[:, place] = np.interp(ranks, knots, np.repeat(values, 2))
        for place, values in self._categories.items():
            rows[:, place] = values[numbers[:, at : (at := at + len(values))].argmax(axis=1)]
        return rows[:, self._sources]
