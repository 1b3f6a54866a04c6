import pytest
import torch

from rareflow import RareflowError, Task
from rareflow.learning.training import Plan, train


class Distance(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(()))

    def forward(self, target):
        return (self.value - target) ** 2


def test_training_reaches_the_minimum():
    network = Distance()
    train(network, lambda: 3.0, [], Plan(300, 0.1, weight_decay=0), Task())
    assert network.value.item() == pytest.approx(3, abs=0.02)


def test_validation_stops_it_and_picks_the_weights():
    network, steps = Distance(), []
    train(network, lambda: 9.0, [1.0], Plan(600, 0.01), Task(lambda *report: steps.append(report)))
    assert network.value.item() == pytest.approx(1, abs=0.3)
    assert len(steps) < 400


def test_a_bad_batch_is_skipped_and_many_are_an_error():
    network, targets = Distance(), iter([float("nan"), *[1.0] * 199])
    train(network, lambda: next(targets), [], Plan(200, 0.1), Task())
    assert network.value.item() == pytest.approx(1, abs=0.05)
    with pytest.raises(RareflowError, match="diverged"):
        train(network, lambda: float("nan"), [], Plan(200, 0.1), Task())
