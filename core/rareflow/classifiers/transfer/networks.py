"""The paper's 1-D CNN and its two rivals. Each takes rows of 1,500 numbers from 0 to 255."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rareflow.features.vectors import VECTOR_BYTES
from rareflow.learning.layers import line_convolution

CONVOLUTIONS, LAYERS = 5, 8  # before the output
_DENSE, _DROPOUT = (200, 100, 50), 0.05


class Line(nn.Module):
    """A packet as an image of one row: with channels last, that is the quickest layout."""

    def forward(self, rows: Tensor) -> Tensor:
        return (rows[:, None, None] / 255).contiguous(memory_format=torch.channels_last)


def convolution(
    before: int, after: int, kernel: int = 5, stride: int = 1, pool: int = 0, dropout: float = 0
) -> nn.Sequential:
    block = nn.Sequential(_for_relu(line_convolution(before, after, kernel, stride)), nn.ReLU(inplace=True))
    return block.extend([nn.MaxPool2d((1, pool))] * bool(pool) + [nn.Dropout(dropout)] * bool(dropout))


def table_3(width: int, dropout: float, classes: int) -> nn.Sequential:
    """An entry for each of the `LAYERS` that can be frozen, and then the output."""
    shapes = ((1, 0), (1, 2), (1, 0), (1, 2), (2, 2))  # stride and pooling
    layers = nn.Sequential(
        *(convolution(width if at else 1, width, 5, *each, dropout) for at, each in enumerate(shapes))
    )
    layers[0] = nn.Sequential(Line(), layers[0])
    return _with_dense(layers, classes)


def deep_packet(width: int, classes: int) -> nn.Sequential:
    return _with_dense(
        nn.Sequential(Line(), convolution(1, width, 4, 3), convolution(width, width, pool=2)), classes
    )


class CnnLstm(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            Line(), convolution(1, width, pool=5), convolution(width, 2 * width, pool=5)
        )
        self.memory, self.output = (
            nn.LSTM(2 * width, 4 * width, batch_first=True),
            nn.Linear(4 * width, classes),
        )

    def forward(self, rows: Tensor) -> Tensor:
        """It reads backwards, and so ends on the headers rather than on padding."""
        logits: Tensor = self.output(self.memory(self.convolutions(rows)[:, :, 0].mT.flip(1))[0][:, -1])
        return logits


def new_output(classes: int) -> nn.Linear:
    return nn.Linear(_DENSE[-1], classes)


def _with_dense(layers: nn.Sequential, classes: int) -> nn.Sequential:
    for before, after in pairwise((layers(torch.zeros(1, VECTOR_BYTES)).numel(), *_DENSE)):
        dense = _for_relu(nn.Linear(before, after))
        layers.append(nn.Sequential(nn.Flatten(), dense, nn.ReLU(), nn.Dropout(_DROPOUT)))
    return layers.append(new_output(classes))


def _for_relu(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    """With torch's usual weights, the signal fades over so many layers without normalisation."""
    layer.weight.data.copy_(nn.init.kaiming_normal_(torch.empty(layer.weight.shape)))  # alike in any layout
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer
