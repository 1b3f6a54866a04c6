"""ROC and precision-recall curves of each class against the rest, as means over the classes."""

from typing import NamedTuple

import numpy as np
from sklearn import metrics

from rareflow.features.ragged import Array

GRID = np.linspace(0, 1, 21)


class Curves(NamedTuple):
    true_positive_rate: Array  # at each false positive rate of `GRID`
    precision: Array  # the best that can be had at each recall of `GRID`, or above
    roc_area: float
    average_precision: float


def curves(probabilities: Array, truth: Array) -> Curves:
    found = []
    for label in np.unique(truth):
        wanted, scores = truth == label, probabilities[:, label]
        false, true, _ = metrics.roc_curve(wanted, scores)
        precision, recall, _ = metrics.precision_recall_curve(wanted, scores)
        best = [precision[:-1][recall[:-1] >= each].max() for each in GRID]
        found.append(
            (
                np.interp(GRID, false, true),
                best,
                metrics.auc(false, true),
                metrics.average_precision_score(wanted, scores),
            )
        )
    rates, precisions, *areas = (np.mean(each, axis=0) for each in zip(*found, strict=True))
    return Curves(rates, precisions, *map(float, areas))
