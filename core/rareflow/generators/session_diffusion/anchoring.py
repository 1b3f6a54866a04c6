"""Realistic samples: a real session, of which the parts that differ between captures are generated anew.

A sample must end up as far from all training sessions as that real one is from those of other captures.
"""

from collections.abc import Callable

import numpy as np

from rareflow.features.distances import nearest, outlines
from rareflow.features.ragged import Array, Ragged

Regenerate = Callable[[Array, Array, float], Ragged]  # from anchors, their hidden steps and a temperature
_ATTEMPTS = 8
_BOLDER = 0.1  # with each attempt: the share of further steps hidden, and the rise in temperature


class Anchors:
    def __init__(self, real: Ragged, groups: Array) -> None:
        self._real, known = real, outlines(real)
        self._distinct = np.unique(known, axis=0)
        # Measuring to the second-nearest capture leaves a margin, and copies only what three captures share.
        first = nearest(known, known, groups[:, None], groups)
        second = nearest(known, known, np.column_stack([groups, groups[first.which]]), groups)
        alone = np.isinf(second.distance)
        self._distance = np.where(alone, 1, second.distance)
        self._changes = np.where(alone, 1, second.changes)
        twin = np.where(alone, -1, second.which)[real.owners]
        inside = (twin >= 0) & (real.positions < real.counts[twin])
        lengths = real.values["length"]
        shared = inside & (lengths == lengths[np.where(inside, real.starts[twin] + real.positions, 0)])
        self._varies = Ragged(~shared, real.counts)

    def sample(self, anchors: Array, regenerate: Regenerate, rng: np.random.Generator) -> Ragged:
        """Each sample is the first attempt that is far enough away, or else the farthest."""
        result, best = self._real.take(anchors), np.full(len(anchors), -1.0)
        for attempt in range(_ATTEMPTS):
            pending = np.flatnonzero(best < 1)
            if not len(pending):
                break
            chosen = anchors[pending]
            hidden = self._varies.take(chosen).values
            hidden |= rng.random(len(hidden)) < _BOLDER * attempt
            drawn = regenerate(chosen, hidden, 1 + _BOLDER * attempt)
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
