"""The free remedies for rare classes, which generation has to beat."""

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.neighbors import NearestNeighbors

from rareflow.classifiers.base import Classifier, Inputs, LazyRows
from rareflow.features.ragged import Array
from rareflow.task import Task

_NEIGHBOURS = 5


def fit_with_remedy(
    classifier: Classifier, remedy: str, inputs: Inputs, labels: Array, task: Task | None = None
) -> None:
    if remedy == "smote":
        inputs, labels = _smote(inputs, labels, classifier.seed)
    if remedy in ("oversampling", "smote"):  # SMOTE cannot top up a class of one session
        sampler = RandomOverSampler(random_state=classifier.seed)
        places, labels = sampler.fit_resample(np.arange(len(labels))[:, None], labels)
        inputs = inputs[places[:, 0]]
    classifier.fit(inputs, labels, balanced=remedy == "class-weights", task=task)


def _smote(inputs: Inputs, labels: Array, seed: int) -> tuple[Inputs, Array]:
    """Class by class, so that one tiny class does not leave the others with too few neighbours."""
    counts = np.bincount(labels)
    for label in np.flatnonzero((counts > 1) & (counts < counts.max())):
        neighbours, missing = min(_NEIGHBOURS, int(counts[label]) - 1), counts.max() - counts[label]
        if isinstance(inputs, np.ndarray):
            smote = SMOTE(sampling_strategy={label: counts.max()}, k_neighbors=neighbours, random_state=seed)
            inputs, labels = smote.fit_resample(inputs, labels)
        else:
            inputs = inputs.join(_blends(inputs, np.flatnonzero(labels == label), neighbours, missing, seed))
            labels = np.append(labels, np.full(missing, label))
    return inputs, labels


def _blends(rows: LazyRows, members: Array, neighbours: int, count: int, seed: int) -> LazyRows:
    """SMOTE's points between neighbours. The library would need all rows in memory."""
    rng, near = (
        np.random.default_rng(seed),
        NearestNeighbors(n_neighbors=neighbours).fit(rows.points[members]),
    )
    first = rng.integers(len(members), size=count)
    second = near.kneighbors(return_distance=False)[first, rng.integers(neighbours, size=count)]
    return rows.blend(members[first], members[second], rng.random(count))
