"""What the networks that take a row of numbers share: training by epochs, and scoring."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.classifiers.base import Classifier
from rareflow.features.ragged import Array, chunks
from rareflow.learning.devices import Batch, best_device, seeded
from rareflow.learning.training import Plan, shuffled_batches, train
from rareflow.task import Task

_SCORED = 256


class Scorer(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, batch: Batch) -> Tensor:
        rows, labels, weights = batch
        return functional.cross_entropy(self.logits(rows), labels, reduction="none").mul(weights).mean()

    def logits(self, rows: Tensor) -> Tensor:
        logits: Tensor = self.layers(rows)
        return logits

    def settle(self, rows: Tensor, labels: Tensor) -> None:
        """Called with the training data, once the weights are final."""


class NeuralClassifier(Classifier):
    batch_size = 64

    @abstractmethod
    def network(self, width: int) -> Scorer: ...

    def plan(self, count: int) -> Plan:
        """For so many training rows."""
        steps = max(self.settings.least_steps, self.settings.epochs * count // self.batch_size)
        return Plan(steps, self.settings.learning_rate)

    def fit(self, inputs: Array, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        with seeded(self.seed):
            self._network = self.network(inputs.shape[1])
        lesson = Lesson(inputs, labels, balanced)
        teach(self._network, lesson, None, self.plan(len(labels)), self.batch_size, self.seed, task or Task())

    def probabilities(self, inputs: Array) -> Array:
        return class_probabilities(self._network, inputs, self.classes)


class Lesson(NamedTuple):
    rows: Array
    labels: Array
    balanced: bool = False  # every class weighs the same in total

    def tensors(self) -> list[Tensor]:
        counts, labels = np.bincount(self.labels), self.labels
        weights = counts[counts > 0].mean() / counts[labels] if self.balanced else np.ones(len(labels))
        return [
            torch.as_tensor(np.require(each, requirements=["C", "W"]), device=best_device())
            for each in (self.rows, labels, weights.astype(np.float32))
        ]


def teach(
    network: Scorer,
    lesson: Lesson,
    validation: Lesson | None,
    plan: Plan,
    batch_size: int,
    seed: int,
    task: Task,
) -> None:
    data, device = lesson.tensors(), best_device()
    order = shuffled_batches(len(lesson.labels), batch_size, plan.steps * batch_size, seed).to(device)
    checks = (
        list(zip(*(each.split(batch_size) for each in validation.tensors()), strict=True))
        if validation
        else []
    )
    with seeded(seed):
        train(network.to(device), lambda at: tuple(each[order[at]] for each in data), checks, plan, task)
    network.settle(*data[:2])


@torch.no_grad()
def applied(function: Callable[[Tensor], Tensor], rows: Array) -> Array:
    """A network's output for each of some rows, of which there must be one at least."""
    result = None
    for some in chunks(len(rows), _SCORED):
        part = function(torch.tensor(rows[some], device=best_device())).cpu().numpy()
        result = np.empty((len(rows), *part.shape[1:]), part.dtype) if result is None else result
        result[some] = part
    return np.asarray(result)


def class_probabilities(network: Scorer, rows: Array, classes: int) -> Array:
    return (
        applied(lambda some: network.logits(some).softmax(1), rows) if len(rows) else np.empty((0, classes))
    )
