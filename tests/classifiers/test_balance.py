import numpy as np

from rareflow.classifiers.balance import class_boosts, rebalanced
from tests.generators.examples import examples


def test_small_classes_and_ever_changing_ones_are_boosted():
    steady, changing = [[100] * 12] * 10, [[size] * 12 for size in range(100, 110)]
    boosts = class_boosts(examples(steady * 16, steady, changing))
    assert np.allclose(rebalanced(np.ones((1, 3)), boosts), np.array([1, 8, 48]) / 57)
    assert np.allclose(rebalanced(np.ones((1, 3)), boosts, 0), 1 / 3)
