"""The steps of DA-Transfer, and the classifier that takes them all."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import nn

from rareflow.classifiers.base import Classifier
from rareflow.classifiers.neural import Lesson, Scorer, applied, teach
from rareflow.classifiers.settings import TransferSettings
from rareflow.classifiers.transfer.mapping import Mapper, fit_mapper
from rareflow.classifiers.transfer.networks import new_output, table_3
from rareflow.classifiers.transfer.probing import probe_losses, recommended_depth
from rareflow.errors import RareflowError
from rareflow.features.flow_bytes import HEADER_FIELDS
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, Sessions, capped
from rareflow.features.vectors import VectorReader
from rareflow.learning.devices import seeded
from rareflow.learning.training import Plan
from rareflow.task import Task

_BATCH = 64
_MOST_PACKETS = 20_000  # that an epoch counts: the method is meant for small projects


def packets_of(examples: Examples, most: int, seed: int) -> Lesson:
    """At most so many random packets of each class."""
    assert examples.vectors is not None
    labels, limits = examples.labels[examples.vectors.owners], np.full(len(examples.classes), most)
    kept = capped(labels, limits, np.random.default_rng(seed))
    return Lesson(examples.vectors.values[kept], labels[kept], balanced=True)


def votes(packets: Ragged) -> Array:
    """From packets' probabilities to sessions'. Each has one vote, and the probabilities break ties."""
    chosen = np.eye(packets.values.shape[1])[packets.values.argmax(axis=1)]
    totals = np.add.reduceat(
        chosen + packets.values / (packets.counts[packets.owners, None] + 1), packets.starts
    )
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))


class Transfer:
    """The network of a source project, and the ways to carry it over."""

    def __init__(self, source: Examples | None, settings: TransferSettings, seed: int, task: Task) -> None:
        if source is None:
            raise RareflowError("DA-Transfer needs another project to learn from: name one as 'other'.")
        if np.count_nonzero(source.class_counts) < 2:
            raise RareflowError(f"{settings.other} needs labelled sessions of two classes or more.")
        self._settings, self._seed = settings, seed
        self.source = packets_of(source, settings.source_packets, seed)
        with seeded(seed):
            self._layers = table_3(settings.width, settings.dropout, len(source.classes))
        steps = max(settings.least_steps, settings.source_epochs * len(self.source.labels) // _BATCH)
        teach(
            Scorer(self._layers), self.source, None, Plan(steps, settings.learning_rate), _BATCH, seed, task
        )

    def mapper(self, target: Array, task: Task) -> Mapper:
        return fit_mapper(self.source.rows, target, self._settings, self._seed, task)

    def probe(self, target: Array) -> list[float]:
        return probe_losses(self._layers, self.source.rows, target, self._seed)

    def tuned(
        self, depth: int, classes: int, target: Lesson, validation: Lesson | None, task: Task
    ) -> Scorer:
        """The source's network with a new output, trained on the target above its first `depth` layers."""

        def carried() -> nn.Module:
            layers = copy.deepcopy(self._layers[:-1]).append(new_output(classes))
            layers[:depth].requires_grad_(False)
            return layers

        return self.trained(carried, target, validation, task, self._settings.tuning_rate)

    def trained(
        self,
        build: Callable[[], nn.Module],
        target: Lesson,
        validation: Lesson | None,
        task: Task,
        rate: float = 0,
    ) -> Scorer:
        with seeded(self._seed):
            network, settings = Scorer(build()), self._settings
        steps = max(settings.least_steps, settings.epochs * min(len(target.labels), _MOST_PACKETS) // _BATCH)
        teach(
            network, target, validation, Plan(steps, rate or settings.learning_rate), _BATCH, self._seed, task
        )
        return network


@dataclass(frozen=True)
class Packets:
    """Each session's vectors, as the free remedies can handle them."""

    vectors: Ragged

    @property
    def points(self) -> Array:
        lengths = self.vectors.values[:, HEADER_FIELDS[:2]] @ np.array([256.0, 1])
        return self.vectors.padded(np.log1p(lengths), self.vectors.counts.max())

    def __getitem__(self, indices: Array) -> Packets:
        return Packets(self.vectors.take(indices))

    def join(self, other: Self) -> Packets:
        return Packets(Ragged.join([self.vectors, other.vectors]))

    def blend(self, first: Array, second: Array, shares: Array) -> Packets:
        """Packet by packet. Where the second session has no more, its last one serves."""
        own, counts = self.vectors.take(first), self.vectors.counts[second]
        places = self.vectors.starts[second][own.owners] + np.minimum(own.positions, counts[own.owners] - 1)
        share = shares[own.owners, None].astype(np.float32)
        mixed = own.values * (1 - share) + self.vectors.values[places] * share
        return Packets(Ragged(np.rint(mixed).astype(np.uint8), own.counts))


class DaTransfer(Classifier):
    settings: TransferSettings

    def prepare(self, training: Examples, task: Task | None = None) -> None:
        self._transfer = Transfer(training.other, self.settings, self.seed, task or Task())

    def inputs(self, sessions: Sessions) -> Packets:
        real = sessions.vectors if isinstance(sessions, Examples) else None
        return Packets(VectorReader().forged(sessions.steps, self.settings.packets) if real is None else real)

    def fit(self, inputs: Packets, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        task, vectors = task or Task(), inputs.vectors
        some = np.random.default_rng(self.seed).permutation(len(vectors.values))[
            : self.settings.epochs * _MOST_PACKETS
        ]
        self._mapper = self._transfer.mapper(vectors.values[some], task.part(0, 0.2))
        target = Lesson(
            applied(self._mapper.map, vectors.values[some]), labels[vectors.owners[some]], balanced
        )
        depth = recommended_depth(self._transfer.probe(target.rows))
        self._network = self._transfer.tuned(depth, self.classes, target, None, task.part(0.2, 1))

    def probabilities(self, inputs: Packets) -> Array:
        if not len(inputs.vectors):
            return np.empty((0, self.classes))
        each = applied(
            lambda rows: self._network.logits(self._mapper.map(rows)).softmax(1), inputs.vectors.values
        )
        return votes(Ragged(each, inputs.vectors.counts))
