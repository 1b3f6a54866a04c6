"""What a generator of images makes."""

from dataclasses import dataclass

from rareflow.features.images import KINDS, SIDE
from rareflow.features.ragged import Array, Ragged

PAIR_BYTES = len(KINDS) * SIDE * SIDE * 4


@dataclass(frozen=True)
class Paintings:
    """Generated images, the conditions that they were made on, and the sessions decoded from them."""

    steps: Ragged
    labels: Array
    conditions: Array  # the five statistics of a real session
    images: Array  # GASF and payload; mapped from a file, since each pair takes half a megabyte
    rows: Array  # where in `images` each session is

    def take(self, indices: Array) -> Paintings:
        steps, labels, conditions = self.steps.take(indices), self.labels[indices], self.conditions[indices]
        return Paintings(steps, labels, conditions, self.images, self.rows[indices])
