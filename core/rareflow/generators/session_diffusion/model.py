"""Training hides a random share of a session's steps; sampling reveals hidden steps a few at a time."""

from functools import cached_property, partial
from typing import Self

import numpy as np
import torch

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.generators.base import Purpose, Samples, deal_members, draw_members, rarest
from rareflow.generators.borrowing import borrowed, fit_critic
from rareflow.generators.memory import Remembering, remember
from rareflow.generators.repair import repaired
from rareflow.generators.session_diffusion.anchoring import Anchors
from rareflow.generators.session_diffusion.network import Batch, Denoiser, Layout
from rareflow.generators.settings import DiffusionSettings
from rareflow.generators.tokens import Vocabulary
from rareflow.learning.devices import best_device, device_name, mixed_precision, seeded
from rareflow.learning.method import Weights, prefixed, unprefixed
from rareflow.learning.training import Plan, in_turn, load_weights, train, weights_of
from rareflow.task import Task

_CONDITION_NOISE = 0.2  # in standard deviations: exact statistics would name the session that they came from
_GAP_NOISE = 0.01
_INVENTIVE = 1.2  # a temperature: at 1, a class of ten sessions would only be recited
_HIDDEN = -1
_VALIDATION_BATCHES = 6
_CPU_ROW = 4096  # steps sampled at once, few enough to stay in cache


class SessionDiffusion(Remembering):
    settings: DiffusionSettings

    def __init__(self, weights: Weights, settings: DiffusionSettings) -> None:
        super().__init__(weights, settings)
        self._vocabulary, self._device = Vocabulary.from_weights(weights), best_device()
        classes = len(weights["critic.counts"])
        self._network = Denoiser(self._vocabulary, classes, settings.width, settings.depth).to(self._device)
        if state := unprefixed("network.", weights):
            load_weights(self._network, state)

    @property
    def hardware(self) -> str:
        return device_name(self._device)

    @classmethod
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: DiffusionSettings,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        rng, logs = np.random.default_rng(seed), np.log1p(training.statistics)
        weights = {
            **Vocabulary.fit(training.steps).to_weights(),
            **remember(training, rng),
            **fit_critic(training, seed),
            "scale": np.array([logs.mean(axis=0), logs.std(axis=0) + 1e-3]),
        }
        with seeded(seed):
            model = cls(weights, settings)
            # Samples go on getting more real long after the validation loss has turned.
            thorough = purpose == "realism"
            held_out = _Batches(model, validation, rng) if len(validation) and not thorough else None
            checks = [held_out() for _ in range(_VALIDATION_BATCHES)] if held_out else []
            plan = Plan(settings.training_steps * (2 if thorough else 1), settings.learning_rate)
            batches, shown = in_turn(_Batches(model, training, rng)), rarest(training)

            def preview() -> None:
                Samples(model._invent(shown, np.random.default_rng(0)), shown).preview(task)

            train(model._network, batches, checks, plan, task, preview)
        weights |= prefixed("network.", weights_of(model._network))
        return model

    def sample(self, label: int, count: int, variety: float, rng: np.random.Generator) -> Ragged:
        if variety:
            return borrowed(
                lambda labels: self._invent(labels, rng), self.weights, label, count, variety, rng
            )
        anchors = deal_members(self.labels, label, count, rng)
        return self._anchors.sample(anchors, partial(self._regenerate, rng=rng), rng)

    def layout(self, counts: Array, labels: Array, statistics: Array, rng: np.random.Generator) -> Layout:
        mean, deviation = self.weights["scale"]
        noisy = rng.normal((np.log1p(statistics) - mean) / deviation, _CONDITION_NOISE)
        return Layout.of(counts, labels, noisy, self._device)

    @cached_property
    def _anchors(self) -> Anchors:
        return Anchors(self.real, self.weights["groups"])

    def _invent(self, labels: Array, rng: np.random.Generator) -> Ragged:
        """Wholly new sessions, under the statistics and step counts of training sessions."""
        donors = draw_members(self.labels, labels, rng)
        counts = self.real.counts[donors]
        blank = Ragged(np.full((counts.sum(), 3), _HIDDEN), counts)
        return self._vocabulary.decode(self._reveal(blank, donors, _INVENTIVE, rng), rng)

    def _regenerate(
        self, donors: Array, hidden: Array, temperature: float, rng: np.random.Generator
    ) -> Ragged:
        """Training sessions with their hidden steps made anew."""
        real = self.real.take(donors)
        known = self._vocabulary.encode(real.values)
        tokens = self._reveal(
            Ragged(np.where(hidden[:, None], _HIDDEN, known), real.counts), donors, temperature, rng
        )
        steps = self._vocabulary.decode(tokens, rng)
        # Timers and round trips are sharper than a gap's token can say.
        gaps = real.values["gap"] * np.exp(rng.normal(0, _GAP_NOISE, len(known)))
        steps.values[~hidden] = real.values[~hidden]
        steps.values["gap"] = np.where(tokens.values[:, 2] == known[:, 2], gaps, steps.values["gap"])
        return repaired(steps)

    def _reveal(self, tokens: Ragged, donors: Array, temperature: float, rng: np.random.Generator) -> Ragged:
        rows = np.cumsum(tokens.counts) // _CPU_ROW if self._device.type == "cpu" else np.zeros(len(tokens))
        parts = np.split(np.arange(len(tokens)), np.flatnonzero(np.diff(rows)) + 1)
        revealed = [self._denoise(tokens.take(part), donors[part], temperature, rng) for part in parts]
        return Ragged(np.concatenate(revealed), tokens.counts)

    @torch.inference_mode()
    def _denoise(self, given: Ragged, donors: Array, temperature: float, rng: np.random.Generator) -> Array:
        network, hidden = self._network, np.flatnonzero(given.values[:, 0] == _HIDDEN)
        layout = self.layout(given.counts, self.labels[donors], self.weights["statistics"][donors], rng)
        rounds = _reveal_rounds(np.bincount(given.owners[hidden]), self.settings.sampling_steps, rng)
        chances = torch.as_tensor(rng.random(given.values.shape, np.float32), device=self._device)
        tokens = torch.tensor(given.values, device=self._device)
        tables = [network.table(field) for field in range(3)]
        steps = torch.stack(network.embed(tokens.clamp(0))).sum(0)
        steps[hidden] = network.blank
        for turn in np.unique(rounds):
            chosen = torch.as_tensor(hidden[rounds == turn], device=self._device)
            with mixed_precision(self._device):
                context = network.context(layout, steps, chosen)
            step = torch.zeros_like(context)
            for field, table in enumerate(tables):
                logits = network.logits(field, context + step)
                cumulative = (logits if field else logits / temperature).softmax(1).cumsum(1)
                drawn = torch.searchsorted(cumulative, chances[chosen, field, None] * cumulative[:, -1:])
                tokens[chosen, field] = drawn[:, 0]
                step += table[drawn[:, 0]]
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
