from unittest.mock import Mock

import numpy as np
import pytest

import rareflow
from rareflow.evaluation.remedies import fit_with_remedy


@pytest.mark.parametrize(
    ("remedy", "counts", "distinct", "balanced"),
    [
        ("real", [9, 3, 1], 13, False),
        ("class-weights", [9, 3, 1], 13, True),
        ("oversampling", [9, 9, 9], 13, False),
        ("smote", [9, 9, 9], 19, False),
    ],
)
def test_what_each_remedy_trains_on(remedy, counts, distinct, balanced):
    classifier = Mock(seed=0)
    fit_with_remedy(classifier, remedy, np.arange(13.0)[:, None], np.repeat([0, 1, 2], [9, 3, 1]))
    (features, labels), options = classifier.fit.call_args
    assert (np.bincount(labels).tolist(), len(np.unique(features))) == (counts, distinct)
    assert options == {"balanced": balanced, "task": None}


def test_every_arm_is_scored_on_the_same_real_sessions_and_stored(generated):
    result = rareflow.evaluate(generated)
    assert list(result.scores) == [
        "real",
        "class-weights",
        "oversampling",
        "smote",
        "real+generated",
        "generated",
    ]
    for scores in result.scores.values():
        assert np.sum(scores.confusion, axis=1).tolist() == result.sessions["test"]
    assert np.sum([result.sessions[part] for part in ("training", "validation", "test")]) == 68
    assert result.scores["real"].macro_f1 == 1  # these classes do not overlap, so nothing can help
    assert result.verdict.outcome == "did not help"
    assert rareflow.overview(generated).evaluation == result
