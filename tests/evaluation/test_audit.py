from random import Random

import numpy as np

from rareflow import Task
from rareflow.evaluation.audit import audit, learning_curves
from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.realism import Closeness, realism
from rareflow.generators.base import Samples
from tests.building import downloads, uploads
from tests.generators.examples import examples


def some(shape, count, seed):
    rng = Random(seed)
    return [shape(rng) for _ in range(count)]


def test_realism_tells_fresh_sessions_from_other_traffic_and_from_copies():
    training, held_out, fresh = (examples(some(downloads, 150, seed)).steps for seed in range(3))
    good, wrong, copied = (
        realism(each, training, held_out, Closeness(training), 0)
        for each in (fresh, examples(some(uploads, 150, 3)).steps, training)
    )
    assert abs(good["auc"].synthetic - 0.5) < 0.12 and wrong["auc"].synthetic == 1
    assert good["ks_length"].synthetic < 0.1 < 0.4 < wrong["ks_length"].synthetic
    assert (good["copies"], copied["copies"], copied["distance"].synthetic) == ((0, 0), (1, 0), 0)
    assert good["auc"].real == wrong["auc"].real == copied["auc"].synthetic


def test_the_audit_finds_what_flatters_a_split():
    shared = [[100, -100]] * 6
    parts = tuple(
        examples(some(downloads, 12, seed), shared + some(uploads, 2, seed), shared) for seed in range(3)
    )
    found = audit(
        Parts(*parts),
        Samples(parts[0].steps.take(np.arange(3)), np.zeros(3, int)),
        np.array([5, 5, 1]),
        0,
        Task(),
    )
    assert [(each.shared_with_training, each.under_other_labels) for each in found.classes.values()] == [
        (0, 0),
        (0.75, 0.75),
        (1, 1),
    ]
    assert [each.compared for each in found.classes.values()] == [3, 0, 0]
    assert [line.rpartition(": ")[2] for line in found.findings[1:]] == [
        "class 2.",
        *["class 1, class 2."] * 2,
    ]


def test_the_curve_of_a_class_with_many_kinds_of_session_still_rises():
    kinds = [[[100, size]] * 3 for size in range(1000, 1060)]
    real = examples(sum(kinds[::2], []), sum(kinds[1::2], []), [[900, -900]] * 90, captures=3)  # noqa: RUF017
    quarter, half, whole = learning_curves(real, 0, Task())
    assert quarter[0] < half[0] < whole[0] == 1 and quarter[2] == 1
