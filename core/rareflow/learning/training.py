"""The training loop of every torch method."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor, nn

from rareflow.errors import RareflowError
from rareflow.files import replacing
from rareflow.learning import together
from rareflow.learning.devices import Batch, Runner, examples_that_fit, mixed_precision, pieces, seeded
from rareflow.learning.method import Weights, prefixed, unprefixed
from rareflow.task import LOSS, Task

_CHECKS = 12
_PATIENCE = 3  # checks without improvement
_WARM_UP = 0.05
_EMA_HORIZON = 0.05  # of the steps so far
_MAX_BAD_STEPS = 10
_SAVE_EVERY = 30  # seconds
_SAVE_SHARE = 0.05  # of the time, at most; and as much for previews
_LOSS_EVERY, _PREVIEW_EVERY = 0.2, 2  # seconds


@dataclass(frozen=True)
class Plan:
    steps: int
    learning_rate: float
    weight_decay: float = 0.01
    betas: tuple[float, float] = (0.9, 0.98)
    divisible: bool = False  # batches are `Batch`es, which may be taken in pieces
    compile: bool = False
    plain: bool = False  # Adam as papers use it: one rate throughout, no clipping and no moving average


def shuffled_batches(rows: int, size: int, total: int, seed: int) -> Tensor:
    """A row of indices for each step, `total` in all. Epochs run into one another, so every batch is full."""
    rng, steps = torch.Generator().manual_seed(seed), -(-total // size)
    order = torch.cat([torch.randperm(rows, generator=rng) for _ in range(-(-steps * size // rows))])
    return order[: steps * size].view(steps, size)


def in_turn[Item](draw: Callable[[], Item]) -> Callable[[int], Item]:
    """Batches by their step, from a source that gives them one after another. A resumed run skips ahead."""
    numbered = ((step, draw()) for step in count())
    return lambda wanted: next(batch for step, batch in numbered if step == wanted)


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
        self.loss = torch.zeros(())  # of the last batch

    def step(self, batch: Any) -> None:
        plan, self.done = self._plan, self.done + 1
        progress = self.done / plan.steps
        schedule = 1 if plan.plain else min(progress / _WARM_UP, 1, 2.1 - 2 * progress)
        self._optimiser.param_groups[0]["lr"] = plan.learning_rate * schedule
        if plan.divisible:
            self.runner = self.runner or Runner(
                self.network, examples_that_fit(self.network, batch), plan.compile, self._task
            )
            self.runner.run(partial(self._accumulate, len(batch[0])), together.own_share(batch))
            self.loss = together.add_up([*self._weights], self.loss)
        else:
            self._optimiser.zero_grad()
            with mixed_precision(self.device):
                loss = self.network(batch)
            loss.backward()
            self.loss = loss.detach()
        if (
            self.loss if plan.plain else nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        ).isfinite():
            self._optimiser.step()
            if not plan.plain:
                with torch.no_grad():
                    share = 1 / (1 + _EMA_HORIZON * (self.done - 1))
                    torch._foreach_lerp_([*self._averages], [*self._weights], share)
        else:
            self._bad_steps += 1
            if self._bad_steps > min(_MAX_BAD_STEPS, plan.steps // 2):
                raise RareflowError("Training diverged: the loss is not finite. Lower the learning rate.")

    def _accumulate(self, total: int, loss_of: Callable[[Batch], Tensor], parts: list[Batch]) -> None:
        self._optimiser.zero_grad()
        self.loss = torch.zeros(())
        for piece in parts:
            share = loss_of(piece) * (len(piece[0]) / total)
            share.backward()
            self.loss = self.loss + share.detach()

    def validate(self, batches: Sequence[Any]) -> None:
        if self.runner:  # what fitted with gradients fits without
            batches = [piece for batch in batches for piece in pieces(batch, self.runner.size)]
        with mixed_precision(self.device), torch.no_grad():
            loss = together.agreed(sum(float(self.average(batch)) for batch in batches))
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

    def restore(self, path: Path | None) -> None:
        """Go on from a checkpoint, if there is one. Of several processes, only the first has it."""
        if not (saved := together.from_the_first(path.read_bytes() if path and path.exists() else b"")):
            return
        try:
            state = safetensors.load(saved)
        except SafetensorError as error:
            raise RareflowError(f"The checkpoint {path} is damaged: delete it to start anew.") from error
        *counters, self._best_loss = state["counters"].tolist()
        self.done, self.stalled, self._bad_steps = map(int, counters)
        self.best = unprefixed("best.", state)
        self.network.load_state_dict(unprefixed("network.", state))
        self.average.load_state_dict(unprefixed("average.", state))
        moments = {}
        for index, weight in enumerate(self._weights):
            if own := unprefixed(f"optimiser.{index}.", state):
                # The fused optimiser walks through memory, so moments must be laid out as their weight is.
                laid_out = {name: torch.empty_like(weight).copy_(each) for name, each in own.items()}
                moments[index] = laid_out | {"step": own["step"]}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


class _Periodic:
    """Work beside training, which is done less often the longer it takes."""

    def __init__(self, work: Callable[[], None], every: float, first: float) -> None:
        self._work, self._every, self._next = work, every, time.monotonic() + first

    def __call__(self, now: bool = False) -> None:
        if now or time.monotonic() > self._next:
            started = time.monotonic()
            self._work()
            self._next = time.monotonic() + max(self._every, (time.monotonic() - started) / _SAVE_SHARE)


def train(
    network: nn.Module,
    batch_of: Callable[[int], Any],
    validation: Sequence[Any],
    plan: Plan,
    task: Task,
    preview: Callable[[], None] | None = None,
) -> None:
    """Fit a network on `batch_of(step)`, going on from the task's next checkpoint if that exists.

    It ends up with the moving average of its weights, from when that did best on `validation`, or from
    the last step if `validation` is empty. A watched task gets the loss, and now and then a `preview`.
    """
    learner, chores = Learner(network, plan, task), []
    learner.restore(checkpoint := task.next_checkpoint())
    if learner.done:
        task.notify(f"Going on from step {learner.done:,} of {plan.steps:,} of an unfinished run.")
    if checkpoint:
        chores.append(_Periodic(lambda: learner.save(checkpoint), _SAVE_EVERY, _SAVE_EVERY))
    if task.watched:
        chores.append(
            _Periodic(
                lambda: task.show(LOSS, [learner.done, plan.steps, float(learner.loss)]), _LOSS_EVERY, 0
            )
        )
    glimpse = (
        _Periodic(lambda: _aside(network, preview), _PREVIEW_EVERY, _PREVIEW_EVERY)
        if preview and task.watched
        else None
    )
    while learner.done < plan.steps and learner.stalled < _PATIENCE:
        task.report(f"Training on {learner.device.type.upper()}", learner.done / plan.steps)
        learner.step(batch_of(learner.done))
        if validation and (plan.steps - learner.done) % max(plan.steps // _CHECKS, 1) == 0:
            learner.validate(validation)
        for chore in chores:
            chore(now=learner.done == plan.steps or learner.stalled == _PATIENCE)
        if glimpse:
            glimpse()
    network.load_state_dict(learner.best or learner.average.state_dict())
    network.eval()


def _aside(network: nn.Module, work: Callable[[], None]) -> None:
    """Use a network in the middle of its training, which then goes on as it would have."""
    with seeded(0):
        network.eval()
        work()
        network.train()
