"""A session as a short row of numbers, by which it is compared with others."""

import numpy as np

from rareflow.features.profile import signed_log
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows
from rareflow.features.summary import FIRST_STEPS

OPENING = 12  # steps: a handshake and the first exchange


def outlines(steps: Ragged, width: int = FIRST_STEPS) -> Array:
    """The signed logarithms of each session's first lengths, or of its whole row."""
    return signed_log(steps.values if are_rows(steps) else steps.padded(steps.values["length"], width))


def from_outlines(rows: Array) -> Array:
    """The lengths or values again, to about seven digits."""
    return np.asarray(np.copysign(np.expm1(np.abs(rows, dtype=np.float64)), rows))
