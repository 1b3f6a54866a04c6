"""A trained generator with its split and a classifier: where evaluations and experiments start."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareflow.classifiers.base import Classifier
from rareflow.evaluation.comparison import Parts, compare
from rareflow.evaluation.results import Scores, Verdict
from rareflow.features.ragged import Array
from rareflow.features.sequences import Sessions
from rareflow.generators.base import Generator, Purpose
from rareflow.learning.method import Method, Value
from rareflow.task import Task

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

    def new_classifier(self) -> Classifier:
        sharpens = any(each.name == "sharpen" for each in self.classifier.settings)
        inherited: dict[str, Value] = {"sharpen": self.sharpen} if sharpens else {}
        settings = self.classifier.configure({**inherited, **self.classifier_settings})
        classifier = self.classifier.load()(len(self.classes), settings, self.seed)
        classifier.prepare(self.parts.training)
        return classifier

    def draw(self, counts: Array, task: Task, stream: int = 0) -> Sessions:
        """Fresh samples, with images only if the classifier reads them."""
        draw = self.generator.illustrated if self.classifier.reads_payloads else self.generator.samples
        return draw(counts, self.variety, self.seed + stream, task)

    def refitted(self, task: Task, **changes: Any) -> "Study":
        """With a generator that is trained anew on this study's parts, with some settings changed."""
        settings, (training, validation, _) = replace(self.generator.settings, **changes), self.parts
        return replace(
            self, generator=self.generator.fit(training, validation, settings, self.seed, task, self.purpose)
        )

    def compare(self, task: Task) -> tuple[dict[str, Scores], Verdict]:
        wanted = samples_for_d3(self.parts.training.class_counts, self.amounts, self.generator.is_slow)
        alone = self.draw(wanted, task.part(0, 0.5), stream=1) if wanted.any() else self.added
        return compare(self.new_classifier(), self.parts, self.added, alone, task.part(0.5, 1))
