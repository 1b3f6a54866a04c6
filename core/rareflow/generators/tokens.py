"""Steps as three tokens each, for length, kind and gap, and back."""

from dataclasses import dataclass

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import STEP
from rareflow.learning.method import Weights, prefixed, unprefixed

_MIN_SESSIONS = 3  # a length that recurs in this many sessions is a token of its own
_MAX_EXACT = 768
_BINS_PER_OCTAVE = 8
_MAX_KINDS = 96
_GAP_BINS, _GAP_DETAIL = 32, 8


@dataclass(frozen=True)
class Vocabulary:
    """Length tokens are the exact lengths and then the bins. Gap token 0 is no gap at all."""

    exact: Array
    bins: Array
    bin_ranges: Array  # the smallest and largest length seen in each bin
    kinds: Array  # type << 8 | header
    log_gaps: Array  # quantiles

    @classmethod
    def fit(cls, steps: Ragged) -> Vocabulary:
        lengths, gaps = steps.values["length"].astype(np.int64), steps.values["gap"]
        exact = _commonest(steps.distinct(lengths)[0], _MAX_EXACT, _MIN_SESSIONS)
        others = np.setdiff1d(lengths, exact)
        bins, first, sizes = np.unique(_bin(others), return_index=True, return_counts=True)
        ranges = np.column_stack([others[first], others[first + sizes - 1]])
        positive = gaps[gaps > 0] if gaps.any() else np.ones(1)
        quantiles = np.quantile(np.log(positive), np.linspace(0, 1, _GAP_BINS * _GAP_DETAIL + 1))
        return cls(exact, bins, ranges, _commonest(_kind(steps.values), _MAX_KINDS, 1), quantiles)

    @classmethod
    def from_weights(cls, weights: Weights) -> Vocabulary:
        return cls(**unprefixed("vocabulary.", weights))

    def to_weights(self) -> Weights:
        return prefixed("vocabulary.", vars(self))

    @property
    def length_ranges(self) -> Array:
        return np.vstack([np.column_stack([self.exact, self.exact]), self.bin_ranges])

    @property
    def sizes(self) -> tuple[int, int, int]:
        return len(self.exact) + len(self.bins), len(self.kinds), _GAP_BINS + 1

    def encode(self, steps: Array) -> Array:
        """A row of three tokens for each step. What training never showed takes the nearest token."""
        lengths, gaps = steps["length"], steps["gap"]
        length = _nearest(self.exact, lengths)
        if len(self.bins):
            length = np.where(
                np.isin(lengths, self.exact), length, len(self.exact) + _nearest(self.bins, _bin(lengths))
            )
        edges = self.log_gaps[_GAP_DETAIL:-1:_GAP_DETAIL]
        gap = np.where(gaps > 0, 1 + np.searchsorted(edges, np.log(np.maximum(gaps, 1e-12))), 0)
        return np.column_stack([length, _nearest(self.kinds, _kind(steps)), gap])

    def decode(self, tokens: Ragged, rng: np.random.Generator) -> Ragged:
        length, kind, gap = tokens.values.T
        steps = np.empty(len(length), STEP)
        steps["type"], steps["header"] = np.divmod(self.kinds[kind], 256)
        low, high = self.length_ranges[length].T
        steps["length"] = rng.integers(low, high, endpoint=True)
        quantile = (gap - 1 + rng.random(len(gap))) * _GAP_DETAIL
        seconds = np.exp(np.interp(quantile, np.arange(len(self.log_gaps)), self.log_gaps))
        steps["gap"] = np.where((gap > 0) & (tokens.positions > 0), np.maximum(seconds.round(6), 1e-6), 0)
        return Ragged(steps, tokens.counts)


def _kind(steps: Array) -> Array:
    return np.asarray(steps["type"].astype(np.int64) << 8 | steps["header"])


def _bin(lengths: Array) -> Array:
    return np.asarray(
        np.sign(lengths) * (1 + np.floor(_BINS_PER_OCTAVE * np.log2(np.abs(lengths)))), np.int64
    )


def _commonest(values: Array, most: int, at_least: int) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return np.sort(distinct[order[counts[order] >= at_least]])


def _nearest(ascending: Array, values: Array) -> Array:
    return np.searchsorted((ascending[1:] + ascending[:-1]) / 2, values)
