"""The five session statistics of the TCDM paper's equation 18."""

import numpy as np

from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import without_redundant

STATISTICS = ("payload_mean", "payload_std", "packet_mean", "packet_std", "duration")


def five_statistics(packets: Ragged) -> Array:
    """A row for each session, in bytes and seconds, over its packets as the paper cleans them."""
    kept = without_redundant(packets)
    columns = []
    for field in ("payload", "length"):
        sizes = kept.values[field].astype(np.float64)
        mean = kept.sums(sizes) / kept.counts
        columns += [mean, np.sqrt(kept.sums((sizes - mean[kept.owners]) ** 2) / kept.counts)]
    times = kept.values["time"]
    return np.column_stack([*columns, (times[kept.starts + kept.counts - 1] - times[kept.starts]) / 1e9])
