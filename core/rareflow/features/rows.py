"""The `table` view: a session is one row of numbers.

Rows travel as sequences of one step each, so that all that takes and joins sessions serves them too.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareflow.features.ragged import Array, Ragged

UNKNOWN = -1  # the code of a category that a column does not list
_FLAGGED = 100  # categories of a column


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[str, ...] = ()  # if it has any, a row holds an index into them

    def shown(self, value: float) -> str | int | float:
        if self.categories:
            return self.categories[int(value)]
        return int(value) if float(value).is_integer() else float(value)


def columns_from_json(data: Iterable[dict[str, Any]]) -> tuple[Column, ...]:
    return tuple(Column(str(each["name"]), tuple(map(str, each["categories"]))) for each in data)


def categorical(columns: Sequence[Column]) -> Array:
    return np.array([bool(each.categories) for each in columns], bool)


def as_steps(rows: Array) -> Ragged:
    return Ragged(rows, np.ones(len(rows), np.int64))


def are_rows(steps: Ragged) -> bool:
    return steps.values.ndim == 2


def row_hashes(columns: Iterable[Array]) -> Array:
    """Equal for rows that are equal in single precision, which is all that a classifier sees."""
    hashes = np.ones(1, np.uint64)
    for column in columns:
        bits = (column.astype(np.float32) + np.float32(0)).view(np.uint32)  # adding makes -0 into 0
        hashes = (hashes ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def seen_categories(rows: Array, is_category: Array) -> Array:
    """A line for each of the commonest categories in these rows: its column and its code."""
    pairs = []
    for place in np.flatnonzero(is_category):
        codes, counts = np.unique(rows[:, place], return_counts=True)
        pairs += [(place, code) for code in codes[np.argsort(-counts, kind="stable")[:_FLAGGED]]]
    return np.array(pairs, np.int64).reshape(-1, 2)


def one_hot(rows: Array, seen: Array) -> Array:
    """The columns of numbers, then a flag for each category that `seen_categories` found."""
    return np.hstack([np.delete(rows, seen[:, 0], axis=1), rows[:, seen[:, 0]] == seen[:, 1]])
