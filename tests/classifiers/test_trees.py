import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from rareflow.classifiers.trees import tree_votes, tree_weights, trees_are_sound


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_stored_trees_vote_as_scikit_learns_do(kind):
    rng = np.random.default_rng(0)
    features, labels = rng.integers(0, 9, (400, 3)).astype(np.float32), rng.choice([0, 1, 3], 400)
    forest, unseen = kind(20, random_state=0).fit(features, labels), rng.integers(0, 18, (600, 3)) / 2
    weights = tree_weights(forest, classes=4)
    votes = tree_votes(weights, unseen)
    assert np.allclose(votes[:, [0, 1, 3]], forest.predict_proba(unseen)) and not votes[:, 2].any()
    assert trees_are_sound(weights, 3, 4) and not trees_are_sound(weights, 2, 4)
