"""Real sessions with noise on their lengths and gaps."""

import numpy as np

from rareflow.features.ragged import Ragged
from rareflow.generators.base import blurred, deal_members
from rareflow.generators.memory import Remembering


class Jitter(Remembering):
    varieties = (0, 0.3, 1)

    def sample(self, label: int, count: int, variety: float, rng: np.random.Generator) -> Ragged:
        spread = self.settings.noise * (0.02 + 0.98 * variety)
        steps = blurred(self.real.take(deal_members(self.labels, label, count, rng)), spread, rng)
        steps.values["gap"] *= np.exp(rng.normal(0, spread, len(steps.values)))
        return steps
