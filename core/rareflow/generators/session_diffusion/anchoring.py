"""Realistic samples: a real session, of which the parts that differ between captures are generated anew.

A sample must end up as far from all training sessions as that real one is from those of other captures.
"""

from collections.abc import Callable

import numpy as np

from rareflow.features.distances import Nearest, nearest
from rareflow.features.outlines import outlines
from rareflow.features.ragged import Array, Ragged

Regenerate = Callable[[Array, Array, float], Ragged]  # from anchors, their hidden steps and a temperature
_ATTEMPTS = 8
# What each attempt adds: to the odds of hiding any step, and one that may vary, and to the temperature.
_ANY, _MAY_VARY, _WARMER = 0.02, 0.1, 0.05


class Anchors:
    def __init__(self, real: Ragged, groups: Array) -> None:
        self._real, known = real, outlines(real)
        self._distinct = np.unique(known, axis=0)
        first = nearest(known, known, groups[:, None], groups)
        second = nearest(known, known, np.column_stack([groups, groups[first.which]]), groups)
        alone = np.isinf(first.distance)
        self._distance = np.where(alone, 1, first.distance)
        # One more change leaves a margin, and allows a copy only of what three captures share.
        self._changes = np.where(alone, 0, first.changes) + (second.distance > 0)
        self._varies, self._may_vary = (_differences(real, each) for each in (first, second))

    def sample(self, anchors: Array, regenerate: Regenerate, rng: np.random.Generator) -> Ragged:
        """Each sample is the first attempt that is far enough away, or else the farthest."""
        result, best = self._real.take(anchors), np.full(len(anchors), -1.0)
        for attempt in range(_ATTEMPTS):
            pending = np.flatnonzero(best < 1)
            if not len(pending):
                break
            chosen = anchors[pending]
            hidden = self._varies.take(chosen).values
            odds = _ANY * attempt + _MAY_VARY * (attempt + 1) * self._may_vary.take(chosen).values
            hidden |= rng.random(len(hidden)) < odds
            drawn = regenerate(chosen, hidden, 1 + _WARMER * attempt)
            found = nearest(outlines(drawn), self._distinct)
            reached = np.minimum(
                (found.distance + 1e-6) / (self._distance[chosen] + 1e-6),
                (found.changes + 1e-6) / (self._changes[chosen] + 1e-6),
            )
            better = (reached > best[pending])[drawn.owners]
            places = result.starts[pending][drawn.owners] + drawn.positions
            result.values[places[better]] = drawn.values[better]
            best[pending] = np.maximum(best[pending], reached)
        return result


def _differences(real: Ragged, twins: Nearest) -> Ragged:
    """Marks the steps whose length is not that of the same step in their session's twin."""
    twin, lengths = twins.which[real.owners], real.values["length"]
    inside = np.isfinite(twins.distance)[real.owners] & (real.positions < real.counts[twin])
    theirs = lengths[np.where(inside, real.starts[twin] + real.positions, 0)]
    return Ragged(~inside | (lengths != theirs), real.counts)
