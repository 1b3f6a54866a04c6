"""What every generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows
from rareflow.features.sequences import Examples, Sessions, are_records, payload_sizes
from rareflow.generators.repair import repaired
from rareflow.learning.method import MAX_SEED, Weights
from rareflow.task import SAMPLES, Task

Purpose = Literal["training", "realism"]
_BATCH, _PORTION, PREVIEWED = 1024, 4096, 4


class Samples(NamedTuple):
    steps: Ragged
    labels: Array

    @classmethod
    def join(cls, parts: list[Samples]) -> Samples:
        return cls(Ragged.join([p.steps for p in parts]), np.concatenate([p.labels for p in parts]))

    def take(self, indices: Array) -> Samples:
        return Samples(self.steps.take(indices), self.labels[indices])

    def preview(self, task: Task) -> None:
        some = self.take(np.arange(min(len(self.labels), PREVIEWED)))
        values = (each[0] if are_rows(some.steps) else each["length"] for each in some.steps)
        task.show(
            SAMPLES,
            [[label, each.tolist()] for label, each in zip(some.labels.tolist(), values, strict=True)],
        )


def rarest(training: Examples) -> Array:
    """The classes of a preview."""
    counts = training.class_counts
    return np.resize([label for label in np.argsort(counts) if counts[label]], PREVIEWED)


class Generator(ABC):
    """A trained generator is its weights, which are plain arrays, and its settings.

    A sample's variety runs from 0, as like real sessions as the method can make it, to 1.
    """

    varieties: ClassVar[tuple[float, ...]] = (0, 1)  # those that validation chooses among
    is_slow: ClassVar[bool] = False  # to sample
    fit_share: ClassVar[float] = 0.85  # of a generation's progress, by the time that `fit` returns

    def __init__(self, weights: Weights, settings: Any) -> None:
        self.weights, self.settings = weights, settings

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker builds its own networks, on its own device."""
        return type(self), (self.weights, self.settings)

    @property
    def repairs(self) -> dict[str, int] | None:
        """The values mended in its samples so far, if it counts them."""
        return None

    @property
    def hardware(self) -> str:
        return "a CPU"

    @classmethod
    @abstractmethod
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: Any,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        """Learn from `training`. `validation` may only guide choices, such as when to stop."""

    @abstractmethod
    def batches(self, counts: Array, variety: float, seed: int, task: Task) -> Iterator[Samples]:
        """`counts[c]` valid sessions of each class `c`, a bounded number at a time."""

    def portions(self, counts: Array, seed: int) -> Iterator[tuple[Array, int]]:
        """Counts and seeds of bounded size. Drawn apart, in any process, they make up the whole."""
        ends = np.cumsum(counts)
        for number, start in enumerate(range(0, ends[-1], _PORTION)):
            yield np.diff(ends.clip(start, start + _PORTION), prepend=start), seed + number * MAX_SEED

    def samples(self, counts: Array, variety: float, seed: int, task: Task) -> Samples:
        return Samples.join(list(self.batches(counts, variety, seed, task)))

    def illustrated(self, counts: Array, variety: float, seed: int, task: Task) -> Sessions:
        """The same samples, with their own images if the generator makes any."""
        return self.samples(counts, variety, seed, task)


class SequenceGenerator(Generator):
    @abstractmethod
    def sample(self, label: int, count: int, variety: float, rng: np.random.Generator) -> Ragged:
        """The steps of new sessions of one class."""

    def batches(self, counts: Array, variety: float, seed: int, task: Task) -> Iterator[Samples]:
        rng = np.random.default_rng(seed)
        for label, count in enumerate(counts.tolist()):
            for start in range(0, count, _BATCH):
                task.report("Sampling", (counts[:label].sum() + start) / counts.sum())
                size = min(count - start, _BATCH)
                yield Samples(repaired(self.sample(label, size, variety, rng)), np.full(size, label))


def draw_members(known: Array, wanted: Array, rng: np.random.Generator) -> Array:
    """For each wanted label, the index of a random entry of `known` that has it."""
    order, counts = np.argsort(known, kind="stable"), np.bincount(known)
    return np.asarray(order[(np.cumsum(counts) - counts)[wanted] + rng.integers(counts[wanted])])


def deal_members(known: Array, label: int, count: int, rng: np.random.Generator) -> Array:
    """Indices of entries that have the label. None comes again before all have come."""
    members = np.flatnonzero(known == label)
    return rng.permuted(np.tile(members, (-(-count // len(members)), 1)), axis=1).ravel()[:count]


def blurred(steps: Ragged, spread: Array | float, rng: np.random.Generator) -> Ragged:
    """Each payload scaled by its own random factor, whose logarithm has the deviation `spread`."""
    values = steps.values.copy()
    header = 0 if are_records(steps) else values["header"]
    factors = np.exp(rng.normal(0, spread, len(values)))
    values["length"] = np.sign(values["length"]) * (header + np.rint(payload_sizes(values) * factors))
    return Ragged(values, steps.counts)
