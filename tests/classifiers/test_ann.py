import numpy as np

from rareflow.classifiers import CLASSIFIERS
from rareflow.features.rows import Column
from tests.generators.test_tabddpm import examples

COLUMNS = (Column("size"), Column("service", tuple("abcde")))


def rows(count, centre, seed):
    return np.column_stack([np.random.default_rng(seed).normal(centre, 1, count) * 1e6, np.zeros(count)])


def trained(training, balanced=False):
    ann = CLASSIFIERS["ann"].load()(2, CLASSIFIERS["ann"].configure({}), 0)
    ann.prepare(training)
    ann.fit(ann.inputs(training), training.labels, balanced)
    return lambda test: ann.probabilities(ann.inputs(test)).argmax(axis=1)


def test_the_network_is_the_papers():
    layers = CLASSIFIERS["ann"].load()(6, None, 0).network(78).layers
    assert [each.out_features for each in layers[::4]] == [256, 128, 64, 32, 6]
    assert {each.p for each in layers[3::4]} == {0.3}


def test_a_category_is_not_taken_for_a_quantity():
    both = rows(1000, 0, 0)
    both[:, 1] = np.arange(1000) % 5
    training = examples(both[both[:, 1] % 2 == 0], both[both[:, 1] % 2 == 1], columns=COLUMNS)
    assert np.array_equal(trained(training)(training), training.labels)


def test_class_weights_move_the_boundary_to_the_middle():
    training = examples(rows(2000, 0, 0), rows(40, 2, 1), columns=COLUMNS)
    test = examples(rows(1000, 2, 2), columns=COLUMNS)
    assert trained(training)(test).mean() < 0.5 < 0.7 < trained(training, balanced=True)(test).mean()
