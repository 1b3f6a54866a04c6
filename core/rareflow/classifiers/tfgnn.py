"""The graph classifier of the TCDM paper's section 5.4.4."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rareflow.classifiers.base import Classifier
from rareflow.classifiers.settings import GraphSettings
from rareflow.features.images import KINDS, SIDE
from rareflow.features.ragged import Array, chunks
from rareflow.features.sequences import Examples, Sessions
from rareflow.features.statistics import STATISTICS
from rareflow.learning.devices import Batch, best_device, full_precision, seeded
from rareflow.learning.images import ImageStack
from rareflow.learning.training import Plan, train
from rareflow.task import Task

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of its own use of TorchScript
    # Its sparse GraphConv computes the same, but in version 2.8 cannot be built on Python 3.15.
    from torch_geometric.nn import DenseGraphConv

_BATCH, _RATE, _ROUNDS = 32, 0.004, 2
_SURVEYED = 128


def chain(device: torch.device) -> Tensor:
    """The adjacency matrix, in which each node hears from the one before it."""
    return torch.ones(SIDE - 1, device=device).diag(-1)


class GraphNetwork(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.encoder = nn.Linear(len(KINDS) * SIDE, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(_ROUNDS))
        self.rounds = nn.ModuleList(DenseGraphConv(width, width) for _ in range(_ROUNDS))
        self.statistics = nn.Sequential(nn.Linear(len(STATISTICS), width), nn.SiLU())
        self.decoder = nn.Sequential(nn.Linear(3 * width, width), nn.SiLU(), nn.Linear(width, classes))

    def logits(self, nodes: Tensor, statistics: Tensor) -> Tensor:
        with full_precision(nodes):
            states = self.encoder(nodes)
        edges = chain(nodes.device)
        for norm, convolution in zip(self.norms, self.rounds, strict=True):
            states = states + functional.silu(convolution(norm(states), edges))
        result: Tensor = self.decoder(
            torch.cat([states.mean(1), states.amax(1), self.statistics(statistics)], 1)
        )
        return result

    def forward(self, batch: Batch) -> Tensor:
        nodes, statistics, labels = batch
        return functional.cross_entropy(self.logits(nodes, statistics), labels)


class Tfgnn(Classifier):
    settings: GraphSettings

    def prepare(self, training: Examples, task: Task | None = None) -> None:
        some = self.inputs(
            training.take(np.random.default_rng(self.seed).permutation(len(training))[:_SURVEYED])
        )
        nodes, logs = _rows_side_by_side(some), np.log1p(training.statistics)
        self._centre = nodes.median(dim=0).values
        # A GASF varies little, and is scaled up. Payload bytes are mostly noise, and are not.
        self._gain = torch.ones_like(nodes[0, 0])
        self._gain[:SIDE] = 1 / ((nodes - self._centre)[..., :SIDE].square().mean().sqrt() + 1e-3)
        self._scale = logs.mean(axis=0), logs.std(axis=0) + 1e-3

    def inputs(self, sessions: Sessions) -> ImageStack:
        return ImageStack.of(sessions, self.settings.sharpen)

    def graphs(self, stack: ImageStack) -> tuple[Tensor, Tensor]:
        """For each entry, 256 nodes of 512 features, and its statistics."""
        nodes = _rows_side_by_side(stack).sub_(self._centre).mul_(self._gain)
        statistics = (np.log1p(stack.statistics) - self._scale[0]) / self._scale[1]
        return nodes, torch.tensor(statistics, dtype=nodes.dtype, device=nodes.device)

    def fit(
        self, inputs: ImageStack, labels: Array, balanced: bool = False, task: Task | None = None
    ) -> None:
        rng, device = np.random.default_rng(self.seed), best_device()
        steps = max(self.settings.least_steps, self.settings.epochs * len(labels) // _BATCH)
        odds = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
        order = rng.choice(len(labels), (steps, _BATCH), p=odds / odds.sum())

        def batch_of(step: int) -> Batch:
            return *self.graphs(inputs[order[step]]), torch.tensor(labels[order[step]], device=device)

        with seeded(self.seed):
            self._network = GraphNetwork(self.classes, self.settings.width).to(device)
        train(self._network, batch_of, [], Plan(steps, _RATE, divisible=True), task or Task())

    @torch.no_grad()
    def probabilities(self, inputs: ImageStack) -> Array:
        rows = [np.empty((0, self.classes))]
        for some in chunks(len(inputs), _BATCH):
            rows.append(self._network.logits(*self.graphs(inputs[some])).softmax(1).cpu().numpy())
        return np.vstack(rows)


def _rows_side_by_side(stack: ImageStack) -> Tensor:
    return torch.cat([stack.images(kind) for kind in KINDS], dim=2)
