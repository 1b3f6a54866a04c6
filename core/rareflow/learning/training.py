"""The training loop of every torch method."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from rareflow.errors import RareflowError
from rareflow.task import Task

_CHECKS = 12
_PATIENCE = 3  # checks without improvement
_WARM_UP = 0.05
_EMA_HORIZON = 0.05  # of the steps so far
_MAX_BAD_STEPS = 10


@dataclass(frozen=True)
class Plan:
    steps: int
    learning_rate: float
    weight_decay: float = 0.01


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    usable = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=usable)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for the block, and give the caller its random state back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def train(
    network: nn.Module, next_batch: Callable[[], Any], validation: Sequence[Any], plan: Plan, task: Task
) -> None:
    """Fit a network whose `forward` returns a batch's loss.

    It ends up with the moving average of its weights, from when that did best on `validation`, or from
    the last step if `validation` is empty.
    """
    device = next(network.parameters()).device
    average = copy.deepcopy(network).eval().requires_grad_(False)
    weights, averages = list(network.parameters()), list(average.parameters())
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=plan.weight_decay, fused=True)
    best_loss, best_state, stalled, bad_steps = math.inf, None, 0, 0
    network.train()
    for step in range(1, plan.steps + 1):
        progress = step / plan.steps
        task.report(f"Training on {device.type.upper()}", progress)
        optimiser.param_groups[0]["lr"] = plan.learning_rate * min(progress / _WARM_UP, 1, 2.1 - 2 * progress)
        optimiser.zero_grad()
        with mixed_precision(device):
            loss = network(next_batch())
        loss.backward()
        if not nn.utils.clip_grad_norm_(weights, 1.0, foreach=True).isfinite():
            bad_steps += 1
            if bad_steps > min(_MAX_BAD_STEPS, plan.steps // 2):
                raise RareflowError("Training diverged: the loss is not finite. Lower the learning rate.")
            continue
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_([*averages], [*weights], 1 / (1 + _EMA_HORIZON * (step - 1)))

        if validation and (plan.steps - step) % max(plan.steps // _CHECKS, 1) == 0:
            with mixed_precision(device):
                held_out = sum(float(average(batch)) for batch in validation)
            stalled += 1
            if held_out < best_loss:
                best_loss, best_state, stalled = held_out, copy.deepcopy(average.state_dict()), 0
            if stalled == _PATIENCE:
                break
    network.load_state_dict(best_state or average.state_dict())
    network.eval()
