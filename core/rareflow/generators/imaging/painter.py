"""A painter is the model of one kind of image."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from rareflow.learning.devices import Batch
from rareflow.learning.training import Plan
from rareflow.task import Task


class Canvas(NamedTuple):
    """What the training images have in common."""

    bounds: tuple[int, int]
    symmetric: bool
    centres: Tensor  # each class's median image
    spread: Tensor  # each pixel's root mean square distance from that

    @property
    def classes(self) -> int:
        return len(self.centres)


class Painter(nn.Module, ABC):
    """`forward` returns a batch's loss. Only `network` is needed once training is over."""

    network: nn.Module
    has_validation_loss: ClassVar[bool] = True

    def __init__(self, canvas: Canvas, settings: Any) -> None:
        super().__init__()
        self.canvas, self.settings = canvas, settings

    @property
    @abstractmethod
    def plan(self) -> Plan: ...

    @abstractmethod
    def batch(
        self, images: Tensor, labels: Tensor, statistics: Tensor, step: int, rng: torch.Generator
    ) -> Batch:
        """All chance is drawn here, so that it does not matter how the batch is cut into pieces."""

    @abstractmethod
    def paint(self, labels: Tensor, statistics: Tensor, rng: torch.Generator, task: Task) -> Tensor: ...


def normal(shape: tuple[int, ...], rng: torch.Generator) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)
