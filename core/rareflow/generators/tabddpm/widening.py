"""How a small class may vary, by analogy with the other classes, and where it must stop.

Thirty rows do not show how widely a class ranges. But how two flows of one class differ, say a longer one
with more packets and the same sizes, carries over to other classes.
"""

import numpy as np
import torch
from torch import Tensor

from rareflow.features.profile import signed_log
from rareflow.features.ragged import Array
from rareflow.features.rows import one_hot, seen_categories
from rareflow.generators.base import draw_members
from rareflow.learning.devices import best_device

_CHUNK = 1024


def logs(rows: Array) -> Array:
    return signed_log(rows, np.float64)


def moved(anchors: Array, moves: Array) -> Array:
    """A move is a difference of signed logarithms. Where it is zero, the value stays exactly."""
    ends = logs(anchors) + moves
    return np.where(moves == 0, anchors, np.copysign(np.expm1(np.abs(ends)), ends))


def analogies(rows: Array, labels: Array, count: int, rng: np.random.Generator) -> Array:
    """Moves: each is a random share of the way between two rows of one class, whichever that is."""
    donors = rng.choice(np.unique(labels), count)
    first, second = (logs(rows[draw_members(labels, donors, rng)]) for _ in range(2))
    return np.asarray(rng.random((count, 1)) * (first - second))


class Territory:
    """The rows that are nearer to one class than to any other. A larger class claims more room."""

    def __init__(self, rows: Array, labels: Array, label: int, is_category: Array, caution: float) -> None:
        self._seen = seen_categories(rows, is_category)
        points, counts = self._both_scales(rows), np.bincount(labels)
        self._mean, self._deviation = points.mean(axis=0), points.std(axis=0) + 1e-9
        self._own = self.points(rows[labels == label])
        self._others = [
            (self.points(rows[labels == other]), min(counts[label] / counts[other], 1) ** caution)
            for other in np.unique(labels[labels != label])
        ]

    def points(self, rows: Array) -> Tensor:
        points = (self._both_scales(rows) - self._mean) / self._deviation
        return torch.tensor(points, dtype=torch.float32, device=best_device())

    def _both_scales(self, rows: Array) -> Array:
        """Trees can tell small values apart, as logarithms do. A network sees only the large differences."""
        plain = one_hot(rows, self._seen)
        return np.hstack([logs(plain), plain])

    def intrusion(self, rows: Array) -> Array:
        """Below 1 for a row within the territory."""
        ratios = []
        for some in self.points(rows).split(_CHUNK):
            room = torch.full_like(some[:, 0], torch.inf)
            for others, share in self._others:
                room = room.minimum(share * _distances(some, others))
            ratios.append(_distances(some, self._own) / (room + 1e-3))
        return torch.cat(ratios).cpu().numpy()


def _distances(points: Tensor, known: Tensor) -> Tensor:
    """To the nearest known point. `cdist` would take the root of every pair."""
    partial = torch.addmm(known.square().sum(1), points, known.T, alpha=-2).amin(1)
    return (partial + points.square().sum(1)).clamp(min=0).sqrt()
