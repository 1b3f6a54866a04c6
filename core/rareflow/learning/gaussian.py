"""Gaussian diffusion: the cosine schedule and the samplers. Timesteps count from 0, the paper's from 1."""

from collections.abc import Callable
from typing import Any

import torch
from diffusers import DDPMScheduler, DPMSolverMultistepScheduler
from torch import Tensor

TIMESTEPS = 1000
_SCHEDULE = {
    "num_train_timesteps": TIMESTEPS,
    "beta_schedule": "squaredcos_cap_v2",
    "prediction_type": "sample",
}
_SAMPLERS: dict[str, Callable[[], Any]] = {
    "ancestral": lambda: DDPMScheduler(**_SCHEDULE, clip_sample=False),
    # The first-order solver is DDIM, and unlike DDIMScheduler it takes uneven timesteps.
    "ddim": lambda: DPMSolverMultistepScheduler(**_SCHEDULE, solver_order=1),
    "dpm-solver++": lambda: DPMSolverMultistepScheduler(**_SCHEDULE),
}


def signal_shares() -> Tensor:
    """For each timestep, the share of the variance that is signal: the paper's alpha bar."""
    shares: Tensor = _SAMPLERS["ancestral"]().alphas_cumprod
    return shares


def noised(clean: Tensor, noise: Tensor, share: Tensor) -> Tensor:
    return share.sqrt() * clean + (1 - share).sqrt() * noise


def timesteps(count: int) -> list[int]:
    """Descending, and closer together near the end, where small differences are settled."""
    return [i + round((TIMESTEPS - count) * (i / (count - 1)) ** 2) for i in reversed(range(count))]


def sample(
    denoise: Callable[[Tensor, int], Tensor], noise: Tensor, sampler: str, steps: int, rng: torch.Generator
) -> Tensor:
    """`denoise` predicts the clean data from noisy data and its timestep."""
    scheduler, state = _SAMPLERS[sampler](), noise
    scheduler.set_timesteps(timesteps=timesteps(steps))
    for timestep in scheduler.timesteps:
        state = scheduler.step(denoise(state, int(timestep)), timestep, state, generator=rng).prev_sample
    return state
