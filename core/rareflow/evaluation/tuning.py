"""How varied, and how many, generated sessions should be to teach a classifier most."""

from typing import Any, NamedTuple

import numpy as np

from rareflow.classifiers.forest import Forest
from rareflow.classifiers.settings import ForestSettings
from rareflow.evaluation.folds import folds, scaled_down, surest
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, ranks_in_class
from rareflow.generators import GENERATORS, default_generator
from rareflow.generators.base import Generator, Samples
from rareflow.task import Task

MULTIPLES = (1, 3)  # of the largest class: what a tiny class may be topped up to
TINY = 20  # sessions
FOLDS = 3
_DOUBT = 0.35
_LARGEST = 200
_FOREST = ForestSettings(trees=40)


class Choice(NamedTuple):
    variety: float
    multiple: int


def top_up(counts: Array, chosen: Array, multiple: int, whole: Array | None = None) -> Array:
    """What brings the chosen classes level with the largest, and tiny ones to a multiple of it.

    If `counts` are those of a part of the sessions, `whole` says which classes are tiny.
    """
    multiples = np.where((counts if whole is None else whole) < TINY, multiple, 1)
    return np.asarray((chosen & (counts > 0)) * (multiples * counts.max() - counts))


def by_default_generator(
    examples: Examples, amounts: Array, variety: float, seed: int, task: Task
) -> Samples:
    """With default settings, and nothing held out."""
    method = GENERATORS[default_generator(examples.view)]
    model = method.load().fit(
        examples, examples.take(amounts[:0]), method.configure({}), seed, task.part(0, 0.5)
    )
    return model.samples(amounts, variety, seed, task.part(0.5, 1))


def tune(
    generator: type[Generator],
    settings: Any,
    examples: Examples,
    chosen: Array,
    per_class: int | None,
    seed: int,
    task: Task,
) -> Choice:
    """The choice with which a forest does best on held-out captures. In doubt, the boldest wins."""
    whole = examples.class_counts
    size = per_class and min(per_class / whole.max(), max(MULTIPLES))
    examples = scaled_down(examples, _LARGEST, np.random.default_rng(seed))
    multiples, forest = (
        MULTIPLES if not size and np.any(whole[chosen] < TINY) else (1,),
        Forest(len(examples.classes), _FOREST, seed),
    )
    real = forest.features(examples.steps)
    predictions = {Choice(v, m): examples.labels.copy() for m in multiples for v in generator.varieties}
    for fold, (inner, held) in enumerate(folds(examples, FOLDS, seed)):
        step = task.part(fold / FOLDS, (fold + 1) / FOLDS, "Choosing variety and amount")
        model, counts = (
            generator.fit(inner, inner.take(held[:0]), settings, seed, step.part(0, 0.7)),
            inner.class_counts,
        )
        amounts = {multiple: top_up(counts, chosen, multiple, whole) for multiple in multiples}
        if size:
            amounts[1] = (chosen & (counts > 0)) * int(np.ceil(size * counts.max()))
        if not amounts[max(multiples)].any():
            continue
        for variety in generator.varieties:
            steps, labels = model.samples(amounts[max(multiples)], variety, seed, step.part(0.8, 0.8))
            made, ranks = forest.features(steps), ranks_in_class(labels)
            for multiple in multiples:
                kept = ranks < amounts[multiple][labels]
                forest.fit(
                    np.vstack([np.delete(real, held, 0), made[kept]]), np.append(inner.labels, labels[kept])
                )
                predictions[Choice(variety, multiple)][held] = forest.probabilities(real[held]).argmax(axis=1)
    return surest(examples.labels, predictions, whole, max(predictions), _DOUBT)


def tuning_samples(counts: Array, chosen: Array) -> int:
    """At most how many sessions `tune` draws at each variety."""
    return int(
        FOLDS * chosen.sum() * min(counts.max(), _LARGEST) * (max(MULTIPLES) if counts.min() < TINY else 1)
    )
