"""The training loop of every torch method."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor, nn

from rareflow.errors import RareflowError
from rareflow.files import replacing
from rareflow.learning.devices import Batch, Runner, examples_that_fit, mixed_precision, pieces
from rareflow.learning.method import Weights, prefixed, unprefixed
from rareflow.task import Task

_CHECKS = 12
_PATIENCE = 3  # checks without improvement
_WARM_UP = 0.05
_EMA_HORIZON = 0.05  # of the steps so far
_MAX_BAD_STEPS = 10
_SAVE_EVERY = 30  # seconds
_SAVE_SHARE = 0.05  # of the time, at most


@dataclass(frozen=True)
class Plan:
    steps: int
    learning_rate: float
    weight_decay: float = 0.01
    betas: tuple[float, float] = (0.9, 0.98)
    divisible: bool = False  # batches are `Batch`es, which may be taken in pieces
    compile: bool = False
    plain: bool = False  # Adam as papers use it: one rate throughout, no clipping and no moving average


def shuffled_batches(count: int, size: int, total: int, seed: int) -> Tensor:
    """A row of indices for each step, `total` in all. Epochs run into one another, so every batch is full."""
    rng, steps = torch.Generator().manual_seed(seed), -(-total // size)
    order = torch.cat([torch.randperm(count, generator=rng) for _ in range(-(-steps * size // count))])
    return order[: steps * size].view(steps, size)


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class Learner:
    """A network whose `forward` returns a batch's mean loss, with its optimiser and its moving average."""

    def __init__(self, network: nn.Module, plan: Plan, task: Task) -> None:
        self.network, self._plan, self._task = network.train(), plan, task
        self.average = network if plan.plain else copy.deepcopy(network).eval().requires_grad_(False)
        self._weights, self._averages = list(network.parameters()), list(self.average.parameters())
        self.device = self._weights[0].device
        self._optimiser = (
            torch.optim.Adam(self._weights, weight_decay=plan.weight_decay, fused=True)
            if plan.plain
            else torch.optim.AdamW(
                self._weights, betas=plan.betas, weight_decay=plan.weight_decay, fused=True
            )
        )
        self.runner: Runner | None = None
        self.done, self.stalled, self._bad_steps, self._best_loss = 0, 0, 0, math.inf
        self.best: dict[str, Tensor] = {}

    def step(self, batch: Any) -> None:
        plan, self.done = self._plan, self.done + 1
        progress = self.done / plan.steps
        schedule = 1 if plan.plain else min(progress / _WARM_UP, 1, 2.1 - 2 * progress)
        self._optimiser.param_groups[0]["lr"] = plan.learning_rate * schedule
        if plan.divisible:
            self.runner = self.runner or Runner(
                self.network, examples_that_fit(self.network, batch), plan.compile, self._task
            )
            self.runner.run(self._accumulate, batch)
        else:
            self._optimiser.zero_grad()
            with mixed_precision(self.device):
                loss = self.network(batch)
            loss.backward()
        if (loss if plan.plain else nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)).isfinite():
            self._optimiser.step()
            if not plan.plain:
                with torch.no_grad():
                    share = 1 / (1 + _EMA_HORIZON * (self.done - 1))
                    torch._foreach_lerp_([*self._averages], [*self._weights], share)
        else:
            self._bad_steps += 1
            if self._bad_steps > min(_MAX_BAD_STEPS, plan.steps // 2):
                raise RareflowError("Training diverged: the loss is not finite. Lower the learning rate.")

    def _accumulate(self, loss_of: Callable[[Batch], Tensor], parts: list[Batch]) -> None:
        self._optimiser.zero_grad()
        total = sum(len(piece[0]) for piece in parts)
        for piece in parts:
            (loss_of(piece) * (len(piece[0]) / total)).backward()

    def validate(self, batches: Sequence[Any]) -> None:
        if self.runner:  # what fitted with gradients fits without
            batches = [piece for batch in batches for piece in pieces(batch, self.runner.size)]
        with mixed_precision(self.device), torch.no_grad():
            loss = sum(float(self.average(batch)) for batch in batches)
        self.stalled += 1
        if loss < self._best_loss:
            self._best_loss, self.stalled = loss, 0
            self.best = {name: each.to("cpu", copy=True) for name, each in self.average.state_dict().items()}

    def save(self, path: Path) -> None:
        counters = [self.done, self.stalled, self._bad_steps, self._best_loss]
        state = {"counters": torch.tensor(counters, dtype=torch.float64)} | prefixed("best.", self.best)
        state |= prefixed("network.", self.network.state_dict())
        state |= prefixed("average.", self.average.state_dict())
        for index, moments in self._optimiser.state_dict()["state"].items():
            state |= prefixed(f"optimiser.{index}.", moments)
        with replacing(path) as file:
            file.write(safetensors.save({name: each.cpu().contiguous() for name, each in state.items()}))

    def restore(self, path: Path) -> None:
        try:
            state = safetensors.load(path.read_bytes())
        except SafetensorError as error:
            raise RareflowError(f"The checkpoint {path} is damaged: delete it to start anew.") from error
        *counters, self._best_loss = state["counters"].tolist()
        self.done, self.stalled, self._bad_steps = map(int, counters)
        self.best = unprefixed("best.", state)
        self.network.load_state_dict(unprefixed("network.", state))
        self.average.load_state_dict(unprefixed("average.", state))
        moments = {}
        for index, weight in enumerate(self._weights):
            if saved := unprefixed(f"optimiser.{index}.", state):
                # The fused optimiser walks through memory, so moments must be laid out as their weight is.
                laid_out = {name: torch.empty_like(weight).copy_(each) for name, each in saved.items()}
                moments[index] = laid_out | {"step": saved["step"]}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


def train(
    network: nn.Module,
    batch_of: Callable[[int], Any],
    validation: Sequence[Any],
    plan: Plan,
    task: Task,
    checkpoint: Path | None = None,
) -> None:
    """Fit a network on `batch_of(step)`, going on from `checkpoint` if that exists.

    It ends up with the moving average of its weights, from when that did best on `validation`, or from
    the last step if `validation` is empty.
    """
    learner, next_save = Learner(network, plan, task), time.monotonic() + _SAVE_EVERY
    if checkpoint and checkpoint.exists():
        learner.restore(checkpoint)
        task.notify(f"Going on from step {learner.done:,} of {plan.steps:,} of an unfinished run.")
    while learner.done < plan.steps and learner.stalled < _PATIENCE:
        task.report(f"Training on {learner.device.type.upper()}", learner.done / plan.steps)
        learner.step(batch_of(learner.done))
        if validation and (plan.steps - learner.done) % max(plan.steps // _CHECKS, 1) == 0:
            learner.validate(validation)
        last = learner.done == plan.steps or learner.stalled == _PATIENCE
        if checkpoint and (last or time.monotonic() > next_save):
            started = time.monotonic()
            learner.save(checkpoint)
            next_save = time.monotonic() + max(_SAVE_EVERY, (time.monotonic() - started) / _SAVE_SHARE)
    network.load_state_dict(learner.best or learner.average.state_dict())
    network.eval()
