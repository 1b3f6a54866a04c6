from itertools import count
from unittest.mock import Mock

import pytest
import torch

from rareflow import Cancelled, RareflowError, Task
from rareflow.learning.devices import Runner, seeded
from rareflow.learning.training import Plan, train


class Distance(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(()))

    def forward(self, target):
        return (self.value - target) ** 2


def test_training_reaches_the_minimum():
    network = Distance()
    train(network, lambda _: 3.0, [], Plan(300, 0.1, weight_decay=0), Task())
    assert network.value.item() == pytest.approx(3, abs=0.02)


def test_validation_stops_it_and_picks_the_weights():
    network, steps = Distance(), []
    train(network, lambda _: 9.0, [1.0], Plan(600, 0.01), Task(lambda *report: steps.append(report)))
    assert network.value.item() == pytest.approx(1, abs=0.3)
    assert len(steps) < 400


def test_a_bad_batch_is_skipped_and_many_are_an_error():
    network, targets = Distance(), iter([float("nan"), *[1.0] * 199])
    train(network, lambda _: next(targets), [], Plan(200, 0.1), Task())
    assert network.value.item() == pytest.approx(1, abs=0.05)
    with pytest.raises(RareflowError, match="diverged"):
        train(network, lambda _: float("nan"), [], Plan(200, 0.1), Task())


class Regression(torch.nn.Module):
    """Runs out of memory beyond `room` examples."""

    def __init__(self, room=99):
        super().__init__()
        with seeded(0):
            self.layer = torch.nn.Conv2d(2, 3, 2).to(memory_format=torch.channels_last)
        self.room, self.sizes = room, set()

    def forward(self, batch):
        if len(batch[0]) > self.room and torch.is_grad_enabled():
            raise torch.OutOfMemoryError
        self.sizes.add(len(batch[0]))
        return (self.layer(batch[0]) - batch[1]).square().mean()


def batch_of(step):
    return torch.randn(7, 2, 3, 3, generator=torch.Generator().manual_seed(step)), 0.5


def fitted(network, task=None, checkpoints=None, **plan):
    task = (task or Task()).keeping(checkpoints) if checkpoints else task or Task()
    train(network, batch_of, [batch_of(99)], Plan(24, 0.05, divisible=True, **plan), task)
    return network.layer.weight.flatten().tolist()


def test_running_out_of_memory_changes_nothing_but_the_size_of_the_pieces():
    cramped, notices = Regression(room=3), []
    assert fitted(cramped, Task(on_notice=notices.append)) == pytest.approx(fitted(Regression()), abs=1e-5)
    assert max(cramped.sizes) == 3 and len(notices) == 1
    with pytest.raises(RareflowError, match="too little free memory"):
        Runner(Regression(0), 4, False, Task()).run(lambda network, pieces: network(pieces[0]), batch_of(0))


def test_pieces_are_cut_to_the_free_memory_beforehand(monkeypatch):
    monkeypatch.setattr("rareflow.learning.devices.free_memory", lambda _: 3000)
    network = Regression()
    train(network, batch_of, [], Plan(2, 0.1, divisible=True), Task())
    assert 1 < max(network.sizes) < 7


def test_it_still_runs_where_compilation_fails(monkeypatch):
    def without_compiler(network):
        return Mock(side_effect=FileNotFoundError("g++"))

    monkeypatch.setattr(torch, "compile", without_compiler)
    notices = []
    assert fitted(Regression(), Task(on_notice=notices.append), compile=True) == fitted(Regression())
    assert notices == ["Going on without compilation, which failed: FileNotFoundError."]


def test_a_stopped_run_goes_on_to_the_very_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("rareflow.learning.training.time", Mock(monotonic=count(0, 100).__next__))
    monkeypatch.setattr("rareflow.learning.training._SAVE_SHARE", 1)
    path, reports = tmp_path, []
    stopping = Task(lambda _, done: done > 0.5 and stopping.cancel())
    with pytest.raises(Cancelled):
        fitted(Regression(), stopping, path)
    assert fitted(Regression(), Task(lambda _, done: reports.append(done)), path) == fitted(Regression())
    assert reports[0] > 0.4
    (path / "0.safetensors").write_bytes(b"half")
    with pytest.raises(RareflowError, match="damaged"):
        fitted(Regression(), checkpoints=path)
