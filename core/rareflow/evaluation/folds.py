"""Grouped cross-validation, for choices that a handful of validation sessions could not settle."""

from collections.abc import Iterator

import numpy as np

from rareflow.evaluation.metrics import class_totals, confusion, macro_f1
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples

_RESAMPLES = 200
_UNSEEN = 100


def folds(examples: Examples, count: int, seed: int) -> Iterator[tuple[Examples, Array]]:
    """The sessions to learn from, and the indices of those held out. Groups stay whole."""
    _, groups = np.unique(examples.groups, return_inverse=True)
    shares = np.zeros((groups.max() + 1, len(examples.classes)))
    np.add.at(shares, (groups, examples.labels), 1 / examples.class_counts[examples.labels])
    held, fold_of = np.zeros((count, shares.shape[1])), np.zeros(len(shares), int)
    order = np.random.default_rng(seed).permutation(len(shares))
    for group in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
        fold_of[group] = np.argmin(held @ shares[group] + 1e-9 * held.sum(axis=1))
        held[fold_of[group]] += shares[group]
    for fold in np.unique(fold_of):
        inside = fold_of[groups] == fold
        if not inside.all():
            yield examples.take(np.flatnonzero(~inside)), np.flatnonzero(inside)


def validation_score(truth: Array, predicted: Array, counts: Array) -> float:
    """Macro-F1 as if each class had 100 sessions more than `counts`.

    Having few examples of a class does not prove that it is seldom met.
    """
    matrix = confusion(truth, predicted, len(counts))
    weights = (counts + _UNSEEN) / np.maximum(matrix.sum(axis=1), 1)
    return float(macro_f1(class_totals(matrix * weights[:, None])))


def surest[Option](
    truth: Array, predictions: dict[Option, Array], counts: Array, usual: Option, doubt: float
) -> Option:
    """The usual option, unless another beats it in all but the share `doubt` of resampled validation sets."""
    resamples = np.random.default_rng(0).integers(len(truth), size=(_RESAMPLES, len(truth)))
    scores = {
        option: np.array([validation_score(truth[some], each[some], counts) for some in resamples])
        for option, each in predictions.items()
    }
    return max((usual, *scores), key=lambda option: float(np.quantile(scores[option] - scores[usual], doubt)))


def scaled_down(examples: Examples, largest: int, rng: np.random.Generator) -> Examples:
    """Few enough sessions for many trials. Class shares stay, except that small classes are spared."""
    counts = examples.class_counts
    return examples.at_most(np.maximum(counts * largest // counts.max(), largest // 10), rng)
