"""What a class's network learns to make: rows themselves, or moves away from real rows."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor

from rareflow.features.ragged import Array
from rareflow.generators.tabddpm.rules import Rules
from rareflow.generators.tabddpm.scales import Ranks, Scale
from rareflow.generators.tabddpm.widening import Territory, analogies, logs, moved
from rareflow.learning.devices import best_device

LESSON = 4096  # examples in an epoch of the robust preset


class Rows:
    """Samples start from nothing. `examples` is what the network learns, each from its one of `anchors`."""

    def __init__(self, own: Array, scale: Scale) -> None:
        self.scale, self.examples, self.anchors = scale, scale.encode(own), np.zeros(len(own), np.int64)
        self.conditions: Tensor = torch.zeros(1, 0, device=best_device())  # a line for each anchor

    def rows(self, numbers: Array, anchors: Array) -> Array:
        return self.scale.decode(numbers)

    def intrusion(self, rows: Array) -> Array:
        return np.zeros(len(rows))


class Moves(Rows):
    """Samples start from a real row, so that a class's few odd rows are not averaged away."""

    def __init__(
        self,
        rows: Array,
        labels: Array,
        label: int,
        is_category: Array,
        rules: Rules,
        caution: float,
        seed: int,
    ) -> None:
        rng, self._own, self._rules = np.random.default_rng(seed), rows[labels == label], rules
        self._territory = Territory(rows, labels, label, is_category, caution)
        anchors = rng.integers(len(self._own), size=2 * LESSON)
        tried = moved(self._own[anchors], analogies(rows, labels, len(anchors), rng) * ~is_category)
        tried = rules.repaired(tried, Counter())
        inside = self._territory.intrusion(tried) < 1
        if not inside.any():  # other classes have the same rows
            tried, inside = self._own[anchors], ~inside
        moves = (logs(tried) - logs(self._own[anchors]))[inside]
        super().__init__(moves, Ranks(moves, np.zeros_like(is_category)))
        points = self._territory.points(self._own)
        self.anchors = anchors[inside]
        self.conditions = (points - points.mean(0)) / (points.std(0, correction=0) + 0.1)

    def rows(self, numbers: Array, anchors: Array) -> Array:
        return moved(self._own[anchors], super().rows(numbers, anchors))

    def intrusion(self, rows: Array) -> Array:
        return self._territory.intrusion(self._rules.repaired(rows, Counter()))
