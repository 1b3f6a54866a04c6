"""What every classifier offers."""

from abc import ABC, abstractmethod
from typing import Any

from rareflow.features.ragged import Array, Ragged


class Classifier(ABC):
    """Features are a step of their own, so that oversampling and SMOTE can work on them."""

    def __init__(self, classes: int, settings: Any, seed: int) -> None:
        self.classes, self.settings, self.seed = classes, settings, seed

    @abstractmethod
    def features(self, steps: Ragged) -> Array:
        """A row for each session."""

    @abstractmethod
    def fit(self, features: Array, labels: Array, balanced: bool = False) -> None:
        """Learn anew. If `balanced`, every class weighs the same in total."""

    @abstractmethod
    def probabilities(self, features: Array) -> Array:
        """A row for each session and a column for each class."""
