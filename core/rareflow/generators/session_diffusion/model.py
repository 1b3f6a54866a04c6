"""Training hides a random share of a session's steps; sampling starts with all hidden and reveals them."""

from typing import Self

import numpy as np
import torch

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.generators.base import Generator, Weights, draw_members
from rareflow.generators.session_diffusion.network import Batch, Denoiser, Layout
from rareflow.generators.session_diffusion.settings import DiffusionSettings
from rareflow.generators.tokens import Vocabulary
from rareflow.learning.training import Plan, best_device, mixed_precision, seeded, train
from rareflow.task import Task

_CONDITION_NOISE = 0.2  # in standard deviations: exact statistics would name the session that they came from
_VALIDATION_BATCHES = 6
_CPU_ROW = 4096  # steps sampled at once, few enough to stay in cache


class SessionDiffusion(Generator):
    settings: DiffusionSettings

    def __init__(self, weights: Weights, settings: DiffusionSettings) -> None:
        super().__init__(weights, settings)
        self._vocabulary, self._device = Vocabulary.from_weights(weights), best_device()
        classes = int(weights["labels"].max()) + 1
        self._network = Denoiser(self._vocabulary, classes, settings.width, settings.depth).to(self._device)
        state = {k.removeprefix("network."): torch.tensor(v) for k, v in weights.items() if "network." in k}
        if state:
            self._network.load_state_dict(state)

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: DiffusionSettings, seed: int, task: Task
    ) -> Self:
        rng, logs = np.random.default_rng(seed), np.log1p(training.statistics)
        weights = {
            **Vocabulary.fit(training.steps).to_weights(),
            "labels": training.labels,
            "counts": training.steps.counts,
            "statistics": training.statistics,
            "scale": np.array([logs.mean(axis=0), logs.std(axis=0) + 1e-3]),
        }
        with seeded(seed):
            model = cls(weights, settings)
            held_out = _Batches(model, validation, rng) if len(validation) else None
            checks = [held_out() for _ in range(_VALIDATION_BATCHES)] if held_out else []
            plan = Plan(settings.training_steps, settings.learning_rate)
            train(model._network, _Batches(model, training, rng), checks, plan, task)
        weights |= {f"network.{k}": v.cpu().numpy() for k, v in model._network.state_dict().items()}
        return model

    def sample(self, labels: Array, rng: np.random.Generator) -> Ragged:
        donors = draw_members(self.weights["labels"], labels, rng)
        counts = self.weights["counts"][donors]
        rows = np.cumsum(counts) // _CPU_ROW if self._device.type == "cpu" else np.zeros(len(counts))
        tokens = [self._denoise(part, rng) for part in np.split(donors, np.flatnonzero(np.diff(rows)) + 1)]
        return self._vocabulary.decode(Ragged(np.concatenate(tokens), counts), rng)

    def layout(self, counts: Array, labels: Array, statistics: Array, rng: np.random.Generator) -> Layout:
        mean, deviation = self.weights["scale"]
        noisy = rng.normal((np.log1p(statistics) - mean) / deviation, _CONDITION_NOISE)
        return Layout.of(counts, labels, noisy, self._device)

    @torch.inference_mode()
    def _denoise(self, donors: Array, rng: np.random.Generator) -> Array:
        """New sessions under the class, statistics and step count of some training sessions."""
        network, counts = self._network, self.weights["counts"][donors]
        layout = self.layout(counts, self.weights["labels"][donors], self.weights["statistics"][donors], rng)
        rounds = _reveal_rounds(counts, self.settings.sampling_steps, rng)
        chances = torch.as_tensor(rng.random((len(rounds), 3), np.float32), device=self._device)
        tokens = torch.zeros_like(chances, dtype=torch.int64)
        steps, tables = network.blank.repeat(len(rounds), 1), [network.table(field) for field in range(3)]
        for turn in np.unique(rounds):
            chosen = torch.as_tensor(np.flatnonzero(rounds == turn), device=self._device)
            with mixed_precision(self._device):
                context = network.context(layout, steps, chosen)
            step = torch.zeros_like(context)
            for field, table in enumerate(tables):
                cumulative = network.logits(field, context + step).softmax(1).cumsum(1)
                drawn = torch.searchsorted(cumulative, chances[chosen, field, None] * cumulative[:, -1:])[
                    :, 0
                ]
                tokens[chosen, field] = drawn
                step += table[drawn]
            steps[chosen] = step
        return tokens.cpu().numpy()


def _reveal_rounds(counts: Array, rounds: int, rng: np.random.Generator) -> Array:
    """When each step is revealed: in random order, and few at first, since those decide the rest."""
    steps = Ragged(rng.random(counts.sum()), counts)
    ranks = np.empty(len(steps.values))
    ranks[np.lexsort((steps.values, steps.owners))] = steps.positions
    return np.asarray(np.minimum(ranks, np.floor(rounds * (ranks / counts[steps.owners]) ** 0.7)))


class _Batches:
    """Draws training batches. Small classes and short sessions come up more often than their share."""

    def __init__(self, model: SessionDiffusion, examples: Examples, rng: np.random.Generator) -> None:
        self._model, self._examples, self._rng = model, examples, rng
        self._tokens = Ragged(model._vocabulary.encode(examples.steps.values), examples.steps.counts)
        odds = (examples.class_counts[examples.labels] * examples.steps.counts) ** -0.5
        self._cumulative = np.cumsum(odds / odds.sum())

    def __call__(self) -> Batch:
        rng, examples, budget = self._rng, self._examples, self._model.settings.batch_steps
        drawn = np.searchsorted(self._cumulative[:-1], rng.random(budget // 4))
        drawn = drawn[np.cumsum(self._tokens.counts[drawn]) <= budget]
        tokens = self._tokens.take(drawn)
        hidden = (
            rng.random(len(tokens.values)) < np.minimum(rng.uniform(0.1, 1.1, len(drawn)), 1)[tokens.owners]
        )
        hidden[rng.integers(len(hidden))] = True
        layout = self._model.layout(tokens.counts, examples.labels[drawn], examples.statistics[drawn], rng)
        arrays = (tokens.values, np.flatnonzero(hidden))
        return Batch(layout, *(torch.as_tensor(array, device=layout.slots.device) for array in arrays))
