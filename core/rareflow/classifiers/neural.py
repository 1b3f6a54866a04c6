"""What the networks that take a row of numbers share: training by epochs, and scoring."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.classifiers.base import Classifier
from rareflow.features.ragged import Array, chunks
from rareflow.learning.devices import Batch, best_device, seeded
from rareflow.learning.training import Plan, shuffled_batches, train
from rareflow.task import Task

_SCORED = 1024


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
        device, counts, plan = best_device(), np.bincount(labels), self.plan(len(labels))
        weights = counts[counts > 0].mean() / counts[labels] if balanced else np.ones(len(labels))
        data = [torch.tensor(each, device=device) for each in (inputs, labels, weights.astype(np.float32))]
        order = shuffled_batches(len(labels), self.batch_size, plan.steps * self.batch_size, self.seed).to(
            device
        )
        with seeded(self.seed):
            self._network = self.network(inputs.shape[1]).to(device)
            train(self._network, lambda at: tuple(each[order[at]] for each in data), [], plan, task or Task())
        self._network.settle(*data[:2])

    @torch.no_grad()
    def probabilities(self, inputs: Array) -> Array:
        parts = [np.empty((0, self.classes))]
        for some in chunks(len(inputs), _SCORED):
            rows = torch.tensor(inputs[some], device=best_device())
            parts.append(self._network.logits(rows).softmax(1).cpu().numpy())
        return np.vstack(parts)
