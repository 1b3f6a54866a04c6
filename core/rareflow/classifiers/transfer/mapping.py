"""The data adaptation of section 3.2.2: a network that moves target packets toward the source's."""

import torch
from torch import Tensor, nn

from rareflow.classifiers.settings import TransferSettings
from rareflow.classifiers.transfer.networks import Line, convolution
from rareflow.features.ragged import Array
from rareflow.features.vectors import VECTOR_BYTES
from rareflow.learning.devices import Batch, best_device, full_precision, seeded
from rareflow.learning.training import Plan, shuffled_batches, train
from rareflow.task import Task

_BANDWIDTHS = (0.25, 0.5, 1, 2, 4)  # of the source's mean squared distance
_CHANNELS, _BATCH, _RATE = 4, 64, 0.001
_KEEPING = 10.0


def mmd(source: Tensor, target: Tensor) -> Tensor:
    """The square of equation 1, with a sum of Gaussian kernels. It is unbiased, so it can dip below 0."""
    both, count = torch.cat([source, target]).float() / 255, len(source)
    with full_precision(both):
        norms = both.square().sum(1)
        squares = (norms[:, None] + norms - 2 * both @ both.T).clamp(min=0)
    scale = squares[:count, :count].mean().detach() + 1e-6
    kernel = torch.stack([torch.exp(-squares / (each * scale)) for each in _BANDWIDTHS]).sum(0)
    within = (_mean_of_pairs(each) for each in (kernel[:count, :count], kernel[count:, count:]))
    return sum(within, -2 * kernel[:count, count:].mean())


def _mean_of_pairs(kernel: Tensor) -> Tensor:
    return (kernel.sum() - kernel.trace()) / max(len(kernel) * (len(kernel) - 1), 1)


class Mapper(nn.Module):
    """Three convolutions and a dense layer. A gentle one adds what they give to the packet."""

    def __init__(self, gentle: bool) -> None:
        super().__init__()
        self._gentle = gentle
        blocks = (
            convolution(1, _CHANNELS, stride=2),
            convolution(_CHANNELS, _CHANNELS, stride=2),
            convolution(_CHANNELS, _CHANNELS, stride=2),
        )
        self.layers = nn.Sequential(Line(), *blocks, nn.Flatten())
        self.dense = nn.Linear(self.layers(torch.zeros(1, VECTOR_BYTES)).numel(), VECTOR_BYTES)
        if gentle:
            for each in self.dense.parameters():
                nn.init.zeros_(each)

    def map(self, rows: Tensor) -> Tensor:
        moved: Tensor = 255 * self.dense(self.layers(rows)).float()
        return moved + rows if self._gentle else moved

    def forward(self, batch: Batch) -> Tensor:
        """MMD alone is content with any shuffle of the target, however it mixes the classes."""
        source, target = batch
        mapped = self.map(target)
        if not self._gentle:
            return mmd(source, mapped)
        before, after = (torch.pdist(each / 255).log1p() for each in (target, mapped))
        return mmd(source, mapped) + _KEEPING * (after - before).square().mean()


def fit_mapper(source: Array, target: Array, settings: TransferSettings, seed: int, task: Task) -> Mapper:
    plan, device = Plan(settings.mapper_steps, _RATE), best_device()
    sides = [
        (rows, shuffled_batches(len(rows), _BATCH, plan.steps * _BATCH, seed).numpy())
        for rows in (source, target)
    ]
    with seeded(seed):
        mapper = Mapper(settings.gentle).to(device)
        train(
            mapper,
            lambda at: tuple(torch.tensor(rows[order[at]], device=device) for rows, order in sides),
            [],
            plan,
            task,
        )
    return mapper
