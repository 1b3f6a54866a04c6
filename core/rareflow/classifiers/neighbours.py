"""k-nearest neighbours on a session's statistics, or on its row."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rareflow.classifiers.base import Classifier
from rareflow.features.flow_statistics import figures
from rareflow.features.profile import signed_log
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows, categorical, one_hot, seen_categories
from rareflow.features.sequences import Examples, Sessions
from rareflow.task import Task


def _statistics(steps: Ragged) -> Array:
    """The least, mean and largest length, the mean gap, the duration and the count."""
    if are_rows(steps):
        return steps.values
    sizes = figures(Ragged(np.abs(steps.values["length"]).astype(float), steps.counts))[1:4]
    duration = steps.sums(steps.values["gap"]) * 1e3
    return np.column_stack([*sizes, duration / steps.counts, duration, steps.counts])


class Neighbours(Classifier):
    def prepare(self, training: Examples, task: Task | None = None) -> None:
        self._seen = seen_categories(_statistics(training.steps), categorical(training.columns))
        self._deviation = self._logs(training).std(axis=0) + 1e-3

    def inputs(self, sessions: Sessions) -> Array:
        return np.asarray(self._logs(sessions) / self._deviation)

    def _logs(self, sessions: Sessions) -> Array:
        return signed_log(one_hot(_statistics(sessions.steps), self._seen))

    def fit(self, inputs: Array, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        self._index = NearestNeighbors(n_neighbors=min(self.settings.neighbours, len(labels))).fit(inputs)
        self._votes = np.eye(self.classes)[labels] / (np.bincount(labels)[labels, None] if balanced else 1)

    def probabilities(self, inputs: Array) -> Array:
        if not len(inputs):
            return np.empty((0, self.classes))
        votes = self._votes[self._index.kneighbors(inputs, return_distance=False)].sum(axis=1)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))
