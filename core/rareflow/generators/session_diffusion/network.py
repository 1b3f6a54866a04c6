"""The denoiser. Sessions lie end to end in one row, so its cost follows their real lengths."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS
from rareflow.features.statistics import STATISTICS
from rareflow.generators.tokens import Vocabulary

_REACH = 3  # of a convolution, and so the number of spacers between two sessions
_EDGE = 48  # positions further than this from a session's start, or its end, look alike
_FREQUENCIES = 12


class Layout(NamedTuple):
    """Sessions laid end to end, and their conditions."""

    slots: Tensor  # where each step lies in the row
    owners: Tensor  # for each place in the row, its session
    from_start: Tensor
    from_end: Tensor
    occupied: Tensor
    labels: Tensor
    statistics: Tensor
    counts: Tensor

    @classmethod
    def of(cls, counts: Array, labels: Array, statistics: Array, device: torch.device) -> Layout:
        row = Ragged(np.empty(counts.sum() + _REACH * len(counts), bool), counts + _REACH)
        left = counts[row.owners] - row.positions
        arrays = (
            np.flatnonzero(left > 0),
            row.owners,
            row.positions.clip(0, _EDGE),
            left.clip(0, _EDGE),
            (left > 0).astype(np.float32)[:, None],
            labels.astype(np.int64),
            statistics.astype(np.float32),
            counts.astype(np.float32)[:, None],
        )
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))


class Batch(NamedTuple):
    layout: Layout
    tokens: Tensor
    hidden: Tensor  # the indices of the steps to predict


class _Block(nn.Module):
    """Mixes each step with its neighbours, and with a summary of its whole session."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.neighbours = nn.Conv2d(width, width, (1, 2 * _REACH + 1), padding=(0, _REACH), groups=width)
        self.session = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
        self.mix = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )

    def forward(self, x: Tensor, condition: Tensor, layout: Layout) -> Tensor:
        y = self.norm(x) * layout.occupied
        summary = y.new_zeros(condition.shape).index_add_(0, layout.owners, y) * layout.counts.rsqrt()
        session = self.session(torch.cat([summary, condition], 1))
        nearby = self.neighbours(y[None, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).reshape(y.shape)
        mixed: Tensor = self.mix(y + nearby + session.index_select(0, layout.owners))
        return x + mixed


class Denoiser(nn.Module):
    """Predicts a hidden step's length, then its kind given that, then its gap given both."""

    length_features: Tensor

    def __init__(self, vocabulary: Vocabulary, classes: int, width: int, depth: int) -> None:
        super().__init__()
        features = _length_features(vocabulary.length_ranges.mean(axis=1))
        self.register_buffer("length_features", features, persistent=False)
        self.length_shape = nn.Linear(features.shape[1], 2 * width, bias=False)
        self.fields = nn.ModuleList(_embedding(size, width) for size in vocabulary.sizes)
        self.blank = nn.Parameter(torch.zeros(width))
        self.from_start, self.from_end = _embedding(_EDGE + 1, width), _embedding(_EDGE + 1, width)
        self.label = _embedding(classes, width)
        self.numbers = nn.Sequential(
            nn.Linear(len(STATISTICS) + 1, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.given = nn.ModuleList(nn.Sequential(nn.Linear(width, width), nn.SiLU()) for _ in range(2))
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in vocabulary.sizes)

    def forward(self, batch: Batch) -> Tensor:
        """The mean loss of a hidden step."""
        embedded = self.embed(batch.tokens)
        steps = embedded[0] + embedded[1] + embedded[2]
        x = self.context(
            batch.layout,
            steps.index_copy(0, batch.hidden, self.blank.expand(len(batch.hidden), -1)),
            batch.hidden,
        )
        loss = x.new_zeros(())
        for field, truth in enumerate(batch.tokens[batch.hidden].T):
            loss = loss + functional.cross_entropy(self.logits(field, x), truth)
            x = x + embedded[field].index_select(0, batch.hidden)
        return loss

    def embed(self, tokens: Tensor) -> list[Tensor]:
        return [self.table(field).index_select(0, column) for field, column in enumerate(tokens.T)]

    def table(self, field: int) -> Tensor:
        table: Tensor = self.fields[field].weight  # type: ignore[assignment]
        return table + self._shapes()[0] if field == 0 else table

    def context(self, layout: Layout, steps: Tensor, wanted: Tensor) -> Tensor:
        """What the rest of their sessions says about the wanted steps."""
        size = layout.counts.log() * (4 / np.log(MAX_STEPS)) - 2
        condition = self.label(layout.labels) + self.numbers(torch.cat([layout.statistics, size], 1))
        x = self.from_start(layout.from_start) + self.from_end(layout.from_end)
        x = (x + condition.index_select(0, layout.owners)).index_add(0, layout.slots, steps)
        for block in self.blocks:
            x = block(x, condition, layout)
        result: Tensor = self.norm(x.index_select(0, layout.slots[wanted]))
        return result

    def logits(self, field: int, x: Tensor) -> Tensor:
        head: nn.Linear = self.heads[field]  # type: ignore[assignment]
        if field == 0:
            return functional.linear(x, head.weight + self._shapes()[1], head.bias)
        logits: Tensor = head(self.given[field - 1](x))
        return logits

    def _shapes(self) -> tuple[Tensor, ...]:
        """Near lengths get near weights, going in and coming out."""
        shapes: Tensor = self.length_shape(self.length_features)
        return shapes.chunk(2, dim=1)


def _embedding(size: int, width: int) -> nn.Embedding:
    return nn.Embedding(size, width, _weight=0.3 * torch.randn(size, width))


def _length_features(lengths: Array) -> Tensor:
    signs = np.sign(lengths)[:, None]
    angles = signs * (1 + np.log(np.abs(lengths)))[:, None] * np.geomspace(0.15, 24, _FREQUENCIES)
    return torch.as_tensor(np.hstack([signs, np.sin(angles), np.cos(angles)]) / 2, dtype=torch.float32)
