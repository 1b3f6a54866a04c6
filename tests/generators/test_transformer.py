from dataclasses import replace

import numpy as np
import pytest
import torch

from rareflow import Task
from rareflow.features.sequences import STEP
from rareflow.generators import GENERATORS
from rareflow.learning.transformer.network import NO_TARGET, FlowGpt
from rareflow.learning.transformer.pretraining import Traffic, _Batches
from rareflow.learning.transformer.tokens import Clusters, points
from tests.conftest import QUICK_GPT
from tests.generators.examples import examples, lengths_of

METHOD = GENERATORS["transformer"]
# The second step decides the fourth, and no Markov chain can see that far back.
ECHOES = [[300, -100, 50, 100], [300, -900, 50, 900]]
REAL = examples(ECHOES * 10, [[300, 700, 700, 700, 700, 700, -20]] * 10)
NONE = REAL.take(np.arange(0))


def fitted(real=REAL, **settings):
    return METHOD.load().fit(real, NONE, METHOD.configure(QUICK_GPT | settings), 0, Task())


def network(**settings):
    torch.manual_seed(0)
    made = FlowGpt(np.arange(10, dtype=np.float32).reshape(5, 2), 2, METHOD.configure(QUICK_GPT | settings))
    for weight in made.parameters():  # so that the past matters
        weight.data += torch.randn_like(weight) / 3
    return made.eval()


@pytest.fixture(scope="module")
def trained():
    return fitted(training_steps=150, width=32, learning_rate=0.01)


def test_the_class_token_and_the_whole_past_decide_a_session(trained):
    first, second = (
        lengths_of(trained.samples(np.array(each), 0, 0, Task()).steps) for each in ([99, 0], [0, 99])
    )
    assert min(map(first.count, ECHOES)) > 30 and sum(map(first.count, ECHOES)) > 90
    assert second.count(lengths_of(REAL.steps)[-1]) > 80


def test_stored_weights_give_the_same_samples(trained):
    again = type(trained)(dict(trained.weights), trained.settings)
    ours, theirs = (each.samples(np.array([9, 9]), 0, 0, Task()).steps.values for each in (trained, again))
    assert ours.tolist() == theirs.tolist()


def test_cached_sampling_draws_what_the_whole_network_would():
    gpt, chances, kinds = network(depth=2), torch.rand(40, 12), torch.arange(40) % 2
    drawn = gpt.sample(kinds, chances, 1)
    tokens = torch.column_stack([gpt.first_kind + kinds, drawn[:, :-1]])
    logits = gpt.logits(gpt.states(tokens, torch.ones(40, 12, 12, dtype=torch.bool)))
    logits[:, 0, gpt.end] = -torch.inf
    expected = (logits.softmax(2).cumsum(2) < chances[..., None]).sum(2)
    live = tokens != gpt.end
    assert 80 < live.sum() < 400 and torch.equal(drawn[live], expected[live])
    assert (drawn[~live] == gpt.end).all()


def test_sessions_that_share_a_row_do_not_see_one_another():
    gpt = network()
    first, second = (torch.tensor([[each], [range(3)], [[*each[1:], 5]]]) for each in ([7, 0, 1], [8, 2, 4]))
    together = gpt((*torch.cat([first, second], 2), 1 / 6))
    assert together.item() == pytest.approx(
        (gpt((*first, 1 / 3)) + gpt((*second, 1 / 3))).item() / 2, rel=1e-5
    )


def test_long_sessions_come_as_often_as_short_ones_and_a_cut_one_does_not_end():
    traffic, gpt = Traffic.of(examples([[300] * 200, [300] * 9])), network()
    draw = _Batches(gpt, traffic, Clusters(np.zeros((1, 2))), METHOD.configure(QUICK_GPT), 0)
    tokens, positions, targets = (
        torch.cat(each) for each in zip(*(draw()[:3] for _ in range(400)), strict=True)
    )
    sessions, ends = (tokens == gpt.first_kind).sum(), targets == gpt.end
    assert 0.45 < ends.sum() / sessions < 0.55 and set(positions[ends].tolist()) == {9}
    assert (targets != NO_TARGET).sum() == 10 * ends.sum() + 127 * (sessions - ends.sum())


def test_the_papers_points_and_network():
    steps = np.array([(1500, 0, 0, 40), (-750, 0.01, 0, 40)], STEP)
    assert points(steps, log_sizes=False) == pytest.approx(np.array([[1, 0], [-0.5, 4]]))
    with torch.device("meta"):
        gpt = FlowGpt(np.zeros((9902, 2)), 20, METHOD.configure({"preset": "paper"}))
    assert round(sum(each.numel() for each in gpt.parameters()) / 1e6) == 24  # as the paper counts them


def test_clusters_scale_with_the_data():
    settings, known = METHOD.configure({}), np.random.default_rng(0).random((1600, 2))
    few, many = (len(Clusters.fit(each, settings, 0)) for each in (known[:400], known))
    assert many == pytest.approx(2 * few, rel=0.1)
    assert len(Clusters.fit(np.ones((9, 2)), settings, 0)) == 1


@pytest.mark.parametrize(("centres", "sizes"), [(True, {500}), (False, {400, 600})])
def test_a_token_stands_for_its_mean_or_for_a_member(centres, sizes):
    real = examples([[400], [600]] * 5, [[400], [600]] * 5)
    made = fitted(real, clusters=1, centres=centres).samples(np.array([30, 0]), 0, 0, Task())
    assert set(made.steps.values["length"].tolist()) == sizes


def test_more_traffic_has_first_tokens_of_its_own():
    other = replace(examples([[1]], [[2]]), unlabelled=examples([[3]]).steps)
    traffic = Traffic.of(
        replace(REAL.take(np.array([0, 29])), unlabelled=REAL.steps.take(np.arange(2))), other
    )
    assert traffic.kinds.tolist() == [0, 1, 2, 2, 3, 4, 5]
    assert traffic.odds[:4].sum() == pytest.approx(traffic.odds[4:].sum())
