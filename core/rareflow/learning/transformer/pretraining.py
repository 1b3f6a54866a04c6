"""Teaching the network to predict each next token of a project's traffic, and of more."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.learning.devices import Batch, best_device, seeded
from rareflow.learning.training import Plan, in_turn, train
from rareflow.learning.transformer.network import NO_TARGET, FlowGpt
from rareflow.learning.transformer.settings import LONGEST, POSITIONS, GptSettings
from rareflow.learning.transformer.tokens import Clusters, points
from rareflow.task import Task

_VALIDATION_STEPS = 8192


class Traffic(NamedTuple):
    """Sessions of several kinds. The kinds of a project are its classes, and then the unlabelled."""

    steps: Ragged
    kinds: Array
    odds: Array  # each project's add up to 1, and small kinds get more than their share

    @classmethod
    def of(cls, *projects: Examples) -> Traffic:
        steps, kinds, odds, first = [], [], [], 0
        for each in projects:
            more = [] if each.unlabelled is None else [each.unlabelled]
            steps += [each.steps, *more]
            own = np.append(each.labels, np.full(sum(map(len, more)), len(each.classes)))
            weights = np.bincount(own)[own] ** -0.5
            kinds.append(first + own)
            odds.append(weights / weights.sum())
            first += len(each.classes) + 1
        return cls(Ragged.join(steps).head(LONGEST + 1), np.concatenate(kinds), np.concatenate(odds))


def pretrained(
    traffic: Traffic,
    clusters: Clusters,
    validation: Examples | None,
    settings: GptSettings,
    seed: int,
    task: Task,
    preview: Callable[[FlowGpt], None] | None = None,
) -> FlowGpt:
    with seeded(seed):
        network = FlowGpt(clusters.centres, int(traffic.kinds.max()) + 1, settings).to(best_device())
        batches, checks = _Batches(network, traffic, clusters, settings, seed), []
        if validation and (known := np.isin(validation.labels, traffic.kinds)).any():
            held_out = Traffic.of(validation.take(np.flatnonzero(known)))
            draw = _Batches(network, held_out, clusters, settings, seed)
            checks = [draw() for _ in range(-(-_VALIDATION_STEPS // settings.batch_steps))]
        plan = Plan(
            settings.training_steps * round(traffic.odds.sum()), settings.learning_rate, divisible=True
        )
        train(network, in_turn(batches), checks, plan, task, partial(preview, network) if preview else None)
    return network


class _Batches:
    """Packs random sessions into rows, so that little is padding."""

    def __init__(
        self, network: FlowGpt, traffic: Traffic, clusters: Clusters, settings: GptSettings, seed: int
    ) -> None:
        self._end, self._firsts = network.end, network.first_kind + traffic.kinds
        steps, self._rows = traffic.steps, settings.batch_steps // POSITIONS
        self._tokens = Ragged(clusters.tokens(points(steps.values, settings.log_sizes)), steps.counts)
        self._cumulative, self._rng = (
            np.cumsum(traffic.odds / traffic.odds.sum())[:-1],
            np.random.default_rng(seed),
        )
        self._next = self._draw()

    def _draw(self) -> int:
        return int(np.searchsorted(self._cumulative, self._rng.random()))

    def __call__(self) -> Batch:
        """The session that fits no more opens the next batch: dropping it would favour short ones."""
        batch, used = np.zeros((3, self._rows, POSITIONS), np.int64), np.zeros(self._rows, np.int64)
        batch[2] = NO_TARGET
        while True:
            # A session that is cut short does not end.
            targets = np.append(self._tokens[self._next], self._end)[: LONGEST + 1]
            row = int(np.argmax(used + len(targets) <= POSITIONS))
            place = batch[:, row, used[row] : used[row] + len(targets)]
            if place.shape[1] < len(targets):
                return *torch.as_tensor(batch[:, used > 0], device=best_device()), np.sum(
                    used > 0
                ) / used.sum()
            place[:] = np.append(self._firsts[self._next], targets[:-1]), np.arange(len(targets)), targets
            used[row] += len(targets)
            self._next = self._draw()
