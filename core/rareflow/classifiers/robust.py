"""RobustDetector: twin CNNs, one with dropout, that pull each class together around a centre."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.classifiers.neural import NeuralClassifier, Scorer
from rareflow.classifiers.settings import RobustSettings
from rareflow.errors import RareflowError
from rareflow.features.flow_bytes import first_bytes, packet_sequences
from rareflow.features.ragged import Array
from rareflow.features.sequences import Sessions, are_records
from rareflow.learning.devices import Batch

_EMBEDDING = 64
_APART, _NEAR = 0.1, 0.002
_WAVES = (3, 10, 30)  # over the logarithm of a size; the last tells sizes a tenth apart
_SHARPNESS = 10  # turns cosines into logits; the nearest centre wins at any value


def separation_loss(first: Tensor, second: Tensor, labels: Tensor, weights: Tensor, literal: bool) -> Tensor:
    """Equation 4, with 1 - cosine as the distance.

    Taken literally, it is content if most classes are apart. Otherwise each pair of classes has to be.
    """
    first, second = functional.normalize(first.float()), functional.normalize(second.float())
    same = (labels[:, None] == labels).fill_diagonal_(False)
    within = weights * ((1 - first @ second.T) * same).sum(1)
    centres = functional.normalize((labels.unique()[:, None] == labels).float() @ first)
    between = 1 - (centres @ centres.T)[~torch.eye(len(centres), dtype=torch.bool, device=first.device)]
    if literal:
        return within.sum() + (1 / (between.sum() + _NEAR) if len(between) else 0)
    return (within / same.sum(1).clamp(min=1)).mean() + (_APART / (between + _NEAR)).sum() / max(
        len(between), 1
    )


class Twins(Scorer):
    def __init__(self, channels: int, length: int, classes: int, settings: RobustSettings) -> None:
        width, stride = settings.width, 1 if channels > 1 else 4  # bytes are many, and packets few
        trunk = nn.Sequential(nn.Unflatten(1, (channels, length)))
        for before, after in ((channels, width), (width, 2 * width)):
            convolution = nn.Conv1d(before, after, 2 * stride + 1, stride, stride)
            trunk.extend([convolution, nn.GroupNorm(1, after), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True)])
        trunk.append(nn.Flatten())
        super().__init__(trunk)
        self.head = nn.Linear(trunk(torch.zeros(1, channels * length)).shape[1], _EMBEDDING)
        self.dropout, self.centres = nn.Dropout(settings.dropout), torch.zeros(classes, _EMBEDDING)
        self._literal = settings.literal
        self.twin = None if settings.shared else copy.deepcopy(nn.ModuleList([trunk, self.head]))

    def forward(self, batch: Batch) -> Tensor:
        rows, labels, weights = batch
        features = self.layers(rows)
        twin_features, twin_head = (self.twin[0](rows), self.twin[1]) if self.twin else (features, self.head)
        return separation_loss(
            self.head(features), twin_head(self.dropout(twin_features)), labels, weights, self._literal
        )

    def embed(self, rows: Tensor) -> Tensor:
        return functional.normalize(self.head(self.layers(rows)))

    @torch.no_grad()
    def settle(self, rows: Tensor, labels: Tensor) -> None:
        points = torch.cat([self.embed(some) for some in rows.split(1024)])
        self.centres = functional.normalize(self.centres.to(points).index_add(0, labels, points))

    def logits(self, rows: Tensor) -> Tensor:
        logits = _SHARPNESS * self.embed(rows) @ self.centres.T
        return logits.masked_fill(~self.centres.any(dim=1), -torch.inf)


class Robust(NeuralClassifier):
    settings: RobustSettings
    batch_size = 128

    def inputs(self, sessions: Sessions) -> Array:
        if self.settings.grayscale:
            if are_records(sessions.steps):
                raise RareflowError("The grayscale input needs the packets view: generate in that view.")
            return first_bytes(sessions, headers=True)
        sizes = np.log1p(np.abs(sessions.steps.values["length"]))
        waves = (wave(rate * sizes) for rate in _WAVES * self.settings.waves for wave in (np.sin, np.cos))
        return packet_sequences(sessions.steps, self.settings.packets, *waves)

    def network(self, width: int) -> Scorer:
        channels = 1 if self.settings.grayscale else width // self.settings.packets
        return Twins(channels, width // channels, self.classes, self.settings)
