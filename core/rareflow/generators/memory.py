"""Training sessions among a generator's weights, for the methods that start from real ones."""

from typing import Any, Self

import numpy as np

from rareflow.features.ragged import Ragged
from rareflow.features.sequences import Examples, pack_steps, unpack_steps
from rareflow.generators.base import Purpose, SequenceGenerator
from rareflow.learning.method import Weights
from rareflow.task import Task

_PER_CLASS = 2000


def remember(training: Examples, rng: np.random.Generator) -> Weights:
    kept = training.at_most(_PER_CLASS, rng)
    columns = {"labels": kept.labels, "groups": kept.groups, "statistics": kept.statistics}
    return pack_steps(kept.steps) | columns


class Remembering(SequenceGenerator):
    def __init__(self, weights: Weights, settings: Any) -> None:
        super().__init__(weights, settings)
        self.real: Ragged = unpack_steps(weights)
        self.labels = weights["labels"]

    @classmethod
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: Any,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        return cls(remember(training, np.random.default_rng(seed)), settings)
