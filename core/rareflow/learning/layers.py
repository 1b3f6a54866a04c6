"""Parts that several networks share."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn


def dense_stack(inputs: int, widths: Sequence[int], outputs: int, dropout: float) -> nn.Sequential:
    """As in the TabDDPM paper: each hidden layer is followed by ReLU, batch normalisation and dropout."""
    layers: list[nn.Module] = []
    for before, width in pairwise((inputs, *widths)):
        layers += [nn.Linear(before, width), nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))
