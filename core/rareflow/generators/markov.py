"""A first-order chain for each class, whose states are a step's type and its length's logarithmic bin."""

import numpy as np

from rareflow.features.ragged import Ragged
from rareflow.features.sequences import MAX_STEPS, payload_sizes
from rareflow.generators.base import deal_members
from rareflow.generators.memory import Remembering


class Markov(Remembering):
    def sample(self, label: int, count: int, variety: float, rng: np.random.Generator) -> Ragged:
        real, per_octave = self.real.take(np.flatnonzero(self.labels == label)), self.settings.bins_per_octave
        sizes, signs = payload_sizes(real.values), np.sign(real.values["length"])
        bins = np.floor(per_octave * np.log2(1 + sizes.clip(0)))
        path = walk(Ragged(signs * (bins + 1) * 256 + real.values["type"], real.counts), count, rng)
        chosen = path.values
        steps = real.values[chosen]
        anywhere = np.rint(2 ** ((bins[chosen] + rng.random(len(chosen))) / per_octave) - 1).astype(np.int32)
        moves = (rng.random(len(chosen)) < variety) & (sizes[chosen] > 0)
        steps["length"] += moves * signs[chosen] * (anywhere - sizes[chosen])
        return Ragged(steps, path.counts)


def walk(keys: Ragged, count: int, rng: np.random.Generator) -> Ragged:
    """New sequences, as indices into the values of `keys`, which name each real step's state.

    What follows a random real step in the current state is the next step, or else the end.
    """
    _, states, totals = np.unique(keys.values, return_inverse=True, return_counts=True)
    members = Ragged(np.argsort(states, kind="stable"), totals)
    is_last = keys.positions == keys.counts[keys.owners] - 1
    path, alive = np.full((count, MAX_STEPS), -1), np.arange(count)
    current = keys.starts[deal_members(np.zeros(len(keys)), 0, count, rng)]
    for position in range(MAX_STEPS):
        path[alive, position], state = current, states[current]
        alike = members.values[members.starts[state] + rng.integers(totals[state])]
        alive, current = alive[~is_last[alike]], alike[~is_last[alike]] + 1
    return Ragged(path[path >= 0], np.sum(path >= 0, axis=1))
