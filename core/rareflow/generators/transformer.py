"""The flow transformer as a generator: GPT-2 goes on from a class's token until the end token."""

from functools import cached_property
from typing import Self

import numpy as np
import torch

from rareflow.features.ragged import Array, Ragged, chunks
from rareflow.features.sequences import Examples, capped, pack_steps, unpack_steps
from rareflow.generators.base import Purpose, Samples, SequenceGenerator, draw_members, rarest
from rareflow.generators.settings import TransformerSettings
from rareflow.learning.devices import best_device, device_name, free_memory
from rareflow.learning.method import Weights, prefixed, unprefixed
from rareflow.learning.training import load_weights, weights_of
from rareflow.learning.transformer.network import FlowGpt
from rareflow.learning.transformer.pretraining import Traffic, pretrained
from rareflow.learning.transformer.settings import LONGEST, POSITIONS
from rareflow.learning.transformer.tokens import Clusters, points
from rareflow.task import Task

_MEMBERS = 16  # kept of each cluster, for each class and for all
_CACHE_BYTES = 32  # for each position and channel of a block: keys and values, copies of both, and slack


class Transformer(SequenceGenerator):
    settings: TransformerSettings
    varieties = (0,)

    @property
    def hardware(self) -> str:
        return device_name(best_device())

    @classmethod
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: TransformerSettings,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        traffic = Traffic.of(training, *[training.other] if training.other is not None else [])
        known = points(traffic.steps.values, settings.log_sizes)
        clusters = Clusters.fit(known, settings, seed)
        members = _members(
            traffic, clusters.tokens(known), len(training.classes), np.random.default_rng(seed)
        )
        shape = np.array([len(training.classes), traffic.kinds.max() + 1])
        model, shown = (
            cls(members | {"centres": clusters.centres, "shape": shape}, settings),
            rarest(training),
        )

        def preview(network: FlowGpt) -> None:
            model._network, rng = network, np.random.default_rng(0)
            Samples(Ragged.join([model.sample(label, 1, 0, rng) for label in shown.tolist()]), shown).preview(
                task
            )

        # Samples go on getting more real long after the validation loss has turned.
        held_out = None if purpose == "realism" else validation
        model._network = pretrained(traffic, clusters, held_out, settings, seed, task, preview)
        model.weights |= prefixed("network.", weights_of(model._network))
        return model

    def sample(self, label: int, count: int, variety: float, rng: np.random.Generator) -> Ragged:
        device, settings, end = best_device(), self.settings, self._network.end
        chances = torch.as_tensor(rng.random((count, LONGEST), np.float32), device=device)
        at_once = max(free_memory(device) // (_CACHE_BYTES * POSITIONS * settings.width * settings.depth), 1)
        labels = torch.full((count,), label, device=device)
        parts = [
            self._network.sample(labels[some], chances[some], settings.temperature)
            for some in chunks(count, at_once)
        ]
        tokens = torch.cat(parts).cpu().numpy()
        return self.decode(Ragged(tokens[tokens != end], np.sum(tokens != end, axis=1)), label, rng)

    def encode(self, steps: Ragged) -> Ragged:
        return Ragged(
            Clusters(self.weights["centres"]).tokens(points(steps.values, self.settings.log_sizes)),
            steps.counts,
        )

    def decode(self, tokens: Ragged, label: int, rng: np.random.Generator) -> Ragged:
        """Each token as a real step of its cluster, if possible of this class. That gives it a type too."""
        keys, classes = self.weights["keys"], self.weights["shape"][0]
        own, anyones = (_keys(tokens.values, each, classes) for each in (label, classes))
        steps = unpack_steps(self.weights).values[
            draw_members(keys, np.where(np.isin(own, keys), own, anyones), rng)
        ]
        if self.settings.centres:
            sizes, steps["gap"] = self.weights["means"][tokens.values].T
            steps["length"] = np.copysign(np.maximum(np.rint(np.abs(sizes)), 1), sizes)
        return Ragged(steps, tokens.counts)

    @cached_property
    def _network(self) -> FlowGpt:
        network = FlowGpt(self.weights["centres"], int(self.weights["shape"][1]), self.settings)
        load_weights(network, unprefixed("network.", self.weights))
        return network.to(best_device()).eval()


def _keys(tokens: Array, labels: Array | int, classes: int) -> Array:
    """The label `classes` stands for any session."""
    return np.asarray(tokens * (classes + 1) + labels)


def _members(traffic: Traffic, tokens: Array, classes: int, rng: np.random.Generator) -> Weights:
    steps, labels = traffic.steps.values, traffic.kinds[traffic.steps.owners]
    places = np.append(np.flatnonzero(labels < classes), np.arange(len(steps)))
    keys = _keys(tokens[places], np.append(labels[labels < classes], np.full(len(steps), classes)), classes)
    kept = capped(keys, np.full(keys.max() + 1, _MEMBERS), rng)
    size, log_gap = (
        np.bincount(tokens, each) / np.bincount(tokens)
        for each in (steps["length"], points(steps, False)[:, 1])
    )
    means = np.column_stack([size, np.where(log_gap > 0, 10**log_gap / 1e6, 0)])
    return pack_steps(Ragged(steps[places[kept]], np.array([len(kept)]))) | {
        "keys": keys[kept],
        "means": means,
    }
