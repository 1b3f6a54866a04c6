from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import ks_2samp
from torch import nn

from rareflow import Task
from rareflow.features.rows import Column, as_steps, categorical
from rareflow.features.sequences import Examples
from rareflow.generators import GENERATORS
from rareflow.generators.tabddpm.networks import PaperDenoiser
from rareflow.generators.tabddpm.rules import Rules
from rareflow.generators.tabddpm.scales import Ranks
from rareflow.generators.tabddpm.widening import Territory
from tests.flows import FEATURES, TINY_TABDDPM, flows

PROTOCOLS = ("-", "tcp", "udp")
COLUMNS = (Column("Proto", PROTOCOLS), *map(Column, FEATURES[1:]))
PROTO, DURATION, PACKETS, RATE, LEAST, MEAN, MOST, IDLE, WINDOW, URGENT = range(10)


def examples(*classes, columns=COLUMNS):
    rows, labels = np.vstack(classes), np.repeat(np.arange(len(classes)), list(map(len, classes)))
    names, nothing = tuple(map(str, range(len(classes)))), np.empty((len(rows), 0))
    return Examples("table", names, as_steps(rows), labels, nothing, np.arange(len(rows)), None, columns)


def numbers(*arguments):
    return np.array([[PROTOCOLS.index(row[4]), *row[5:-1]] for row in flows("", *arguments)], float)


def fitted(training, **settings):
    method = GENERATORS["tabddpm"]
    return method.load().fit(training, training, method.configure(settings), 0, Task())


def draw(model, counts, variety=1, seed=0):
    return model.samples(np.array(counts), variety, seed, Task()).steps.values


REAL = examples(numbers(400), numbers(20, 1, 4), numbers(1, 2, 20))
ROWS = REAL.steps.values


def assert_valid(rows):
    assert np.all((ROWS.min(axis=0) <= rows) & (rows <= ROWS.max(axis=0)))
    assert np.all(np.delete(rows, [RATE, MEAN], axis=1) % 1 == 0)
    assert np.all((rows[:, LEAST] <= rows[:, MEAN]) & (rows[:, MEAN] <= rows[:, MOST]))
    assert set(rows[:, WINDOW]) <= {1000, 4000, 20_000}


@pytest.mark.parametrize("variety", [0, 1])
def test_even_a_barely_trained_model_makes_only_valid_rows(variety):
    model = fitted(REAL, **TINY_TABDDPM)
    rows = draw(model, [100, 200, 50], variety)
    assert_valid(rows)
    assert set(rows[100:300, WINDOW]) == {4000}
    assert model.repairs["not whole"] > 0


@given(arrays(float, (5, 10), elements=st.floats() | st.floats(0, 2000)), st.integers(0, 2))
def test_any_numbers_are_repaired_into_valid_rows(rows, label):
    rules, tally = Rules.of(ROWS, COLUMNS).for_class(ROWS[REAL.labels == label]), Counter()
    assert_valid(rules.repaired(rows, tally))
    assert tally["not finite"] == np.sum(~np.isfinite(rows))


def test_repairs_are_counted_by_fault_and_real_rows_need_none():
    rules, tally, row = Rules.of(ROWS, COLUMNS), Counter(), ROWS[:1].copy()
    assert np.array_equal(rules.repaired(ROWS, tally), ROWS) and not +tally
    row[0, [IDLE, PACKETS, WINDOW, LEAST, MEAN, MOST]] = -5, 3.4, 3000, 60, 50, 70
    assert rules.repaired(row, tally)[0, [IDLE, PACKETS, WINDOW, MEAN]].tolist() == [0, 3, 4000, 60]
    assert +tally == {"out of range": 1, "not whole": 1, "never seen": 1, "out of order": 1}


def test_an_order_that_only_names_suggest_is_not_enforced():
    swapped = ROWS[:, [MOST, LEAST, MEAN]]
    assert Rules.of(swapped, list(map(Column, ["min size", "Size Max", "avg_size"]))).orders.tolist() == []


@given(
    arrays(float, st.tuples(st.integers(1, 30), st.just(4)), elements=st.sampled_from([0, 1, 2.5, 1e9, -7]))
)
def test_ranks_give_back_the_rows(rows):
    scale = Ranks(rows, np.array([False, True, False, False]))
    assert np.abs(scale.encode(rows)).max() < 2
    assert scale.decode(scale.encode(rows)) == pytest.approx(rows)


def test_realistic_rows_keep_tails_spikes_and_categories_without_copying():
    real, held_out, rows = ROWS[:400], numbers(400, 9), draw(fitted(REAL), [400, 0, 0], variety=0)
    assert max(ks_2samp(rows[:, place], held_out[:, place]).statistic for place in range(10)) < 0.15
    assert np.mean(rows[:, IDLE] == 0) == pytest.approx(np.mean(real[:, IDLE] == 0), abs=0.1)
    assert np.corrcoef(np.log(rows[:, [DURATION, RATE]].T))[0, 1] < -0.8
    assert not set(map(tuple, rows)) & set(map(tuple, real))


def test_a_small_class_varies_as_others_do_and_keeps_clear_of_them():
    rng = np.random.default_rng(0)

    def made(count, size, spread):
        lengths = rng.lognormal(8, spread, count)
        return np.column_stack([lengths, 2 * lengths, rng.lognormal(size, 0.3, count)])

    training = examples(made(500, 5, 1.5), made(10, 7, 0.02), columns=tuple(map(Column, "abc")))
    model = fitted(training)
    narrow, wide = (np.log(draw(model, [0, 500], variety)) for variety in (0, 1))
    assert wide[:, 0].std() > 10 * narrow[:, 0].std()
    assert np.corrcoef(wide[:, :2].T)[0, 1] > 0.95
    assert wide[:, 2].min() > np.log(training.steps.values[:500, 2]).max()


def test_a_larger_class_claims_more_of_the_room_between():
    rows, labels = np.array([[1000.0]] + [[1010.0]] * 16), np.repeat([0, 1], [1, 16])
    probes, plain = np.array([[1002.0], [1005.0]]), np.zeros(1, bool)
    assert Territory(rows, labels, 0, plain, 0).intrusion(probes) == pytest.approx([0.25, 1], rel=0.01)
    assert Territory(rows, labels, 0, plain, 0.5).intrusion(probes) == pytest.approx([1, 4], rel=0.01)


def test_only_sampled_classes_get_a_model_and_stored_weights_repeat_the_samples():
    model = fitted(REAL, **TINY_TABDDPM)
    rows = draw(model, [0, 30, 0])
    assert {name.split(".")[1] for name in model.weights if name.startswith("moves.")} == {"1"}
    again = type(model)(dict(model.weights), replace(model.settings, epochs=10**5))
    assert np.array_equal(draw(again, [0, 30, 0]), rows)
    assert np.array_equal(draw(fitted(REAL, **TINY_TABDDPM), [0, 30, 0]), rows)
    assert not np.array_equal(draw(again, [0, 30, 0], seed=1), rows)


def test_the_paper_preset_is_the_published_recipe():
    model, network = fitted(REAL, preset="paper"), PaperDenoiser(10, 0)
    settings, betas = model.settings, np.linspace(1e-4, 0.02, 500)
    assert (settings.epochs, settings.learning_rate, settings.sampling_steps) == (50, 1e-4, 500)
    assert network.shares.numpy() == pytest.approx(np.cumprod(1 - betas), rel=1e-4)
    assert [type(each) for each in network.layers[:4]] == [nn.Linear, nn.ReLU, nn.BatchNorm1d, nn.Dropout]
    assert [each.out_features for each in network.layers[::4]] == [512, 256, 128, 64, 10]
    rows = draw(model, [0, 20, 0])
    assert rows[:, IDLE].min() < 0 and not model.repairs
    assert set(rows[:, categorical(COLUMNS)].ravel()) <= {0, 1, 2}
