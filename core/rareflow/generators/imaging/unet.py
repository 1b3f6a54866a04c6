"""The conditional U-Net of the TCDM paper, sections 4.2 and 4.3."""

from itertools import pairwise
from typing import NamedTuple

import torch
from diffusers.models.embeddings import get_timestep_embedding
from torch import Tensor, nn
from torch.nn import functional

from rareflow.features.statistics import STATISTICS
from rareflow.learning.devices import full_precision

EMBEDDING = 256
_HALVINGS = 4
_PLACE_GAIN = 10  # so that it is learnt as soon as the rest


def _norm(channels: int) -> nn.GroupNorm:
    return nn.GroupNorm(max(each for each in (1, 2, 4, 8, 16, 32) if channels % (4 * each) == 0), channels)


def _silent(layer: nn.Conv2d) -> nn.Conv2d:
    """A branch that starts at zero makes a deep network learn sooner."""
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Sequential(_norm(inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1))
        self.condition = nn.Sequential(nn.SiLU(), nn.Linear(EMBEDDING, outputs))
        self.second = nn.Sequential(
            _norm(outputs), nn.SiLU(), _silent(nn.Conv2d(outputs, outputs, 3, padding=1))
        )
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        inner = self.first(features) + self.condition(condition)[:, :, None, None]
        result: Tensor = self.skip(features) + self.second(inner)
        return result


class _Stage(nn.ModuleList):
    def __init__(self, inputs: int, outputs: int, blocks: int) -> None:
        super().__init__(_Block(outputs if index else inputs, outputs) for index in range(blocks))

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        for block in self:
            features = block(features, condition)
        return features


class _Attention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm, self.attend = _norm(channels), nn.MultiheadAttention(channels, 4, batch_first=True)

    def forward(self, features: Tensor) -> Tensor:
        places = self.norm(features).flatten(2).mT
        result: Tensor = self.attend(places, places, places, need_weights=False)[0]
        return features + result.mT.reshape(features.shape)


class Shape(NamedTuple):
    classes: int
    width: int
    depth: int
    patch: int  # squares of this many pixels a side are folded into channels first
    metadata: bool
    attention: bool


class UNet(nn.Module):
    """Given the images' side as `placed`, it learns an embedding of each place in them."""

    def __init__(self, shape: Shape, inputs: int = 1, outputs: int = 1, placed: int = 0) -> None:
        super().__init__()
        classes, width, depth, patch, metadata, attention = shape
        widths = [width * 2**stage for stage in range(_HALVINGS + 1)]
        self.label = nn.Embedding(classes, EMBEDDING)
        self.time = _mlp(EMBEDDING, EMBEDDING)
        self.statistics = _mlp(len(STATISTICS), 128) if metadata else None
        self.stem = nn.Sequential(nn.PixelUnshuffle(patch), nn.Conv2d(inputs * patch**2, width, 3, padding=1))
        self.places = (
            nn.Parameter(torch.zeros(1, width, placed // patch, placed // patch)) if placed else None
        )
        self.encoder = nn.ModuleList(_Stage(each, each, depth) for each in widths)
        self.down = nn.ModuleList(nn.Conv2d(narrow, wide, 3, 2, 1) for narrow, wide in pairwise(widths))
        self.middle = _Stage(widths[-1], widths[-1], depth - 1)
        self.attention = _Attention(widths[-1]) if attention else nn.Identity()
        self.up = nn.ModuleList(
            nn.Conv2d(wide, narrow, 3, padding=1) for wide, narrow in pairwise(widths[::-1])
        )
        self.decoder = nn.ModuleList(_Stage(2 * each, each, depth) for each in widths[-2::-1])
        self.head = nn.Sequential(_silent(nn.Conv2d(width, outputs * patch**2, 1)), nn.PixelShuffle(patch))

    def forward(self, images: Tensor, timesteps: Tensor, labels: Tensor, statistics: Tensor) -> Tensor:
        condition = self.label(labels) + self.time(get_timestep_embedding(timesteps, EMBEDDING))
        if self.statistics:
            condition = condition + self.statistics(statistics)
        kind, weight = images.device.type, self.down[0].get_parameter("weight")
        inner_type = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else images.dtype
        layout = torch.contiguous_format if weight.is_contiguous() else torch.channels_last
        with full_precision(images):  # bf16 would round a length to the nearest 70 bytes
            features = self.stem(images)
        if self.places is not None:
            features = features + _PLACE_GAIN * self.places
        features = features.to(inner_type, memory_format=layout)
        skips = [self.encoder[0](features, condition)]
        for down, stage in zip(self.down, self.encoder[1:], strict=True):
            skips.append(stage(down(skips[-1]), condition))
        features = self.attention(self.middle(skips.pop(), condition))
        for up, stage in zip(self.up, self.decoder, strict=True):
            features = up(functional.interpolate(features, scale_factor=2, mode="bilinear"))
            features = stage(torch.cat([features, skips.pop()], dim=1), condition)
        with full_precision(images):
            result: Tensor = self.head(features.float())
        return result


def _mlp(inputs: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, EMBEDDING))
