import numpy as np
import pytest
import torch

from rareflow.classifiers import CLASSIFIERS
from rareflow.classifiers.robust import separation_loss
from rareflow.learning.devices import seeded


def twins(**settings):
    with seeded(0):
        return CLASSIFIERS["robust"].load()(3, CLASSIFIERS["robust"].configure(settings), 0).network(96)


BATCH = torch.randn(8, 96, generator=torch.Generator().manual_seed(0)), torch.arange(8) % 2, torch.ones(8)


def test_the_loss_is_the_distance_within_plus_one_over_the_distance_between():
    first = torch.tensor([[2.0, 0], [1, 0], [0, 1], [0, 3]])
    second = torch.tensor([[1.0, 0], [1, 1], [0, 1], [0, -1]])
    labels, ones = torch.tensor([0, 0, 1, 1]), torch.ones(4)
    within = 1 - 0.5**0.5 + 0 + 2 + 0  # a session is not paired with its own twin
    assert separation_loss(first, second, labels, ones, True).item() == pytest.approx(
        within + 1 / 2, abs=0.01
    )
    assert separation_loss(first, second, labels, ones, False).item() == pytest.approx(
        within / 4 + 0.1, abs=0.01
    )


def test_only_the_default_loss_minds_two_classes_that_merge():
    merged, labels = torch.tensor([[1.0, 0], [1, 0], [-1, 0]]), torch.arange(3)
    literal, default = (
        separation_loss(merged, merged, labels, torch.ones(3), each) for each in (True, False)
    )
    assert literal == pytest.approx(1 / 8, abs=0.01) and default > 10


def test_dropout_disturbs_only_the_second_twin():
    network, calm = twins(), twins(dropout=0.0)
    assert network.dropout.p == 0.4
    assert network(BATCH) != network(BATCH) and calm(BATCH) == calm(BATCH)
    assert torch.equal(network.embed(BATCH[0]), calm.embed(BATCH[0]))


def test_the_papers_twins_both_learn_weights_of_their_own():
    network = twins(preset="paper")
    network(BATCH).backward()
    assert len(list(network.parameters())) == 2 * len(list(twins().parameters()))
    assert all(each.grad.any() for each in network.parameters())


def test_the_nearest_centre_decides_and_a_class_without_sessions_never_wins():
    network = twins().eval()
    network.settle(BATCH[0][:2], BATCH[1][:2])
    points = network.embed(BATCH[0]).detach().numpy()
    assert network.logits(BATCH[0]).argmax(1).tolist() == np.argmax(points @ points[:2].T, axis=1).tolist()
