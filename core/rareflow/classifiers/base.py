"""What every classifier offers."""

from abc import ABC, abstractmethod
from typing import Any

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.learning.method import Weights


class Classifier(ABC):
    """A trained classifier is its weights, which are plain arrays, and its settings.

    Features are a step of their own, so that oversampling and SMOTE can work on them.
    """

    def __init__(self, classes: int, settings: Any, seed: int, weights: Weights | None = None) -> None:
        self.classes, self.settings, self.seed, self.weights = classes, settings, seed, weights or {}

    def prepare(self, training: Examples) -> None:  # noqa: B027
        """Learn from real training sessions whatever `features` needs."""

    @abstractmethod
    def features(self, steps: Ragged) -> Array:
        """A row for each session."""

    @abstractmethod
    def fit(self, features: Array, labels: Array, balanced: bool = False) -> None:
        """Learn anew. If `balanced`, every class weighs the same in total."""

    @abstractmethod
    def probabilities(self, features: Array) -> Array:
        """A row for each session and a column for each class."""

    @abstractmethod
    def is_sound(self) -> bool:
        """Whether weights from a file are safe to use."""
