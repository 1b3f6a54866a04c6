"""What every classifier offers."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, Sessions
from rareflow.learning.method import Weights
from rareflow.task import Task

Inputs = Any  # an array with a row for each session, or `LazyRows`


class LazyRows(Protocol):
    """Inputs that are too large to hold as one array."""

    @property
    def points(self) -> Array:
        """A short row for each, which tells which are neighbours."""

    def __getitem__(self, indices: Array) -> Self: ...

    def join(self, other: Self) -> Self: ...

    def blend(self, first: Array, second: Array, shares: Array) -> Self: ...


def joined(first: Inputs, second: Inputs) -> Inputs:
    return np.vstack([first, second]) if isinstance(first, np.ndarray) else first.join(second)


class Classifier(ABC):
    """Inputs are a step of their own, so that oversampling and SMOTE can work on them."""

    def __init__(self, classes: int, settings: Any, seed: int, weights: Weights | None = None) -> None:
        self.classes, self.settings, self.seed, self.weights = classes, settings, seed, weights or {}

    def prepare(self, training: Examples, task: Task | None = None) -> None:  # noqa: B027
        """Learn from real training sessions whatever `inputs` needs."""

    @abstractmethod
    def inputs(self, sessions: Sessions) -> Inputs: ...

    @abstractmethod
    def fit(self, inputs: Inputs, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        """Learn anew. If `balanced`, every class weighs the same in total."""

    @abstractmethod
    def probabilities(self, inputs: Inputs) -> Array:
        """A row for each session and a column for each class."""


class SequenceClassifier(Classifier):
    """Reads only the steps, and is no more than its weights and settings. A detector holds one of these."""

    def inputs(self, sessions: Sessions) -> Array:
        return self.features(sessions.steps)

    @abstractmethod
    def features(self, steps: Ragged) -> Array:
        """A row for each session."""

    @abstractmethod
    def is_sound(self, example: Ragged) -> bool:
        """Whether weights from a file are safe to use on sessions like this one."""
