"""The flow transformer as a classifier: a linear head on GPT-2's mean state over a session's opening."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from rareflow.classifiers.neural import NeuralClassifier, Scorer, applied
from rareflow.classifiers.settings import TransformerSettings
from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions
from rareflow.learning.devices import best_device, seeded
from rareflow.learning.training import Plan
from rareflow.learning.transformer.network import FlowGpt
from rareflow.learning.transformer.pretraining import Traffic, pretrained
from rareflow.learning.transformer.tokens import Clusters, points
from rareflow.task import Task

_HEAD_RATE, _HEAD_EPOCHS = 0.02, 5  # the head alone is cheap to train: times the usual steps
_TUNING_SHARE = 0.5  # of the learning rate


class Reader(nn.Module):
    """From rows of tokens, padded with the end token, to one vector each."""

    def __init__(self, network: FlowGpt, masked: bool) -> None:
        super().__init__()
        self.network, self._masked = network, masked

    def forward(self, tokens: Tensor) -> Tensor:
        counts, end = (tokens != self.network.end).sum(1, keepdim=True), self.network.end
        tokens = nn.functional.pad(
            nn.functional.pad(tokens, (1, 0), value=self.network.generic), (0, 1), value=end
        )
        places = torch.arange(tokens.shape[1], device=tokens.device)
        read = (places <= counts + 1) & (places >= self._masked)
        states = self.network.states(tokens, read[:, None] | (places[:, None] == places))
        return (states * read[..., None]).sum(1) / read.sum(1, keepdim=True)


class Transformer(NeuralClassifier):
    """Its inputs are sizes and gaps, between which SMOTE can interpolate. They become tokens afterwards."""

    settings: TransformerSettings

    def prepare(self, training: Examples, task: Task | None = None) -> None:
        settings, other = self.settings, [training.other] if training.other is not None else []
        if settings.pretrain == "other" and not other:
            raise RareflowError("Name the other project to pre-train on.")
        sources = {"all": [training, *other], "this": [training], "other": other, "none": []}[
            settings.pretrain
        ]
        known = Traffic.of(training, *other if settings.pretrain in ("all", "other") else []).steps.values
        self._clusters = Clusters.fit(points(known, settings.log_sizes), settings, self.seed)
        if sources:
            self._start = pretrained(
                Traffic.of(*sources), self._clusters, None, settings, self.seed, task or Task()
            )
        else:
            with seeded(self.seed):
                self._start = FlowGpt(self._clusters.centres, 0, settings).to(best_device()).eval()

    def inputs(self, sessions: Sessions) -> Array:
        steps = sessions.steps.head(self.settings.packets)
        return np.hstack(
            [
                steps.padded(each, self.settings.packets)
                for each in points(steps.values, self.settings.log_sizes).T
            ]
        )

    def network(self, width: int) -> Scorer:
        head = nn.Linear(self.settings.width, self.classes)
        return Scorer(head if self.settings.frozen else nn.Sequential(copy.deepcopy(self._reader), head))

    def plan(self, count: int) -> Plan:
        usual = super().plan(count)
        if self.settings.frozen:
            return Plan(_HEAD_EPOCHS * usual.steps, _HEAD_RATE)
        return Plan(usual.steps, _TUNING_SHARE * usual.learning_rate)

    def fit(self, inputs: Array, labels: Array, balanced: bool = False, task: Task | None = None) -> None:
        super().fit(self._rows(inputs), labels, balanced, task)

    def probabilities(self, inputs: Array) -> Array:
        return super().probabilities(self._rows(inputs) if len(inputs) else inputs)

    @property
    def _reader(self) -> Reader:
        return Reader(self._start, self.settings.first_token == "masked")

    def _rows(self, inputs: Array) -> Array:
        """Tokens, or what the frozen network makes of them."""
        sizes, gaps = np.hsplit(inputs, 2)
        tokens = self._clusters.tokens(np.stack([sizes, gaps], axis=-1))
        tokens[np.cumsum(sizes[:, ::-1] != 0, axis=1)[:, ::-1] == 0] = self._start.end
        return applied(self._reader, tokens) if self.settings.frozen else tokens
