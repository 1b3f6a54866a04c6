"""How far sessions are from one another, by their first lengths or by their rows."""

from typing import NamedTuple

import numpy as np

from rareflow.capture.compiled import kernel
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows, row_hashes


class Nearest(NamedTuple):
    which: Array
    distance: Array  # the sum of the differences between outlines
    changes: Array  # the fewest steps that differ from any known outline, which need not be the nearest


def nearest(
    queries: Array,
    known: Array,
    barred: Array | None = None,
    groups: Array | None = None,
    changes: bool = True,
) -> Nearest:
    """Each query's nearest known outline. Its row of `barred` names the `groups` that it may not match.

    Where nothing may match, the distance is infinite. Leaving `changes` uncounted is quicker.
    """
    count = len(queries)
    if barred is None or groups is None:
        barred, groups = np.zeros((count, 0), np.int64), np.zeros(len(known), np.int64)
    found = Nearest(
        np.zeros(count, np.int64), np.full(count, np.inf), np.full(count, queries.shape[1] * changes)
    )
    floats = (np.array(each, np.float32, order="C") for each in (queries, known))
    _search(*floats, np.array(barred, np.int64, order="C"), groups.astype(np.int64), *found)  # type: ignore[call-arg]
    return found


@kernel
def _search(
    queries: Array, known: Array, barred: Array, groups: Array, index: Array, distance: Array, changes: Array
) -> None:
    for query in range(len(queries)):
        least, fewest = distance[query], changes[query]
        for other in range(len(known)):
            allowed = True
            for group in barred[query]:
                allowed &= group != groups[other]
            if not allowed:
                continue
            total, differing = 0.0, 0
            for step in range(queries.shape[1]):
                difference = abs(queries[query, step] - known[other, step])
                total += difference
                differing += difference > 0
                if step & 3 == 3 and total >= least and differing >= fewest:
                    break
            if total < least:
                least, index[query] = total, other
            fewest = min(fewest, differing)
            if least == 0:
                break
        distance[query], changes[query] = least, fewest


def sequence_keys(steps: Ragged) -> list[bytes | int]:
    """Equal for sessions whose lengths, or rows, are all equal."""
    if are_rows(steps):
        return list(row_hashes(steps.values.T).tolist())
    return [each.tobytes() for each in Ragged(np.ascontiguousarray(steps.values["length"]), steps.counts)]
