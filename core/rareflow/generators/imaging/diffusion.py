"""The two denoising diffusion painters."""

from typing import ClassVar

import torch
from torch import Tensor

from rareflow.generators.imaging.denoisers import Denoiser, NoisePredictor, Preconditioned
from rareflow.generators.imaging.painter import Canvas, Painter, normal
from rareflow.generators.imaging.settings import NetDiffusSettings, TcdmSettings
from rareflow.generators.imaging.unet import Shape
from rareflow.learning import gaussian
from rareflow.learning.devices import Batch, Runner
from rareflow.learning.training import Plan
from rareflow.task import Task

_CPU_PIXELS = 2**19  # of first-stage features at once: more only misses the cache


class TcdmPainter(Painter):
    network: Denoiser
    _attention: ClassVar[bool] = False

    def __init__(self, canvas: Canvas, settings: NetDiffusSettings) -> None:
        super().__init__(canvas, settings)
        metadata = isinstance(settings, TcdmSettings) and settings.metadata
        shape = Shape(
            canvas.classes, settings.width, settings.depth, settings.patch, metadata, self._attention
        )
        self.network = (
            Preconditioned(canvas, shape) if settings.precondition else NoisePredictor(canvas, shape)
        )
        self._compile = settings.compile and canvas.spread.is_cuda
        self._runner: Runner | None = None

    @property
    def plan(self) -> Plan:
        settings = self.settings
        return Plan(settings.training_steps, settings.learning_rate, divisible=True, compile=self._compile)

    def batch(
        self, images: Tensor, labels: Tensor, statistics: Tensor, step: int, rng: torch.Generator
    ) -> Batch:
        # Each timestep is uniform, but a batch's lie evenly apart, which steadies the gradient.
        places = torch.arange(len(images), device=rng.device) * gaussian.TIMESTEPS // len(images)
        shift = torch.randint(gaussian.TIMESTEPS, (1,), generator=rng, device=rng.device)
        return images, normal(images.shape, rng), (places + shift) % gaussian.TIMESTEPS, labels, statistics

    def forward(self, batch: Batch) -> Tensor:
        return self.network.loss(*batch)

    def paint(self, labels: Tensor, statistics: Tensor, rng: torch.Generator, task: Task) -> Tensor:
        settings, pixels = self.settings, self.canvas.spread
        at_once = max(_CPU_PIXELS * settings.patch**2 // (pixels.numel() * settings.width), 1)
        runner = self._runner or Runner(
            self.network, 2**16 if pixels.is_cuda else at_once, self._compile, task
        )
        self._runner, done = runner, iter(range(settings.sampling_steps))

        def denoise(noisy: Tensor, timestep: int) -> Tensor:
            task.report("Sampling", next(done) / settings.sampling_steps)
            batch = (noisy, torch.full_like(labels, timestep), labels, statistics)
            return runner.run(lambda network, pieces: torch.cat([*map(network, pieces)]), batch)

        noise = normal((len(labels), *pixels.shape), rng)
        return gaussian.sample(denoise, noise, settings.sampler, settings.sampling_steps, rng)


class NetDiffusPainter(TcdmPainter):
    """Conditioned on the class alone, with self-attention where the image is smallest."""

    _attention = True
