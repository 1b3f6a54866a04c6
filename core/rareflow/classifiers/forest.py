import numpy as np
from sklearn.ensemble import RandomForestClassifier

from rareflow.classifiers.base import Classifier
from rareflow.features.ragged import Array, Ragged
from rareflow.features.summary import length_summary


class Forest(Classifier):
    def features(self, steps: Ragged) -> Array:
        return length_summary(steps)

    def fit(self, features: Array, labels: Array, balanced: bool = False) -> None:
        self._forest = RandomForestClassifier(
            self.settings.trees,
            class_weight="balanced" if balanced else None,
            random_state=self.seed,
            n_jobs=-1,
        ).fit(features, labels)

    def probabilities(self, features: Array) -> Array:
        result = np.zeros((len(features), self.classes))
        if len(features):
            result[:, self._forest.classes_] = self._forest.predict_proba(features)
        return result
