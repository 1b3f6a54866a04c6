"""The model adaptation of section 3.2.3: how many layers cannot tell the source from the target."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from torch import Tensor, nn

from rareflow.classifiers.neural import applied
from rareflow.classifiers.transfer.networks import LAYERS
from rareflow.features.ragged import Array

_EACH_SIDE, _FEATURES = 400, 512
_PENALTY = 0.05


def probe_losses(network: nn.Sequential, source: Array, target: Array, seed: int) -> list[float]:
    """For each layer, the held-out loss of a dense layer that tells the two sides by its output."""
    rng, size = np.random.default_rng(seed), max(min(len(source), len(target), _EACH_SIDE), 2)
    rows = np.vstack(
        [each[np.resize(rng.permutation(len(each)), size)] for each in (source, target)],
        dtype=np.float32,
    )
    sides, held = np.repeat([0, 1], size), np.tile(np.arange(size) % 2 == 1, 2)
    widths: list[int] = []

    def features(states: Tensor) -> Tensor:
        pooled = []
        for layer in network[:LAYERS]:
            states = layer(states)
            places = max(_FEATURES // states.shape[1], 1)
            pooled.append(
                nn.functional.adaptive_avg_pool2d(states, (1, places)).flatten(1)
                if states.dim() > 2
                else states
            )
        widths[:] = [each.shape[1] for each in pooled]
        return torch.cat(pooled, 1)

    losses = []
    for outputs in np.hsplit(scale(applied(features, rows).astype(float)), np.cumsum(widths)[:-1]):
        dense = LogisticRegression(C=_PENALTY, max_iter=300).fit(outputs[~held], sides[~held])
        losses.append(float(log_loss(sides[held], dense.predict_proba(outputs[held]))))
    return losses


def recommended_depth(losses: list[float]) -> int:
    """The layers before the loss falls most steeply. If it never falls, the first alone is safe."""
    falls = -np.diff(losses)
    return int(falls.argmax()) + 1 if falls.max() > 0 else 1
