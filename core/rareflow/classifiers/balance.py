"""Correcting a classifier's probabilities for what its training sessions could not show."""

import numpy as np

from rareflow.features.distances import nearest
from rareflow.features.outlines import OPENING, outlines
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples

USUAL_STRENGTH = 0.75
_PROBES = 200
_LEAST_NOVELTY = 0.2


def class_boosts(training: Examples) -> Array:
    """A factor for each class: large if it has few sessions, or if each capture shows new ones.

    A session unlike any seen gets votes by the size of each class. It more likely belongs to a class whose
    captures keep bringing novelties.
    """
    known, novelty = outlines(training.steps, OPENING), np.zeros(len(training.classes))
    for label in np.flatnonzero(training.class_counts):
        own, groups = known[training.labels == label], training.groups[training.labels == label]
        some = slice(None, None, -(-len(own) // _PROBES))
        novelty[label] = nearest(own[some], own, groups[some, None], groups).changes.mean() / known.shape[1]
    return np.asarray(
        (_LEAST_NOVELTY + novelty) ** (1 / USUAL_STRENGTH) / np.maximum(training.class_counts, 1)
    )


def rebalanced(probabilities: Array, boosts: Array, strength: float = USUAL_STRENGTH) -> Array:
    odds = probabilities * boosts**strength
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
