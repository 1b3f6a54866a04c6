"""The grouped split into training, validation and test sessions."""

from dataclasses import dataclass

import numpy as np

from rareflow.capture.model import TCP, Exclusion
from rareflow.features.ragged import Array
from rareflow.features.sequences import capped
from rareflow.project.servers import number_rows
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable

TRAINING, VALIDATION, TEST, SURPLUS = range(4)
MAX_TRAINING_ROWS = 20_000  # of a class in a flow table: each free remedy fills every class to this
SHARES = np.array([0.56, 0.14, 0.30])
_BLOCKS_PER_PART = 5  # so that a class split by time still has units to resample
_CONTINUATION = 300 * 10**9
_EMPTY_PART = 10.0  # costs more than any imbalance of one class
_CANDIDATES, _ROUNDS = 128, 200


@dataclass(frozen=True)
class Split:
    sessions: Array  # ids, ascending
    parts: Array
    groups: Array
    by_time: Array  # the classes that had too few captures, and were cut into blocks of time


def split_sessions(table: AnyTable, ids: Array, seed: int = 0, groups: Array | None = None) -> Split:
    """Sessions that share a number in `groups` stay together: by default a capture's, or equal rows."""
    if not isinstance(table, SessionTable):
        return split_rows(ids, table.labels[ids], table.duplicate_groups(ids), seed)
    if groups is None:
        groups = capture_groups(table, ids)[table.capture_of[ids]]
    labels, groups = table.labels[ids], groups.copy()
    counts = np.zeros((max(len(table.captures), groups.max() + 1), len(table.classes)))
    np.add.at(counts, (groups, labels), 1)
    by_time = np.count_nonzero(counts, axis=0) < len(SHARES)
    assigned = _assign(counts[:, ~by_time], np.random.default_rng(seed))
    by_time |= np.any([counts[assigned == part].sum(axis=0) == 0 for part in range(len(SHARES))], axis=0)

    parts = assigned[groups].astype(np.int8)
    for label in np.flatnonzero(by_time):
        members = np.flatnonzero(labels == label)
        parts[members], blocks = _time_blocks(table.rows["start"][ids[members]])
        groups[members] = len(counts) + label * len(SHARES) * _BLOCKS_PER_PART + blocks
    return Split(ids, parts, groups, np.flatnonzero(by_time))


def split_rows(ids: Array, labels: Array, groups: Array, seed: int) -> Split:
    """Stratified. A group of several classes is dealt out with the rarest of them."""
    rng, sizes = np.random.default_rng(seed), np.bincount(groups)
    rarest_last = np.argsort(-np.bincount(labels)[labels], kind="stable")
    class_of, part_of = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int8)
    class_of[groups[rarest_last]] = labels[rarest_last]
    for label in np.unique(class_of):
        own = rng.permutation(np.flatnonzero(class_of == label))
        middles = (np.cumsum(sizes[own]) - sizes[own] / 2) / sizes[own].sum()
        validation, test = np.searchsorted(middles, np.cumsum(SHARES)[:2])
        test = max(min(max(test, 2), len(own) - 1), 1)  # a group for each part: training, test, validation
        part_of[own[max(min(validation, test - 1), 1) : test]], part_of[own[test:]] = VALIDATION, TEST
    parts = part_of[groups]
    training = np.flatnonzero(parts == TRAINING)
    parts[training] = SURPLUS
    parts[training[capped(labels[training], np.full(labels.max() + 1, MAX_TRAINING_ROWS), rng)]] = TRAINING
    return Split(ids, parts, groups, np.empty(0, np.int64))


def capture_groups(table: SessionTable, used: Array) -> Array:
    """A number for each capture, the same for those that share a TCP connection.

    They share one if both saw it at the same time, or if it goes on from one into the other and both of its
    parts are among the sessions `used`.
    """
    from scipy.sparse import coo_array, csgraph  # too slow to load for every command

    ids = np.flatnonzero(table.rows["protocol"] == TCP)
    rows = table.rows[ids]
    ends = number_rows(
        *(np.append(rows[f"client_{part}"], rows[f"server_{part}"]) for part in ("high", "low", "port"))
    ).reshape(2, -1)
    pairs = number_rows(ends.min(axis=0), ends.max(axis=0))
    order = np.lexsort((rows["start"], pairs))
    earlier, later = rows[order[:-1]], rows[order[1:]]
    pause, in_use = later["start"] - earlier["end"], np.isin(ids[order], used)
    goes_on = (later["excluded"] == Exclusion.MID_STREAM) & (pause < _CONTINUATION)
    goes_on |= later["first_sequence"] == earlier["first_sequence"]  # as when two taps' clocks differ
    same = (np.diff(pairs[order]) == 0) & ((pause <= 0) | (goes_on & in_use[:-1] & in_use[1:]))
    captures = table.capture_of[ids[order]]
    links = coo_array(
        (np.ones(same.sum()), (captures[:-1][same], captures[1:][same])), (len(table.captures),) * 2
    )
    return np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)


def _cost(held: Array, share: Array | float) -> Array:
    """How far a part is from its share of each class. Classes run along the last axis."""
    return np.asarray(((held - share) ** 2 + _EMPTY_PART * (held < 1e-12)).sum(axis=-1))


def _assign(counts: Array, rng: np.random.Generator) -> Array:
    """Deal groups out in random order, then swap them while that brings class shares closer."""
    # Three empty groups, one in each part, make a move one more kind of swap.
    shares = np.vstack([counts / counts.sum(axis=0), np.zeros((len(SHARES), counts.shape[1]))])
    spares = np.arange(len(counts), len(shares))
    parts, held = np.zeros(len(shares), np.int64), np.zeros((len(SHARES), counts.shape[1]))
    occupied = np.flatnonzero(shares.any(axis=1))
    for group in rng.permutation(occupied):
        parts[group] = np.argmin(held @ shares[group] / SHARES)
        held[parts[group]] += shares[group]
    for _ in range(_ROUNDS):
        parts[spares] = range(len(SHARES))
        chosen = np.append(rng.permutation(occupied)[:_CANDIDATES], spares)
        own, incoming = parts[chosen], shares[chosen][None] - shares[chosen][:, None]
        before = _cost(held[own], SHARES[own, None])
        change = _cost(held[own, None] + incoming, SHARES[own, None, None]) - before[:, None]
        change = np.where(own[:, None] == own, 0, change + change.T)
        first, second = np.unravel_index(change.argmin(), change.shape)
        if change[first, second] > -1e-6:
            break
        held[own[first]] += incoming[first, second]
        held[own[second]] -= incoming[first, second]
        parts[chosen[[first, second]]] = own[[second, first]]
    return parts[: len(counts)]


def _time_blocks(starts: Array) -> tuple[Array, Array]:
    """Each session's part and block. Training comes first in time, and test last."""
    times, rank = np.unique(starts, return_inverse=True)  # copies of one connection start together
    count = len(times)
    test = min(max(round(count * SHARES[TEST]), 1), count - 1)
    validation = min(max(round(count * SHARES[VALIDATION]), 1), count - 1 - test)
    sizes = np.array([count - validation - test, validation, test])
    parts = np.searchsorted(np.cumsum(sizes), rank, side="right")
    within = rank - (np.cumsum(sizes) - sizes)[parts]
    return parts, parts * _BLOCKS_PER_PART + within * _BLOCKS_PER_PART // sizes[parts]
