"""A richer row of numbers than the length summary: set-up, data, bursts, timing and telling lengths."""

import numpy as np

from rareflow.capture.model import APPLICATION_DATA
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import are_records, payload_sizes
from rareflow.features.summary import length_summary

_TELLING = 256
_BURSTS, _GAPS, _LAST = 10, 8, 3


def telling_lengths(steps: Ragged, labels: Array) -> Array:
    """The lengths that recur in the largest shares of a class's sessions, ascending."""
    lengths, owners = steps.distinct(steps.values["length"])
    distinct, which, sessions = np.unique(lengths, return_inverse=True, return_counts=True)
    shares = np.bincount(which, 1 / np.bincount(labels)[labels[owners]])
    order = np.argsort(-shares, kind="stable")
    return np.sort(distinct[order[sessions[order] > 1][:_TELLING]])


def session_profile(steps: Ragged, telling: Array) -> Array:
    values = steps.values
    lengths, gaps = np.ascontiguousarray(values["length"]), np.ascontiguousarray(values["gap"])
    data = values["type"] == APPLICATION_DATA if are_records(steps) else payload_sizes(values) > 0
    sent, sequences = lengths > 0, Ragged(lengths, steps.counts)
    sizes = [length_summary(steps)]
    for chosen, width in ((~data & sent, 4), (~data & ~sent, 6), (data & sent, 8), (data & ~sent, 8)):
        part = sequences.where(chosen)
        sizes.append(part.padded(part.values, width))
    bursts, _ = steps.runs(lengths, sent)
    sizes += [bursts.padded(bursts.values, _BURSTS), bursts.counts]
    ends = steps.starts + steps.counts
    sizes += [lengths[np.maximum(ends - back, steps.starts)] for back in range(1, _LAST + 1)]
    times = np.column_stack([steps.padded(gaps, _GAPS)[:, 1:], steps.sums(gaps), steps.maxima(gaps)])
    present, known = np.zeros((len(steps), len(telling)), np.float32), np.isin(lengths, telling)
    present[steps.owners[known], np.searchsorted(telling, lengths[known])] = 1
    return np.hstack([signed_log(np.column_stack(sizes)), np.log(times + 1e-5), present], dtype=np.float32)


def signed_log(values: Array, dtype: type[np.floating] = np.float32) -> Array:
    return np.asarray(np.copysign(np.log1p(np.abs(values, dtype=dtype)), values), dtype)
