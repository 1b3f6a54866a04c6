"""What every real row obeys, and the repair of rows that do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rareflow.features.ragged import Array
from rareflow.features.rows import Column, categorical
from rareflow.tables.names import key

_RANKS = ("min(imum)?", "mean|avg|average|median", "max(imum)?", "tot(al)?|sum")
_FEW_VALUES = 6  # a column of whole numbers with no more is a code, such as a protocol or a flag
_TELLING_ROWS = 5  # fewer do not show that a column is constant in their class
_ROUNDING = 1e-6  # by which a stored mean may pass its maximum


@dataclass(frozen=True)
class Rules:
    low: Array
    high: Array
    whole: Array  # marks the columns of whole numbers
    codes: Array  # pairs of a column and a value, for the columns that may hold no other
    orders: Array  # pairs of columns, of which the first is never larger

    @classmethod
    def of(cls, rows: Array, columns: Sequence[Column]) -> Rules:
        whole, codes = np.all(rows == np.rint(rows), axis=0), []
        named = categorical(columns) | [key(each.name) in ("proto", "protocol") for each in columns]
        for place in np.flatnonzero(whole):
            values = np.unique(rows[:, place])
            if named[place] or len(values) <= _FEW_VALUES:
                codes += [(place, value) for value in values]
        orders = [
            (first, second)
            for first, second in _named_orders(columns)
            if np.mean(rows[:, first] <= rows[:, second] + _ROUNDING * np.abs(rows[:, second])) > 0.99
        ]
        pairs = np.array(codes, np.float64).reshape(-1, 2), np.array(orders, np.int64).reshape(-1, 2)
        return cls(rows.min(axis=0), rows.max(axis=0), whole, *pairs)

    def for_class(self, rows: Array) -> Rules:
        """Also keeps what is constant in these rows."""
        constant = (np.ptp(rows, axis=0) == 0) & (len(rows) >= _TELLING_ROWS)
        low, high = np.where(constant, rows[0], self.low), np.where(constant, rows[0], self.high)
        for first, second in self.orders[::-1]:  # a minimum is no larger than the largest maximum
            high[first] = max(min(high[first], high[second]), low[first])
        return replace(self, low=low, high=np.where(self.whole, np.floor(high), high))

    def repaired(self, rows: Array, tally: Counter[str]) -> Array:
        """`tally` counts the changed values by their fault."""

        def mend(fault: str, mended: Array) -> None:
            nonlocal rows
            tally[fault] += int(np.count_nonzero(mended != rows))
            rows = mended

        mend("not finite", np.where(np.isfinite(rows), rows, self.low))
        mend("out of range", rows.clip(self.low, self.high))
        mend("not whole", np.where(self.whole, np.rint(rows), rows))
        mend("never seen", self._nearest_codes(rows))
        mend("out of order", self._ordered(rows))
        return rows + 0.0  # without negative zeros

    def _nearest_codes(self, rows: Array) -> Array:
        rows = rows.copy()
        for place in np.unique(self.codes[:, 0]).astype(int):
            values = self.codes[self.codes[:, 0] == place, 1]
            values = values[values <= self.high[place]]
            rows[:, place] = values[np.searchsorted((values[1:] + values[:-1]) / 2, rows[:, place])]
        return rows

    def _ordered(self, rows: Array) -> Array:
        """Raises what is too small, and then lowers what a raise could not make room for."""
        rows = rows.copy()
        for first, second in self.orders:
            least = np.ceil(rows[:, first]) if self.whole[second] else rows[:, first]
            rows[:, second] = np.minimum(np.maximum(rows[:, second], least), self.high[second])
        for first, second in self.orders[::-1]:
            most = np.floor(rows[:, second]) if self.whole[first] else rows[:, second]
            rows[:, first] = np.minimum(rows[:, first], most)
        return rows


def _named_orders(columns: Sequence[Column]) -> list[tuple[int, int]]:
    """Pairs of columns whose names differ only as min, mean, max and total do. Lower pairs come first."""
    families = defaultdict(list)
    for place, column in enumerate(columns):
        name = key(column.name)
        for rank, pattern in enumerate(_RANKS if not column.categories else ()):
            for found in re.finditer(pattern, name):
                families[name[: found.start()] + name[found.end() :]].append((rank, place))
    pairs = [pair for members in families.values() for pair in combinations(sorted(members), 2)]
    return [(first[1], second[1]) for first, second in sorted(pairs) if first[0] < second[0]]
