"""From generated GASFs to sessions."""

import numpy as np

from rareflow.capture.model import APPLICATION_DATA, CHANGE_CIPHER_SPEC
from rareflow.features.images import SIDE, inverse_gasf
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import are_records
from rareflow.generators.repair import repaired


def decoded(fields: Array, models: Ragged) -> tuple[Ragged, Array]:
    """The sessions, and for each step whether its length was valid without repair.

    A GASF holds only lengths. The count, types and gaps are those of `models`, the conditioning sessions.
    """
    values = models.values.copy()
    values["length"] = inverse_gasf(fields, SIDE)[models.owners, models.positions]
    if are_records(models):  # else repair would put the real session's one-byte record back
        changed = (values["type"] == CHANGE_CIPHER_SPEC) & (np.abs(values["length"]) != 1)
        values["type"][changed] = APPLICATION_DATA
    steps = repaired(Ragged(values, models.counts))
    return steps, steps.values["length"] == values["length"]
