"""What a verdict leaves unsaid: how real the samples look, what flatters the split, and what to capture."""

from collections import defaultdict

import numpy as np

from rareflow.classifiers.forest import Forest
from rareflow.classifiers.settings import ForestSettings
from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.folds import folds, scaled_down
from rareflow.evaluation.metrics import class_totals, confusion, f1
from rareflow.evaluation.realism import Closeness, class_realism
from rareflow.evaluation.results import CURVE_SHARES, Audit, ClassAudit, steepest
from rareflow.features.distances import sequence_keys
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions
from rareflow.task import Task

_CURVE_LARGEST, _CURVE_FOLDS, _CURVE_REPEATS = 500, 3, 2
_WORTHWHILE = 0.02  # of F1, from twice the sessions


def audit(parts: Parts, added: Sessions, captures: Array, seed: int, task: Task) -> Audit:
    """`captures` has the number of independent captures of each class."""
    training, validation, test = parts
    rng, closeness, known = np.random.default_rng(seed), Closeness(training.steps), training.join(validation)
    curves = learning_curves(known, seed, task.part(0, 0.4))
    ambiguous, classes = _ambiguous_shares(known.join(test)), {}
    for label, name in enumerate(test.classes):
        task.report(f"Auditing {name}", 0.4 + 0.6 * label / len(test.classes))
        size, figures = class_realism(label, added, parts, closeness, rng, seed)
        tested = test.steps.take(np.flatnonzero(test.labels == label))
        classes[name] = ClassAudit(
            captures=int(captures[label]),
            shared_with_training=closeness.copies(tested) if len(tested) else 0,
            under_other_labels=float(ambiguous[label]),
            learning_curve=curves[:, label].tolist(),
            compared=size,
            realism=figures,
        )
    return Audit(classes, _findings(classes, test), test.grouping)


def learning_curves(examples: Examples, seed: int, task: Task) -> Array:
    """Each class's cross-validated F1, in a row for each share of the sessions."""
    rng, classes = np.random.default_rng(seed), len(examples.classes)
    examples, forest = (
        scaled_down(examples, _CURVE_LARGEST, rng),
        Forest(classes, ForestSettings(trees=30), seed),
    )
    matrices = np.zeros((len(CURVE_SHARES), classes, classes))
    for repeat in range(_CURVE_REPEATS):
        for inner, held in folds(examples, _CURVE_FOLDS, seed + repeat):
            task.report("Drawing learning curves", repeat / _CURVE_REPEATS)
            features = forest.features(examples.steps.take(held))
            for matrix, share in zip(matrices, CURVE_SHARES, strict=True):
                some = inner.at_most(np.ceil(share * inner.class_counts), rng)
                forest.fit(forest.features(some.steps), some.labels, balanced=True)
                matrix += confusion(
                    examples.labels[held], forest.probabilities(features).argmax(axis=1), classes
                )
    return f1(class_totals(matrices))


def _ambiguous_shares(examples: Examples) -> Array:
    keys, labels_of = sequence_keys(examples.steps), defaultdict(set)
    for key, label in zip(keys, examples.labels.tolist(), strict=True):
        labels_of[key].add(label)
    shared = np.bincount(examples.labels, [len(labels_of[key]) > 1 for key in keys], len(examples.classes))
    return shared / np.maximum(examples.class_counts, 1)


def _findings(classes: dict[str, ClassAudit], test: Examples) -> list[str]:
    one, values = ("row", "values") if test.view == "table" else ("sequence", "lengths")
    name = steepest(classes)
    gain = classes[name].last_gain
    findings = [
        f"Capture more of {name}: its F1 rose most, by {gain:.2f}, from half of the sessions to all."
        if gain >= _WORTHWHILE
        else "No class gained much F1 from half of the sessions to all, so more of the same may not help."
    ]
    for text, names in (
        (
            "From a single capture, so its scores may not hold in another",
            [n for n, c in classes.items() if c.captures == 1 and test.grouping == "captures"],
        ),
        (
            f"Most test sessions repeat a training {one}, so scores say little of new behaviour",
            [n for n, c in classes.items() if c.shared_with_training > 0.5],
        ),
        (
            f"Over a tenth of the sessions have the {values} of another class's session, which caps scores",
            [n for n, c in classes.items() if c.under_other_labels > 0.1],
        ),
    ):
        findings += [f"{text}: {', '.join(names)}."] * bool(names)
    return findings
