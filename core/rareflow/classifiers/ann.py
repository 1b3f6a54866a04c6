"""The feed-forward network of the TabDDPM paper's section III-A."""

import numpy as np

from rareflow.classifiers.neural import NeuralClassifier, Scorer
from rareflow.classifiers.settings import AnnSettings
from rareflow.features.ragged import Array
from rareflow.features.rows import categorical, one_hot, seen_categories
from rareflow.features.sequences import Examples, Sessions
from rareflow.features.summary import summary
from rareflow.learning.layers import dense_stack
from rareflow.learning.training import Plan
from rareflow.task import Task

_WIDTHS, _DROPOUT, _RATE, _DECAY = (256, 128, 64, 32), 0.3, 1e-3, 1e-4


class Ann(NeuralClassifier):
    settings: AnnSettings
    batch_size = 128

    def prepare(self, training: Examples, task: Task | None = None) -> None:
        rows = summary(training.steps)
        self._seen = seen_categories(rows, categorical(training.columns))
        encoded = one_hot(rows, self._seen)
        self._mean, self._deviation = encoded.mean(axis=0, dtype=float), encoded.std(axis=0, dtype=float)
        self._deviation[self._deviation == 0] = 1

    def inputs(self, sessions: Sessions) -> Array:
        encoded = one_hot(summary(sessions.steps), self._seen)
        return np.asarray((encoded - self._mean) / self._deviation, np.float32)

    def network(self, width: int) -> Scorer:
        return Scorer(dense_stack(width, _WIDTHS, self.classes, _DROPOUT))

    def plan(self, count: int) -> Plan:
        return Plan(-(-self.settings.epochs * count // self.batch_size), _RATE, _DECAY, plain=True)
