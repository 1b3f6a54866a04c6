"""A trained generator with its split and a classifier: where evaluations and experiments start."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import tee
from typing import Any

import numpy as np

from rareflow.classifiers.base import Classifier
from rareflow.evaluation.comparison import Comparison, Parts, arms_of, compared, run_all
from rareflow.features.ragged import Array
from rareflow.features.sequences import Sessions
from rareflow.generators.base import Generator, Purpose
from rareflow.learning.method import Method, Value
from rareflow.task import Piece, Task

_MAX_ALONE = 2000  # sessions per class for the classifier that sees generated ones only


def samples_for_d3(training: Array, stored: Array, slow: bool) -> Array:
    """How many to draw of each class. A slow generator's stored set serves, if its classes are even."""
    each = 0 if slow and stored.min() == stored.max() else min(training.max(), _MAX_ALONE)
    return np.where(training > 0, each, 0)


@dataclass(frozen=True)
class Study:
    generator: Generator
    purpose: Purpose
    variety: float
    seed: int
    parts: Parts
    added: Sessions  # the stored synthetic set
    classifier: Method[type[Classifier]]
    supply: Callable[[Parts, Any], Parts]  # adds what a method with these settings reads
    classifier_settings: Mapping[str, Value] = field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.parts.training.classes

    @property
    def amounts(self) -> Array:
        return np.bincount(self.added.labels, minlength=len(self.classes))

    @property
    def sharpen(self) -> bool:
        """Real images are sharpened if generated ones are."""
        return getattr(self.generator.settings, "sharpen", True)

    def new_classifier(self, task: Task) -> Classifier:
        classifier = self.classifier.load()(len(self.classes), self._settings, self.seed)
        classifier.prepare(self._supplied.training, task)
        return classifier

    def draw(self, counts: Array, task: Task, stream: int = 0) -> Sessions:
        """Fresh samples, with images only if the classifier reads them."""
        draw = self.generator.illustrated if self.classifier.reads_payloads else self.generator.samples
        return draw(counts, self.variety, self.seed + stream, task)

    def refitted(self, task: Task, **changes: Any) -> Study:
        """With a generator that is trained anew on this study's parts, with some settings changed."""
        settings = replace(self.generator.settings, **changes)
        training, validation, _ = self.supply(self.parts, settings)
        return replace(
            self, generator=self.generator.fit(training, validation, settings, self.seed, task, self.purpose)
        )

    def compare(self, task: Task) -> Comparison:
        return compare_all([(self, task)], task)[0]

    def trials(self, task: Task) -> Iterator[Piece]:
        wanted = samples_for_d3(self.parts.training.class_counts, self.amounts, self.generator.is_slow)
        alone = self.draw(wanted, task.part(0, 0.3), stream=1) if wanted.any() else self.added
        return arms_of(
            self.new_classifier(task.part(0.3, 0.5)), self._supplied, self.added, alone, task.part(0.5, 1)
        )

    @cached_property
    def _settings(self) -> Any:
        sharpens = any(each.name == "sharpen" for each in self.classifier.settings)
        inherited: dict[str, Value] = {"sharpen": self.sharpen} if sharpens else {}
        return self.classifier.configure({**inherited, **self.classifier_settings})

    @cached_property
    def _supplied(self) -> Parts:
        return self.supply(self.parts, self._settings)


def compare_all(studies: Iterable[tuple[Study, Task]], task: Task) -> list[Comparison]:
    """Each study comes with its progress. On a cluster, the trials of several run at once."""
    for_trials, for_verdicts = tee(studies)
    results = run_all((trial for study, step in for_trials for trial in study.trials(step)), task)
    return [compared(results, study.parts.test, study.amounts, study.seed) for study, _ in for_verdicts]
