"""A sequence as one row of numbers, for classifiers that take a table."""

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows

FIRST_STEPS = 32


def summary(steps: Ragged) -> Array:
    return steps.values.astype(np.float32) if are_rows(steps) else length_summary(steps)


def length_summary(steps: Ragged) -> Array:
    """The first 32 signed lengths, the step count, and each direction's count, total and largest length."""
    lengths = steps.values["length"]
    columns = [steps.padded(lengths, FIRST_STEPS), steps.counts]
    for sign in (1, -1):
        sent = np.maximum(sign * lengths, 0)
        columns += [steps.sums(sent > 0), steps.sums(sent), steps.maxima(sent)]
    return np.column_stack(columns).astype(np.float32)
