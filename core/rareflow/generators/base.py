"""What every generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.task import Task

Weights = dict[str, Array]
_BATCH = 1024


class Samples(NamedTuple):
    steps: Ragged
    labels: Array

    @classmethod
    def join(cls, parts: list["Samples"]) -> "Samples":
        return cls(Ragged.join([p.steps for p in parts]), np.concatenate([p.labels for p in parts]))


class Generator(ABC):
    """A trained generator is its weights, which are plain arrays, and its settings."""

    def __init__(self, weights: Weights, settings: Any) -> None:
        self.weights, self.settings = weights, settings

    @classmethod
    @abstractmethod
    def fit(cls, training: Examples, validation: Examples, settings: Any, seed: int, task: Task) -> Self:
        """Learn from `training`. `validation` may only guide choices, such as when to stop."""

    @abstractmethod
    def sample(self, labels: Array, rng: np.random.Generator) -> Ragged:
        """The steps of one new session for each label."""

    def batches(self, counts: Array, seed: int, task: Task) -> Iterator[Samples]:
        """`counts[c]` sessions of each class `c`, a bounded number at a time."""
        rng, ends = np.random.default_rng(seed), np.cumsum(counts)
        for start in range(0, ends[-1], _BATCH):
            task.report("Sampling", start / ends[-1])
            labels = np.searchsorted(ends, np.arange(start, min(start + _BATCH, ends[-1])), side="right")
            yield Samples(self.sample(labels, rng), labels)


def draw_members(known: Array, wanted: Array, rng: np.random.Generator) -> Array:
    """For each wanted label, the index of a random entry of `known` that has it."""
    order, counts = np.argsort(known, kind="stable"), np.bincount(known)
    return np.asarray(order[(np.cumsum(counts) - counts)[wanted] + rng.integers(counts[wanted])])
