"""The feed-forward network of the TabDDPM paper's section III-A."""

import numpy as np
import torch
from torch import Tensor, nn

from rareflow.classifiers.base import Classifier
from rareflow.classifiers.settings import AnnSettings
from rareflow.features.ragged import Array, chunks
from rareflow.features.rows import categorical, one_hot, seen_categories
from rareflow.features.sequences import Examples, Sessions
from rareflow.features.summary import summary
from rareflow.learning.devices import Batch, best_device, seeded
from rareflow.learning.layers import dense_stack
from rareflow.learning.training import Plan, shuffled_batches, train
from rareflow.task import Task

WIDTHS, DROPOUT = (256, 128, 64, 32), 0.3
_BATCH, _RATE, _DECAY = 128, 1e-3, 1e-4
_SCORED = 8192


class Network(nn.Module):
    def __init__(self, inputs: int, class_weights: Tensor) -> None:
        super().__init__()
        self.layers = dense_stack(inputs, WIDTHS, len(class_weights), DROPOUT)
        # The library's mean divides by the batch's weights, which would undo a rare class's.
        self.loss = nn.CrossEntropyLoss(class_weights, reduction="sum")

    def forward(self, batch: Batch) -> Tensor:
        rows, labels = batch
        loss: Tensor = self.loss(self.layers(rows), labels) / len(labels)
        return loss


class Ann(Classifier):
    settings: AnnSettings

    def prepare(self, training: Examples) -> None:
        rows = summary(training.steps)
        self._seen = seen_categories(rows, categorical(training.columns))
        encoded = one_hot(rows, self._seen)
        self._mean, self._deviation = encoded.mean(axis=0, dtype=float), encoded.std(axis=0, dtype=float)
        self._deviation[self._deviation == 0] = 1

    def inputs(self, sessions: Sessions) -> Array:
        encoded = one_hot(summary(sessions.steps), self._seen)
        return np.asarray((encoded - self._mean) / self._deviation, np.float32)

    def fit(self, inputs: Array, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        device, counts = best_device(), np.bincount(labels, minlength=self.classes)
        rows, targets = torch.tensor(inputs, device=device), torch.tensor(labels, device=device)
        order = shuffled_batches(len(labels), _BATCH, self.settings.epochs * len(labels), self.seed).to(
            device
        )
        weights = counts.mean() / np.maximum(counts, 1) if balanced else np.ones(self.classes)
        with seeded(self.seed):
            self._network = Network(inputs.shape[1], torch.tensor(weights, dtype=rows.dtype)).to(device)
            plan = Plan(len(order), _RATE, _DECAY, plain=True)
            train(self._network, lambda at: (rows[order[at]], targets[order[at]]), [], plan, task or Task())

    @torch.no_grad()
    def probabilities(self, inputs: Array) -> Array:
        parts, device = [np.empty((0, self.classes))], best_device()
        for some in chunks(len(inputs), _SCORED):
            parts.append(
                self._network.layers(torch.tensor(inputs[some], device=device)).softmax(1).cpu().numpy()
            )
        return np.vstack(parts)
