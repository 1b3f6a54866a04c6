"""`tabddpm`. Its weights hold training rows, and gain a class's network when that class is first sampled."""

from collections import Counter
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.rows import as_steps, categorical
from rareflow.features.sequences import Examples
from rareflow.generators.base import Generator, Purpose, Samples
from rareflow.generators.tabddpm.networks import PaperDenoiser, RobustDenoiser
from rareflow.generators.tabddpm.rules import Rules
from rareflow.generators.tabddpm.scales import Ranks, Standard
from rareflow.generators.tabddpm.settings import PAPER, TabDdpmSettings
from rareflow.generators.tabddpm.subjects import LESSON, Moves, Rows
from rareflow.learning import gaussian
from rareflow.learning.devices import best_device, device_name, seeded
from rareflow.learning.method import MAX_SEED, Weights, prefixed, unprefixed
from rareflow.learning.training import Plan, load_weights, shuffled_batches, train, weights_of
from rareflow.task import Task

_KEPT = 20_000  # training rows of a class
_BATCH, _PORTION, _PROBE = 8192, 2**18, 2048
_ATTEMPTS = 3


class TabDdpm(Generator):
    settings: TabDdpmSettings
    varieties, fit_share = (1,), 0

    def __init__(self, weights: Weights, settings: TabDdpmSettings) -> None:
        super().__init__(weights, settings)
        self._tally = Counter[str]()

    @property
    def repairs(self) -> dict[str, int]:
        return dict(+self._tally)

    @property
    def hardware(self) -> str:
        return device_name(best_device())

    @classmethod
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: TabDdpmSettings,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        kept = training.at_most(_KEPT, np.random.default_rng(seed))
        weights = {"rows": kept.steps.values, "labels": kept.labels, "seed": np.array([seed])}
        weights["is_category"] = categorical(training.columns)
        rules = Rules.of(training.steps.values, training.columns)
        return cls(weights | prefixed("rules.", vars(rules)), settings)

    def portions(self, counts: Array, seed: int) -> Iterator[tuple[Array, int]]:
        """Each class has a network to train, so it is split only if it is very large."""
        for label in np.flatnonzero(counts):
            for number, some in enumerate(range(0, counts[label], _PORTION)):
                size = min(counts[label] - some, _PORTION)
                yield size * (np.arange(len(counts)) == label), seed + number * MAX_SEED

    def batches(self, counts: Array, variety: float, seed: int, task: Task) -> Iterator[Samples]:
        labels = np.flatnonzero(counts).tolist()
        for label, step in zip(labels, task.parts(len(labels)), strict=True):
            model = _ClassModel(self.weights, self.settings, label, variety > 0, step.part(0, 0.6))
            rng = torch.Generator().manual_seed(seed * len(counts) + label)
            for start in range(0, counts[label], _BATCH):
                progress = step.steady("Sampling", 0.6 + 0.4 * start / counts[label])
                rows = model.sample(min(int(counts[label]) - start, _BATCH), rng, self._tally, progress)
                yield Samples(as_steps(rows), np.full(len(rows), label))


class _ClassModel:
    def __init__(
        self, weights: Weights, settings: TabDdpmSettings, label: int, varied: bool, task: Task
    ) -> None:
        rows, labels, is_category = (weights[name] for name in ("rows", "labels", "is_category"))
        seed, paper = (int(weights["seed"][0]) + label) % MAX_SEED, settings.preset == PAPER
        own, varied = rows[labels == label], varied and not paper
        self._settings, self._rules = settings, Rules(**unprefixed("rules.", weights)).for_class(own)
        self._subject = subject = (
            Moves(rows, labels, label, is_category, self._rules, settings.caution, seed)
            if varied
            else Rows(own, Standard(rows, is_category) if paper else Ranks(own, is_category))
        )
        prefix, kind = f"{'moves' if varied else 'rows'}.{label}.", PaperDenoiser if paper else RobustDenoiser
        with seeded(seed):
            self._network = kind(subject.examples.shape[1], subject.conditions.shape[1]).to(best_device())
            if stored := unprefixed(prefix, weights):
                load_weights(self._network, stored)
            else:
                self._train(settings.epochs * (len(own) if paper else LESSON), paper, seed, task)
                weights |= prefixed(prefix, weights_of(self._network))
        self._network.eval()
        rng = torch.Generator().manual_seed(seed)
        subject.scale.calibrate(
            lambda: self._denoised(np.resize(subject.anchors, _PROBE), rng, task.steady("Sampling", 1))
        )

    def _train(self, total: int, plain: bool, seed: int, task: Task) -> None:
        subject, device = self._subject, best_device()
        clean = torch.tensor(subject.examples, dtype=torch.float32, device=device)
        conditions = subject.conditions[subject.anchors]
        order = shuffled_batches(len(clean), self._settings.batch_size, total, seed).to(device)
        plan = Plan(len(order), self._settings.learning_rate, weight_decay=0, plain=plain)
        train(self._network, lambda step: (clean[order[step]], conditions[order[step]]), [], plan, task)

    def sample(self, count: int, rng: torch.Generator, tally: Counter[str], task: Task) -> Array:
        """A row that intrudes on another class is drawn again a few times, and the best one stays."""
        rows, intrusion = self._draw(count, rng, task)
        for _ in range(_ATTEMPTS):
            if not len(bad := np.flatnonzero(intrusion >= 1)):
                break
            fresh, anew = self._draw(len(bad), rng, task)
            better = anew < intrusion[bad]
            rows[bad[better]], intrusion[bad[better]] = fresh[better], anew[better]
        if self._settings.repair:
            return self._rules.repaired(rows, tally)
        if not np.all(np.abs(rows) < np.finfo(np.float32).max):
            raise RareflowError("Sampling diverged: some values are not finite. Train for longer, or repair.")
        return rows

    def _draw(self, count: int, rng: torch.Generator, task: Task) -> tuple[Array, Array]:
        anchors = np.resize(torch.randperm(len(self._subject.conditions), generator=rng).numpy(), count)
        rows = self._subject.rows(self._denoised(anchors, rng, task), anchors)
        return rows, self._subject.intrusion(rows)

    @torch.no_grad()
    def _denoised(self, anchors: Array, rng: torch.Generator, task: Task) -> Array:
        network, subject, conditions = self._network, self._subject, self._subject.conditions[anchors]

        def denoise(noisy: torch.Tensor, timestep: int) -> torch.Tensor:
            task.report("", 0)
            return network.denoise(noisy, timestep, conditions)

        noise = torch.randn(len(anchors), subject.examples.shape[1], generator=rng).to(conditions.device)
        steps = self._settings.sampling_steps
        numbers = gaussian.sample(denoise, noise, network.sampler, steps, rng, network.schedule)
        return numbers.cpu().double().numpy()
