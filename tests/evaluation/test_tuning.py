import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareflow import Task
from rareflow.evaluation.folds import folds
from rareflow.evaluation.tuning import top_up, tune
from rareflow.generators.memory import Remembering
from tests.generators.examples import examples


@given(st.lists(st.integers(4, 30), min_size=2, max_size=4), st.integers(4, 9), st.integers(0, 99))
def test_folds_hold_out_each_capture_once_and_each_class_every_time(counts, captures, seed):
    real = examples(*([[100]] * count for count in counts), captures=captures)
    made = list(folds(real, 4, seed))
    assert sorted(np.concatenate([held for _, held in made])) == list(range(len(real)))
    for inner, held in made:
        assert not set(inner.groups) & set(real.groups[held])
        assert set(real.labels[held]) == set(range(len(counts)))


def test_only_tiny_classes_go_past_the_largest():
    assert top_up(np.array([100, 40, 10, 0]), np.array([False, True, True, True]), 3).tolist() == [
        0,
        60,
        290,
        0,
    ]


@pytest.mark.parametrize("useful", [0, 1])
def test_validation_picks_the_variety_that_helps(useful):
    class Staged(Remembering):
        def sample(self, label, count, variety, rng):
            """The wrong variety passes the common class off as the rare one."""
            return self.real.take(rng.choice(np.flatnonzero(self.labels == (variety == useful)), count))

    real = examples([[100, -size] for size in range(100, 160)], [[100, size] for size in range(100, 110)])
    assert tune(Staged, None, real, np.array([False, True]), None, 0, Task()).variety == useful
