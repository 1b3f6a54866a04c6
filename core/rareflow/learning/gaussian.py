"""Gaussian diffusion: the schedules and the samplers. Timesteps count from 0, the paper's from 1."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from diffusers import DDPMScheduler, DPMSolverMultistepScheduler
from torch import Tensor

TIMESTEPS = 1000
Schedule = Mapping[str, Any]
COSINE: Schedule = {"num_train_timesteps": TIMESTEPS, "beta_schedule": "squaredcos_cap_v2"}
LINEAR: Schedule = {
    "num_train_timesteps": 500,
    "beta_schedule": "linear",
    "beta_start": 1e-4,
    "beta_end": 0.02,
}
_SAMPLERS: dict[str, Callable[..., Any]] = {
    "ancestral": partial(DDPMScheduler, clip_sample=False),
    # The first-order solver is DDIM, and unlike DDIMScheduler it takes uneven timesteps.
    "ddim": partial(DPMSolverMultistepScheduler, solver_order=1),
    "dpm-solver++": DPMSolverMultistepScheduler,
}


def signal_shares(schedule: Schedule = COSINE) -> Tensor:
    """For each timestep, the share of the variance that is signal: the paper's alpha bar."""
    shares: Tensor = DDPMScheduler(**schedule).alphas_cumprod
    return shares


def noised(clean: Tensor, noise: Tensor, share: Tensor) -> Tensor:
    return share.sqrt() * clean + (1 - share).sqrt() * noise


def timesteps(count: int, total: int = TIMESTEPS) -> list[int]:
    """Descending, and closer together near the end, where small differences are settled."""
    return [i + round((total - count) * (i / (count - 1)) ** 2) for i in reversed(range(count))]


def sample(
    denoise: Callable[[Tensor, int], Tensor],
    noise: Tensor,
    sampler: str,
    steps: int,
    rng: torch.Generator,
    schedule: Schedule = COSINE,
) -> Tensor:
    """`denoise` predicts the clean data from noisy data and its timestep."""
    scheduler, state = _SAMPLERS[sampler](**schedule, prediction_type="sample"), noise
    scheduler.set_timesteps(timesteps=timesteps(steps, schedule["num_train_timesteps"]))
    for timestep in scheduler.timesteps:
        state = scheduler.step(denoise(state, int(timestep)), timestep, state, generator=rng).prev_sample
    return state
