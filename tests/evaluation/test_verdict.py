import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from rareflow.evaluation.metrics import confusion, score
from rareflow.evaluation.results import AUGMENTED, FREE_REMEDIES
from rareflow.evaluation.verdict import judge
from rareflow.features.sequences import Examples


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    matrix = confusion(truth, predicted, 4)
    ours = score(matrix, matrix)
    theirs = metrics.precision_recall_fscore_support(truth, predicted, labels=range(4), zero_division=0)
    assert np.allclose([ours.precision, ours.recall, ours.f1], theirs[:3])
    assert np.isclose(ours.macro_f1, theirs[2][np.unique(truth)].mean())
    assert np.isclose(ours.accuracy, np.mean(truth == predicted))


def verdict(ours, rival, per_capture=10, captures=20):
    """`ours` and `rival` pick the rare class's sessions that each misses. Validation prefers SMOTE."""
    groups = np.repeat(np.arange(2 * captures), per_capture)
    truth = (groups < captures).astype(int)
    predictions = {name: truth.copy() for name in (*FREE_REMEDIES, AUGMENTED)}
    predictions[AUGMENTED][ours] = predictions["smote"][rival] = 0
    scores = {
        name: score(confusion(truth, each, 2), np.eye(2, dtype=int) + (name != "smote"))
        for name, each in predictions.items()
    }
    test = Examples("records", ("common", "rare"), None, truth, None, groups)
    return judge(test, predictions, scores, np.array([0, 50]), seed=0)


NONE, ONE_IN_EACH_CAPTURE, TWO_WHOLE_CAPTURES = slice(0), slice(0, 200, 10), slice(20)


def test_a_gain_across_captures_helped_against_the_rival_that_validation_chose():
    found = verdict(NONE, ONE_IN_EACH_CAPTURE)
    assert (found.outcome, found.rival) == ("helped", "smote")
    assert found.interval[0] > 0 and found.sentence.startswith("Generation helped")


def test_the_same_gain_within_two_captures_could_be_chance():
    found = verdict(NONE, TWO_WHOLE_CAPTURES)
    assert found.difference == pytest.approx(verdict(NONE, ONE_IN_EACH_CAPTURE).difference)
    assert found.outcome == "did not help"


def test_a_loss_is_called_one():
    assert "made the detector worse" in verdict(ONE_IN_EACH_CAPTURE, NONE).sentence


@pytest.mark.parametrize(("per_capture", "captures"), [(2, 2), (50, 1)])
def test_too_few_test_sessions(per_capture, captures):
    assert verdict(NONE, slice(None), per_capture, captures).outcome == "too few test sessions to tell"


def test_each_class_has_an_interval_of_its_own_unless_it_is_too_small():
    common, rare = verdict(NONE, ONE_IN_EACH_CAPTURE).class_intervals
    assert (common, rare) == (pytest.approx([1 / 21] * 2), pytest.approx([1 / 19] * 2))
    assert verdict(NONE, NONE, captures=1).class_intervals == [None, None]
