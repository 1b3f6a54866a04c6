"""The perturbations of the RobustDetector paper's section 3.4, on sessions in the packets view."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from rareflow.capture.model import ACK, FIN, HEAD_BYTES, PSH, RST, SYN
from rareflow.features.packets import carrying_packets
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS, Examples, payload_sizes
from rareflow.features.statistics import five_statistics

Noise = Literal["delay", "dummies", "ports", "padding"]
FELT: tuple[Noise, ...] = ("delay", "dummies", "padding")  # no model sees a port
MOST_BYTES, NO_DUMMY = 20, -1
LETTERS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", np.uint8)
_LAST_DELAY = 1.0  # seconds
_HARDEST = 0.6  # the largest share of packets that training perturbs


class Changes(NamedTuple):
    """An entry for each packet. Times are in seconds."""

    delay: Array
    dummy: Array  # the payload bytes of a dummy before it, or `NO_DUMMY`
    lead: Array  # how long before it
    padding: Array


def draw_changes(
    gaps: Ragged, flags: Array, sent: Array, noise: Noise, share: Array | float, rng: np.random.Generator
) -> Changes:
    """`sent` marks the client's packets. Bytes go only where TCP allows them: between SYN and FIN."""
    count, before = len(flags), gaps.values.clip(0)
    chosen, sizes, parts = (
        rng.random(count) < share,
        rng.integers(MOST_BYTES + 1, size=count),
        rng.random(count),
    )
    after = np.where(gaps.positions == gaps.counts[gaps.owners] - 1, _LAST_DELAY, np.roll(before, -1))
    open_ = flags & (SYN | RST) == 0
    for side in (sent, ~sent):
        closes = side & (flags & FIN > 0)
        earlier: Array = np.cumsum(closes) - closes
        open_ &= ~side | (earlier == earlier[gaps.starts][gaps.owners])
    return Changes(
        parts * after * (chosen & (noise == "delay")),
        np.where(chosen & open_ & (noise == "dummies"), sizes, NO_DUMMY),
        parts * before,
        sizes * (chosen & open_ & (noise == "padding")),
    )


def perturbed_steps(
    steps: Ragged, noise: Noise, share: Array | float, rng: np.random.Generator
) -> tuple[Ragged, Array, Array]:
    """The new steps; for each, the old one that it is or precedes; and its bytes that are not new."""
    old = steps.values
    gaps = Ragged(old["gap"].astype(np.float64), steps.counts)
    changes = draw_changes(gaps, old["type"], old["length"] > 0, noise, share, rng)
    sources = np.repeat(np.arange(len(old)), 1 + (changes.dummy != NO_DUMMY))
    dummy, new = np.diff(sources, append=-1) == 0, old[sources]
    sizes = changes.dummy[sources]
    kept = np.where(dummy, 0, payload_sizes(new))
    new["length"] = np.sign(new["length"]) * (
        new["header"] + kept + np.where(dummy, sizes, changes.padding[sources])
    )
    new["type"] = np.where(dummy & (new["type"] > 0), ACK | PSH * (sizes > 0), new["type"])
    result = Ragged(new, np.bincount(steps.owners[sources], minlength=len(steps)))
    times = (np.cumsum(gaps.values) + changes.delay)[sources] - dummy * changes.lead[sources]
    new["gap"] = np.where(result.positions > 0, np.diff(times, prepend=times[:1]).clip(0), 0)
    fits = result.positions < MAX_STEPS
    return result.where(fits), sources[fits], kept[fits]


def perturbed(
    examples: Examples, noise: Noise, share: Array | float, rng: np.random.Generator, masked: bool = True
) -> Examples:
    """Masked payloads show the added letters as zeros, as they do all clear text."""
    before = examples.steps
    steps, sources, kept = perturbed_steps(before, noise, share, rng)
    change = five_statistics(carrying_packets(steps)) - five_statistics(carrying_packets(before))
    result = replace(examples, steps=steps, statistics=(examples.statistics + change).clip(0))
    if examples.payloads is None or examples.windows is None:
        return result
    rows, places = aligned_rows(examples.payloads, before)[sources], np.arange(HEAD_BYTES)
    rows[places >= kept[:, None]] = 0
    if not masked:
        added = (places >= kept[:, None]) & (places < payload_sizes(steps.values)[:, None])
        rows[added] = rng.choice(LETTERS, added.sum())
    windows = Ragged(examples.windows.values[sources], steps.counts)
    return replace(result, payloads=Ragged(rows, steps.counts), windows=windows)


def aligned_rows(payloads: Ragged, steps: Ragged) -> Array:
    """A payload row for each step. A first packet that is a reset is a step, and has no row."""
    places = steps.positions - (steps.counts - payloads.counts).clip(0)[steps.owners]
    rows = np.vstack([payloads.values, np.zeros((1, HEAD_BYTES), np.uint8)])
    return np.asarray(rows[np.where(places >= 0, payloads.starts[steps.owners] + places, -1)])


def training_shares(steps: Ragged, rng: np.random.Generator) -> Array:
    """For each step, a share that its session draws."""
    return rng.uniform(0, _HARDEST, len(steps))[steps.owners]


def hardened(examples: Examples, copies: int, rng: np.random.Generator, masked: bool = True) -> Examples:
    """The sessions, and so many perturbed copies for each kind of noise."""
    result = examples
    for noise in FELT * copies:
        result = result.join(perturbed(examples, noise, training_shares(examples.steps, rng), rng, masked))
    return result
