"""Parts that several networks share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn


def dense_stack(inputs: int, widths: Sequence[int], outputs: int, dropout: float) -> nn.Sequential:
    """As in the TabDDPM paper: each hidden layer is followed by ReLU, batch normalisation and dropout."""
    layers: list[nn.Module] = []
    for before, width in pairwise((inputs, *widths)):
        layers += [nn.Linear(before, width), nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))


def line_convolution(before: int, after: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    """Along an image of one row. With channels last, that is quicker than a 1-D convolution."""
    layer = nn.Conv2d(before, after, (1, kernel), (1, stride), (0, kernel // 2))
    return layer.to(memory_format=torch.channels_last)
