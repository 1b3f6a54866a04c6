"""Scores from confusion matrices. A stack of matrices is scored at once, which the bootstrap needs."""

import numpy as np

from rareflow.evaluation.results import Scores
from rareflow.features.ragged import Array


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_totals(matrix: Array) -> Array:
    """For each class: its hits, its sessions, and how often it was predicted."""
    return np.stack([np.diagonal(matrix, axis1=-2, axis2=-1), matrix.sum(axis=-1), matrix.sum(axis=-2)])


def f1(totals: Array) -> Array:
    hits, actual, predicted = totals
    return _ratio(2 * hits, actual + predicted)


def macro_f1(totals: Array) -> Array:
    """The mean over the classes that have sessions to score."""
    return _ratio(f1(totals).sum(axis=-1), np.count_nonzero(totals[1], axis=-1))


def score(test: Array, validation: Array) -> Scores:
    hits, actual, predicted = totals = class_totals(test)
    return Scores(
        accuracy=float(hits.sum() / actual.sum()),
        macro_f1=float(macro_f1(totals)),
        precision=_ratio(hits, predicted).tolist(),
        recall=_ratio(hits, actual).tolist(),
        f1=f1(totals).tolist(),
        confusion=test.tolist(),
        validation_macro_f1=float(macro_f1(class_totals(validation))),
    )


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole > 0, whole, 1))
