"""From the U-Net's output to a clean image, and the loss that goes with it."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.generators.imaging.painter import Canvas
from rareflow.generators.imaging.unet import Shape, UNet
from rareflow.learning import gaussian
from rareflow.learning.devices import Batch


class Denoiser(nn.Module, ABC):
    """`conditions` are the labels and the statistics."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas, self._shares = canvas, gaussian.signal_shares().to(canvas.spread.device)[:, None, None]

    def forward(self, batch: Batch) -> Tensor:
        """Clipped, since at the cosine schedule's far end an error in the noise counts 20,000 times."""
        return self.clean(*batch).clamp(*self._canvas.bounds)

    @abstractmethod
    def clean(self, noisy: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor: ...

    @abstractmethod
    def loss(self, clean: Tensor, noise: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor: ...


class NoisePredictor(Denoiser):
    """As published: the U-Net says what noise was added."""

    def __init__(self, canvas: Canvas, shape: Shape) -> None:
        super().__init__(canvas)
        self.unet = UNet(shape)

    def clean(self, noisy: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor:
        share, noise = self._shares[timesteps], self.unet(noisy[:, None], timesteps, *conditions)[:, 0]
        result: Tensor = (noisy - (1 - share).sqrt() * noise) / share.sqrt()
        return result

    def loss(self, clean: Tensor, noise: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor:
        noisy = gaussian.noised(clean, noise, self._shares[timesteps])
        return functional.mse_loss(self.unet(noisy[:, None], timesteps, *conditions)[:, 0], noise)


class Preconditioned(Denoiser):
    """The U-Net says how the clean image differs from its class's median one.

    A narrow network cannot carry the noise, nor add up a row of 256 pixels, within minutes of training. So it
    is shown each pixel with the means of its row and column, and says how much of each to keep.
    """

    def __init__(self, canvas: Canvas, shape: Shape) -> None:
        super().__init__(canvas)
        self._scale = float(canvas.spread.square().mean().sqrt())
        self.unet = UNet(shape, inputs=3, outputs=4, placed=len(canvas.spread))

    def clean(self, noisy: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor:
        share, centre, side = self._shares[timesteps], self._canvas.centres[conditions[0]], noisy.shape[-1]
        offsets, variance = noisy / share.sqrt() - centre, 1 / share - 1
        if self._canvas.symmetric:
            offsets, variance = (offsets + offsets.mT) / 2, variance / 2
        seen = [offsets * (self._scale**2 + variance).rsqrt()]
        seen += [
            offsets.mean(axis, keepdim=True) * (self._scale**2 + variance / side).rsqrt() for axis in (1, 2)
        ]
        said, *gains = self.unet(
            torch.stack(torch.broadcast_tensors(*seen), 1), timesteps, *conditions
        ).unbind(1)
        for view, gain in zip(seen, gains, strict=True):
            said = said.addcmul(view, gain)
        return centre.add((said + said.mT) / 2 if self._canvas.symmetric else said, alpha=self._scale)

    def loss(self, clean: Tensor, noise: Tensor, timesteps: Tensor, *conditions: Tensor) -> Tensor:
        """Each image's root mean square, so that a few long sessions do not drown the rest."""
        errors = (
            self.clean(gaussian.noised(clean, noise, self._shares[timesteps]), timesteps, *conditions) - clean
        )
        return (errors.square().mean((1, 2)) / self._scale**2 + 1e-6).sqrt().mean()
