from dataclasses import replace

import numpy as np
import pytest
import torch

from rareflow import RareflowError
from rareflow.classifiers import CLASSIFIERS
from rareflow.learning.training import weights_of
from tests.conftest import QUICK_GPT
from tests.generators.examples import examples

METHOD = CLASSIFIERS["transformer"]
REAL = examples([[300, -100, 50]] * 10, [[300, 50, -100, 50]] * 10)


def prepared(real=REAL, **settings):
    made = METHOD.load()(2, METHOD.configure(QUICK_GPT | {"least_steps": 30, "packets": 6} | settings), 0)
    made.prepare(real)
    return made


@pytest.mark.parametrize("settings", [{"pretrain": "none"}, {}, {"frozen": True, "first_token": "generic"}])
def test_each_way_learns_and_leaves_the_pretrained_network_as_it_was(settings):
    classifier = prepared(**settings, learning_rate=0.02)
    before = {name: each.copy() for name, each in weights_of(classifier._start).items()}
    classifier.fit(classifier.inputs(REAL), REAL.labels)
    assert classifier.probabilities(classifier.inputs(REAL)).argmax(axis=1).tolist() == REAL.labels.tolist()
    assert all(np.array_equal(each, before[name]) for name, each in weights_of(classifier._start).items())
    trained = sum(each.numel() for each in classifier._network.parameters())
    assert (trained == 2 * 17) == classifier.settings.frozen


@pytest.mark.parametrize(("first_token", "matters"), [("masked", False), ("generic", True)])
def test_a_masked_first_token_and_the_padding_change_nothing(first_token, matters):
    classifier = prepared(first_token=first_token)
    gpt = classifier._start
    before = classifier._reader(torch.tensor([[0, 1]]))
    assert torch.allclose(before, classifier._reader(torch.tensor([[0, 1, gpt.end, gpt.end]])), atol=1e-5)
    gpt.gpt.wte.weight.data[gpt.generic] = torch.arange(16.0)
    assert torch.allclose(before, classifier._reader(torch.tensor([[0, 1]])), atol=1e-5) != matters


@pytest.mark.parametrize(("source", "learnt"), [("this", False), ("other", True), ("all", True)])
def test_pretraining_learns_the_unlabelled_sessions_of_the_sources_named(source, learnt):
    other = replace(examples([[300]]), unlabelled=examples([[50, 300]] * 20).steps)
    classifier = prepared(replace(REAL, other=other), pretrain=source, training_steps=80, learning_rate=0.02)
    gpt, (small, large) = classifier._start, classifier._rows(classifier.inputs(examples([[50, 300]])))[0, :2]
    tokens = torch.tensor([[gpt.gpt.config.vocab_size - 1, small]])
    chances = gpt.logits(gpt.states(tokens, torch.ones(1, 2, 2, dtype=torch.bool))).softmax(2)
    assert (chances[0, 1, large] > 0.6) == learnt


def test_pretraining_on_another_project_needs_one():
    with pytest.raises(RareflowError, match="Name the other project"):
        prepared(pretrain="other")
