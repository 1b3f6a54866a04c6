"""The two tree ensembles. scikit-learn is slow to load, and only fitting needs it."""

from typing import Any

from rareflow.classifiers.base import SequenceClassifier
from rareflow.classifiers.trees import tree_votes, tree_weights, trees_are_sound
from rareflow.features.profile import session_profile, signed_log, telling_lengths
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows, categorical, one_hot, seen_categories
from rareflow.features.sequences import Examples
from rareflow.features.summary import summary
from rareflow.task import Task

_WORTH_THREADS = 1000  # rows


class Forest(SequenceClassifier):
    def features(self, steps: Ragged) -> Array:
        return summary(steps)

    def fit(self, inputs: Array, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        forest = self._estimator().set_params(
            n_estimators=self.settings.trees,
            class_weight="balanced" if balanced else None,
            random_state=self.seed,
            n_jobs=-1 if len(labels) > _WORTH_THREADS else 1,
        )
        self.weights = self.weights | tree_weights(forest.fit(inputs, labels), self.classes)

    def probabilities(self, inputs: Array) -> Array:
        return tree_votes(self.weights, inputs)

    def is_sound(self, example: Ragged) -> bool:
        return trees_are_sound(self.weights, self.features(example).shape[1], self.classes)

    def _estimator(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier()


class ExtraTrees(Forest):
    """Random cuts give a small class room around its few sessions, where best cuts would hug them."""

    def prepare(self, training: Examples, task: Task | None = None) -> None:
        if are_rows(training.steps):
            self.weights = {"seen": seen_categories(training.steps.values, categorical(training.columns))}
        else:
            self.weights = {"telling": telling_lengths(training.steps, training.labels)}

    def features(self, steps: Ragged) -> Array:
        if are_rows(steps):
            return signed_log(one_hot(steps.values, self.weights["seen"]))
        return session_profile(steps, self.weights["telling"])

    def _estimator(self) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        return ExtraTreesClassifier(max_features="sqrt" if "seen" in self.weights else 0.08)
