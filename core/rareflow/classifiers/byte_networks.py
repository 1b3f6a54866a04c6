"""Two rivals of RobustDetector that read a session's first bytes: a 1-D CNN, and MalDIST."""

import numpy as np
import torch
from torch import Tensor, nn

from rareflow.capture.model import SYN
from rareflow.classifiers.neural import NeuralClassifier, Scorer
from rareflow.features.flow_bytes import FIRST_BYTES, first_bytes, packet_sequences, windows_of
from rareflow.features.flow_statistics import figures
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Sessions, payload_sizes
from rareflow.learning.layers import line_convolution

_PACKETS, _FIELDS, _GROUPS, _FIGURES = 32, 4, 5, 11
_WIDTH, _DROPOUT = 128, 0.2


def _byte_layers() -> nn.Sequential:
    layers = nn.Sequential(nn.Unflatten(1, (1, 1, FIRST_BYTES)))
    for before, after in ((1, 16), (16, 32)):
        layers.extend([line_convolution(before, after, 25), nn.MaxPool2d((1, 3)), nn.ReLU()])
    return layers.extend([nn.Flatten(), nn.Linear(32 * (FIRST_BYTES // 9), _WIDTH), nn.ReLU()])


class Cnn(NeuralClassifier):
    batch_size = 32

    def inputs(self, sessions: Sessions) -> Array:
        return first_bytes(sessions, headers=True)

    def network(self, width: int) -> Scorer:
        return Scorer(_byte_layers().extend([nn.Dropout(_DROPOUT), nn.Linear(_WIDTH, self.classes)]))


class _Modalities(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.payload = _byte_layers()
        self.fields = nn.GRU(_FIELDS, 32, batch_first=True, bidirectional=True)
        self.groups = nn.LSTM(_FIGURES, 32, batch_first=True, bidirectional=True)
        self.after_fields, self.after_groups = (
            nn.Sequential(nn.Flatten(), nn.Linear(64 * steps, _WIDTH), nn.ReLU())
            for steps in (_PACKETS, _GROUPS)
        )
        self.decision = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(3 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, classes)
        )

    def forward(self, rows: Tensor) -> Tensor:
        payload, fields, groups = rows.split([FIRST_BYTES, _FIELDS * _PACKETS, _GROUPS * _FIGURES], dim=1)
        parts = (
            self.payload(payload),
            self.after_fields(self.fields(fields.unflatten(1, (_FIELDS, _PACKETS)).mT)[0]),
            self.after_groups(self.groups(groups.unflatten(1, (_GROUPS, _FIGURES)))[0]),
        )
        logits: Tensor = self.decision(torch.cat(parts, dim=1))
        return logits


class MalDist(NeuralClassifier):
    batch_size = 32

    def inputs(self, sessions: Sessions) -> Array:
        fields = packet_sequences(sessions.steps, _PACKETS, np.log1p(windows_of(sessions), dtype=float) / 6)
        statistics = _group_statistics(sessions.steps.head(_PACKETS))
        return np.hstack([first_bytes(sessions, headers=False), fields, statistics], dtype=np.float32)

    def network(self, width: int) -> Scorer:
        return Scorer(_Modalities(self.classes))


def _group_statistics(steps: Ragged) -> Array:
    """Of all packets, each side's, those that open the connection, and those with data."""
    values, columns = steps.values, []
    sent = values["length"] > 0
    for chosen in (sent | ~sent, sent, ~sent, values["type"] & SYN > 0, payload_sizes(values) > 0):
        group = steps.where(chosen)
        sizes, gaps = np.abs(group.values["length"]).astype(float), group.values["gap"] * 1e4
        columns += [group.counts, *figures(Ragged(sizes, group.counts)), *figures(Ragged(gaps, group.counts))]
    return np.asarray(np.log1p(np.column_stack(columns).clip(0)) / 5)
