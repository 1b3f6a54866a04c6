"""The free remedies for rare classes, which generation has to beat."""

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler

from rareflow.classifiers.base import Classifier
from rareflow.features.ragged import Array

_NEIGHBOURS = 5


def fit_with_remedy(classifier: Classifier, remedy: str, features: Array, labels: Array) -> None:
    if remedy == "smote":
        features, labels = _smote(features, labels, classifier.seed)
    if remedy in ("oversampling", "smote"):  # SMOTE cannot top up a class of one session
        features, labels = RandomOverSampler(random_state=classifier.seed).fit_resample(features, labels)
    classifier.fit(features, labels, balanced=remedy == "class-weights")


def _smote(features: Array, labels: Array, seed: int) -> tuple[Array, Array]:
    """Class by class, so that one tiny class does not leave the others with too few neighbours."""
    counts = np.bincount(labels)
    for label in np.flatnonzero((counts > 1) & (counts < counts.max())):
        neighbours = min(_NEIGHBOURS, int(counts[label]) - 1)
        smote = SMOTE(sampling_strategy={label: counts.max()}, k_neighbors=neighbours, random_state=seed)
        features, labels = smote.fit_resample(features, labels)
    return features, labels
