"""Labelled sessions without captures behind them."""

import numpy as np

from rareflow.features.ragged import Ragged
from rareflow.features.sequences import STEP, Examples


def examples(*classes, captures=5):
    """Each class is a list of sessions' lengths, which are dealt to its captures in turn."""
    sessions = [(label, index, each) for label, some in enumerate(classes) for index, each in enumerate(some)]
    steps = Ragged.of(
        [
            np.array([(length, 0.01 * bool(at), 23 if at else 22, 5) for at, length in enumerate(each)], STEP)
            for *_, each in sessions
        ]
    )
    labels, indices = np.array([each[:2] for each in sessions]).T
    names = tuple(f"class {label}" for label in range(len(classes)))
    return Examples(
        "records", names, steps, labels, np.ones((len(labels), 5)), labels * captures + indices % captures
    )


def lengths_of(steps):
    return [each["length"].tolist() for each in steps]
