from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
import torch

from rareflow import Task
from rareflow.evaluation.realism import Closeness
from rareflow.generators import GENERATORS
from rareflow.generators.base import deal_members
from rareflow.generators.borrowing import borrowed, fit_critic
from tests.building import downloads, uploads
from tests.conftest import QUICK
from tests.generators.examples import examples, lengths_of

RNG = Random(0)
HEARTBEAT = [500, -70, 33, -33]
REAL = examples([downloads(RNG) for _ in range(60)], [uploads(RNG) for _ in range(30)], [HEARTBEAT] * 10)


def fitted(method, real=REAL, **settings):
    entry = GENERATORS[method]
    return entry.load().fit(real, real.take(np.arange(0)), entry.configure(settings), 0, Task())


def sample(generator, label, count, variety):
    return generator.samples(np.eye(len(REAL.classes), dtype=int)[label] * count, variety, 0, Task()).steps


@pytest.fixture(scope="module")
def diffusion():
    return fitted("session-diffusion", batch_steps=512)


@pytest.mark.parametrize("variety", [0, 1])
def test_diffusion_follows_the_class(diffusion, variety):
    for label, sign in ((0, -1), (1, 1)):
        totals = [sum(each) for each in lengths_of(sample(diffusion, label, 200, variety))]
        assert np.mean(np.sign(totals) == sign) > 0.9


def test_realism_copies_what_captures_share_and_nothing_else(diffusion):
    closeness = Closeness(REAL.steps)
    assert lengths_of(sample(diffusion, 2, 20, 0)) == [HEARTBEAT] * 20
    made, unseen = sample(diffusion, 0, 200, 0), examples([downloads(RNG) for _ in range(200)]).steps
    assert closeness.copies(made) == 0
    assert np.median(closeness.distances(made)) >= np.median(closeness.distances(unseen))
    assert np.mean([each[:3] == [200, -90, 60] for each in lengths_of(made)]) > 0.8
    control = sample(fitted("jitter"), 0, 200, 0)
    assert np.median(closeness.distances(control)) < np.median(closeness.distances(unseen)) / 2


def test_stored_weights_give_the_same_samples(diffusion):
    again = type(diffusion)(
        {name: array.copy() for name, array in diffusion.weights.items()}, diffusion.settings
    )
    assert sample(again, 1, 30, 1).values.tolist() == sample(diffusion, 1, 30, 1).values.tolist()


def test_diffusion_runs_in_the_mixed_precision_that_a_gpu_uses(monkeypatch):
    for module in ("learning.training", "generators.session_diffusion.model"):
        monkeypatch.setattr(
            f"rareflow.{module}.mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16)
        )
    generator = fitted("session-diffusion", **QUICK)
    assert [len(sample(generator, 0, 9, variety)) for variety in (0, 1)] == [9, 9]


def test_markov_recombines_real_transitions():
    real = examples([[100, -20, 3000, -700], [100, -5000, 3000, -40]] * 5, [[900, 900]], [[900, 900]])
    made = Counter(map(tuple, lengths_of(sample(fitted("markov", real), 0, 800, 0))))
    known = {pair for each in lengths_of(real.steps) for pair in pairwise(each)}
    assert all(set(pairwise(each)) <= known for each in made)
    assert len(made) == 4 and min(made.values()) > 150


def test_borrowing_gives_novel_sessions_to_the_class_that_keeps_changing():
    rng = np.random.default_rng(0)
    fixed = [[300, -90, -2000, 60], [310, -95, -2500, 64]] * 50
    real = examples(fixed, (rng.integers(250, 350, (10, 4)) * [1, -0.3, -7, 0.2]).astype(int).tolist())

    def draw(labels):
        return real.steps.take(np.where(labels == 0, 0, 100))

    critic = fit_critic(real, 0)
    novel = [len(set(map(tuple, lengths_of(borrowed(draw, critic, label, 100, 1, rng))))) for label in (0, 1)]
    assert novel[0] < 10 and novel[1] > 80


def test_dealing_repeats_no_member_before_all_have_come():
    dealt = deal_members(np.array([1, 0, 1, 1, 0]), 1, 7, np.random.default_rng(0))
    assert sorted(dealt[:3]) == sorted(dealt[3:6]) == [0, 2, 3]
