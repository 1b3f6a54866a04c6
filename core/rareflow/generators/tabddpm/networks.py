"""The denoising networks. Each gives its training loss as `forward`."""

from abc import ABC, abstractmethod

import torch
from diffusers.models.embeddings import get_timestep_embedding
from torch import Tensor, nn
from torch.nn import functional

from rareflow.learning import gaussian
from rareflow.learning.devices import Batch
from rareflow.learning.layers import dense_stack

PAPER_WIDTHS, _PAPER_DROPOUT, _PAPER_TIME = (512, 256, 128, 64), 0.1, 128
_WIDTH, _DEPTH, _TIME = 256, 2, 32


class Denoiser(nn.Module, ABC):
    schedule: gaussian.Schedule
    sampler: str
    shares: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("shares", gaussian.signal_shares(self.schedule), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        clean, condition = batch
        times = torch.randint(len(self.shares), (len(clean),), device=clean.device)
        noise, share = torch.randn_like(clean), self.shares[times, None]
        predicted = self.predict(gaussian.noised(clean, noise, share), times, condition)
        return functional.mse_loss(predicted.float(), self.target(clean, noise, share))

    def denoise(self, noisy: Tensor, timestep: int, condition: Tensor) -> Tensor:
        predicted = self.predict(noisy, torch.tensor([timestep], device=noisy.device), condition)
        return self.clean(noisy, predicted, self.shares[timestep])

    @abstractmethod
    def predict(self, noisy: Tensor, times: Tensor, condition: Tensor) -> Tensor:
        """`times` has one entry, or one for each row."""

    @abstractmethod
    def target(self, clean: Tensor, noise: Tensor, share: Tensor) -> Tensor: ...

    @abstractmethod
    def clean(self, noisy: Tensor, predicted: Tensor, share: Tensor) -> Tensor: ...


class PaperDenoiser(Denoiser):
    """Section III-C. It predicts the noise."""

    schedule, sampler = gaussian.LINEAR, "ancestral"

    def __init__(self, columns: int, conditions: int) -> None:
        super().__init__()
        self.layers = dense_stack(columns + _PAPER_TIME, PAPER_WIDTHS, columns, _PAPER_DROPOUT)

    def predict(self, noisy: Tensor, times: Tensor, condition: Tensor) -> Tensor:
        time = get_timestep_embedding(times, _PAPER_TIME).expand(len(noisy), -1)
        predicted: Tensor = self.layers(torch.cat([noisy, time], dim=1))
        return predicted

    def target(self, clean: Tensor, noise: Tensor, share: Tensor) -> Tensor:
        return noise

    def clean(self, noisy: Tensor, predicted: Tensor, share: Tensor) -> Tensor:
        return (noisy - (1 - share).sqrt() * predicted) / share.sqrt()


class RobustDenoiser(Denoiser):
    """It predicts Salimans and Ho's velocity, whose errors no timestep magnifies."""

    schedule, sampler = gaussian.COSINE, "dpm-solver++"

    def __init__(self, columns: int, conditions: int) -> None:
        super().__init__()
        self.entry, self.time = nn.Linear(columns + conditions, _WIDTH), nn.Linear(_TIME, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)) for _ in range(_DEPTH)
        )
        self.exit = nn.Sequential(nn.LayerNorm(_WIDTH), nn.SiLU(), nn.Linear(_WIDTH, columns))
        self.bypass = nn.Linear(_TIME, 1)

    def predict(self, noisy: Tensor, times: Tensor, condition: Tensor) -> Tensor:
        time = get_timestep_embedding(times, _TIME)
        state = self.entry(torch.cat([noisy, condition], dim=1)) + self.time(time)
        for block in self.blocks:
            state = state + block(state)
        predicted: Tensor = self.exit(state) + self.bypass(time) * noisy
        return predicted

    def target(self, clean: Tensor, noise: Tensor, share: Tensor) -> Tensor:
        return gaussian.noised(noise, -clean, share)

    def clean(self, noisy: Tensor, predicted: Tensor, share: Tensor) -> Tensor:
        return gaussian.noised(noisy, -predicted, share)
