"""Variety for a class from the traffic of all classes.

Ten sessions do not show how widely a class ranges. So candidates are drawn from every class and blurred, and
a critic says which of them no longer look like their source, but like the wanted class.
"""

import math
from collections.abc import Callable

import numpy as np

from rareflow.classifiers.balance import class_boosts, rebalanced
from rareflow.classifiers.forest import ExtraTrees
from rareflow.classifiers.settings import ForestSettings
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.generators.base import blurred
from rareflow.generators.repair import repaired
from rareflow.learning.method import Weights, prefixed, unprefixed

_SETTINGS = ForestSettings(trees=100)
_BLUR = 0.02, 0.1


def fit_critic(training: Examples, seed: int) -> Weights:
    critic = ExtraTrees(len(training.classes), _SETTINGS, seed)
    critic.prepare(training)
    critic.fit(critic.features(training.steps), training.labels)
    return prefixed(
        "critic.", critic.weights | {"counts": training.class_counts, "boosts": class_boosts(training)}
    )


def borrowed(
    draw: Callable[[Array], Ragged],
    weights: Weights,
    label: int,
    count: int,
    variety: float,
    rng: np.random.Generator,
) -> Ragged:
    """`draw` makes a session for each label. `variety` is the share for which a borrowed one is tried."""
    own = unprefixed("critic.", weights)
    critic, tried = ExtraTrees(len(own["counts"]), _SETTINGS, 0, own), math.ceil(variety * count)
    drawn = draw(rng.choice(np.flatnonzero(own["counts"]), tried))
    drawn = repaired(blurred(drawn, rng.uniform(*_BLUR, tried)[drawn.owners], rng))
    verdicts = rebalanced(critic.probabilities(critic.features(drawn)), own["boosts"]).argmax(axis=1)
    kept = drawn.take(np.flatnonzero(verdicts == label))
    if len(kept) < count:
        kept = Ragged.join([kept, draw(np.full(count - len(kept), label))])
    return kept.take(rng.permutation(count))
