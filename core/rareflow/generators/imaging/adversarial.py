"""The paper's two GAN rivals. Both are Wasserstein GANs with a gradient penalty, conditioned on the class."""

from abc import abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.generators.imaging.painter import Canvas, Painter, normal
from rareflow.generators.imaging.settings import GanSettings
from rareflow.learning.devices import Batch, full_precision
from rareflow.learning.training import Plan
from rareflow.task import Task

_NOISE = 64
_PENALTY = 10
_USUAL, _FAINT = 0.1, 0.0003  # first weights. Those on pixels are faint, or their noise would stay in samples
_PASSES = 16  # of the recurrent generator, each of which emits several rows


class _Wide(nn.Linear):
    """Scaled down as it runs, so that one learning rate suits layers of 64 inputs and of 65,536."""

    def __init__(self, inputs: int, outputs: int, deviation: float = _USUAL) -> None:
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=deviation)
        nn.init.zeros_(self.bias)

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values).mul(self.in_features**-0.5 / _USUAL)


def _mlp(inputs: int, width: int, outputs: int, first: float = _USUAL, last: float = _USUAL) -> nn.Sequential:
    hidden = (nn.LeakyReLU(0.2), _Wide(width, width), nn.LeakyReLU(0.2))
    return nn.Sequential(_Wide(inputs, width, first), *hidden, _Wide(width, outputs, last))


def critic_loss(judge: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor, mix: Tensor) -> Tensor:
    between = real.lerp(fake, mix).requires_grad_()
    (slope,) = torch.autograd.grad(judge(between).sum(), between, create_graph=True)
    penalty: Tensor = (slope.norm(dim=1) - 1).square().mean()
    return (judge(fake) - judge(real)).mean() + _PENALTY * penalty


class _Adversaries(Painter):
    """The generator makes rows of standardised pixels, and each critic judges one view of a row."""

    has_validation_loss = False
    settings: GanSettings
    critics: nn.ModuleList

    @abstractmethod
    def views(self, rows: Tensor) -> list[Tensor]: ...

    @property
    def plan(self) -> Plan:
        return Plan(self.settings.training_steps, self.settings.learning_rate, 0, (0.5, 0.9), divisible=True)

    def batch(
        self, images: Tensor, labels: Tensor, statistics: Tensor, step: int, rng: torch.Generator
    ) -> Batch:
        rows = ((images - self.canvas.centres[labels]) / self.canvas.spread).flatten(1)
        mix = torch.rand((len(rows), 1), generator=rng, device=rng.device)
        generators_turn = (step + 1) % (self.settings.critic_steps + 1) == 0
        return rows, labels, self._inputs(labels, rng), mix, generators_turn

    def forward(self, batch: Batch) -> Tensor:
        real, labels, inputs, mix, generators_turn = batch
        self.critics.requires_grad_(not generators_turn)
        with full_precision(real):
            with torch.set_grad_enabled(generators_turn):
                fake = self.network(inputs)
            losses = []
            for critic, reals, fakes in zip(self.critics, self.views(real), self.views(fake), strict=True):

                def judge(rows: Tensor, critic: nn.Module = critic) -> Tensor:
                    scores: Tensor = critic(rows)
                    return scores[:, 0] + scores[:, 1:].gather(1, labels[:, None])[:, 0]

                losses.append(
                    -judge(fakes).mean() if generators_turn else critic_loss(judge, reals, fakes, mix)
                )
        return torch.stack(losses).sum()

    def paint(self, labels: Tensor, statistics: Tensor, rng: torch.Generator, task: Task) -> Tensor:
        task.report("Sampling", 0)
        bounds, _, centres, spread = self.canvas
        rows: Tensor = self.network(self._inputs(labels, rng))
        return (centres[labels] + spread * rows.view(-1, *spread.shape)).clamp(*bounds)

    def _inputs(self, labels: Tensor, rng: torch.Generator) -> Tensor:
        # The class weighs as much as all of the noise.
        classes = functional.one_hot(labels, self.canvas.classes) * _NOISE**0.5
        return torch.cat([normal((len(labels), _NOISE), rng), classes], dim=1)


class RingPainter(_Adversaries):
    """After Ring and others: generator and critic are feed-forward networks."""

    def __init__(self, canvas: Canvas, settings: GanSettings) -> None:
        super().__init__(canvas, settings)
        pixels = canvas.spread.numel()
        self.network = _mlp(_NOISE + canvas.classes, settings.width, pixels, last=_FAINT)
        self.critics = nn.ModuleList([_mlp(pixels, settings.width, 1 + canvas.classes, _FAINT)])

    def views(self, rows: Tensor) -> list[Tensor]:
        return [rows]


class _Recurrent(nn.Module):
    def __init__(self, inputs: int, width: int, pixels: int) -> None:
        super().__init__()
        self.metadata, self.position = (
            _mlp(inputs, width, 2, last=_FAINT),
            nn.Parameter(torch.randn(_PASSES, _NOISE)),
        )
        self.memory = nn.LSTM(inputs + 2 + _NOISE, 4 * width, batch_first=True)
        self.rows = _Wide(4 * width, pixels // _PASSES, _FAINT)

    def forward(self, inputs: Tensor) -> Tensor:
        metadata = self.metadata(inputs)
        steady = torch.cat([inputs, metadata.detach()], dim=1)[:, None].expand(-1, _PASSES, -1)
        states, _ = self.memory(torch.cat([steady, self.position.expand(len(inputs), -1, -1)], dim=2))
        shape = self.rows(states).flatten(1)
        level, scale = metadata[:, :1], functional.softplus(metadata[:, 1:])
        result: Tensor = level + scale * functional.layer_norm(shape, shape.shape[1:])
        return result


class NetSharePainter(_Adversaries):
    """After NetShare: an image is a time series of rows, which an LSTM emits several at a time.

    Its level and scale are generated apart, as metadata, and have a critic of their own.
    """

    def __init__(self, canvas: Canvas, settings: GanSettings) -> None:
        super().__init__(canvas, settings)
        pixels, scores = canvas.spread.numel(), 1 + canvas.classes
        self.network = _Recurrent(_NOISE + canvas.classes, settings.width, pixels)
        self.critics = nn.ModuleList(
            [_mlp(pixels, settings.width, scores, _FAINT), _mlp(2, settings.width, scores)]
        )

    def views(self, rows: Tensor) -> list[Tensor]:
        return [rows, torch.stack([rows.mean(dim=1), rows.std(dim=1)], dim=1)]
