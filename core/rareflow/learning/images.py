"""Sessions' images as tensors. They are large, so each is built or read only when a batch needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rareflow.features.images import KINDS, SIDE, Kind, sharpened, summation_field
from rareflow.features.packets import carrying_packets
from rareflow.features.paintings import Paintings
from rareflow.features.payloads import forged_payloads, no_payloads
from rareflow.features.ragged import Array, Ragged, chunks
from rareflow.features.sequences import Examples, Sessions
from rareflow.features.statistics import five_statistics
from rareflow.learning.devices import best_device

_IN_CACHE = 4  # images: a CPU builds so few twice as fast as a whole batch


class BuiltImages:
    """Lengths and payload bytes stay on the device, and images are built there."""

    def __init__(self, steps: Ragged, payloads: Ragged | None, sharpen: bool) -> None:
        payloads = payloads or no_payloads(len(steps))
        blank = np.zeros((1, SIDE), np.uint8)
        arrays = (steps.padded(steps.values["length"], SIDE), np.vstack([payloads.values, blank]))
        self._lengths, self._rows, self._starts, self._counts = (
            torch.as_tensor(each, device=best_device())
            for each in (*arrays, payloads.starts, payloads.counts)
        )
        self._sharpen = sharpen

    def __len__(self) -> int:
        return len(self._lengths)

    def __call__(self, indices: Array | Tensor, kind: Kind) -> Tensor:
        chosen = torch.as_tensor(indices, device=self._rows.device)
        if kind == "gasf":
            images: Tensor = summation_field(self._lengths[chosen].float())
        else:
            places = torch.arange(SIDE, device=chosen.device)
            rows = torch.where(places < self._counts[chosen, None], self._starts[chosen, None] + places, -1)
            images = self._rows[rows] / 255
        return sharpened(images, kind) if self._sharpen else images


class StoredImages:
    def __init__(self, paintings: Paintings) -> None:
        self._images, self._rows = paintings.images, paintings.rows

    def __len__(self) -> int:
        return len(self._rows)

    def __call__(self, indices: Array, kind: Kind) -> Tensor:
        if KINDS.index(kind) >= self._images.shape[1]:
            return torch.zeros(len(indices), SIDE, SIDE, device=best_device())
        return torch.as_tensor(self._images[self._rows[indices], KINDS.index(kind)], device=best_device())


@dataclass(frozen=True)
class ImageStack:
    """The images and statistics of sessions, real or generated. An entry may be a blend of two."""

    sources: Sequence[BuiltImages | StoredImages]
    pairs: Array  # for each entry, two places in the sources, counted through all of them
    shares: Array  # of the second
    statistics: Array
    points: Array  # the lengths, which tell which entries are neighbours

    @classmethod
    def of(cls, sessions: Sessions, sharpen: bool) -> ImageStack:
        steps = sessions.steps
        source: BuiltImages | StoredImages
        if isinstance(sessions, Paintings):
            source, statistics = StoredImages(sessions), sessions.conditions
        elif isinstance(sessions, Examples):
            source, statistics = BuiltImages(steps, sessions.payloads, sharpen), sessions.statistics
        else:
            source = BuiltImages(steps, forged_payloads(steps), sharpen)
            statistics = five_statistics(carrying_packets(steps))
        pairs = np.arange(len(steps))[:, None].repeat(2, axis=1)
        return cls(
            [source], pairs, np.zeros(len(steps)), statistics, steps.padded(steps.values["length"], SIDE)
        )

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, indices: Array) -> ImageStack:
        return ImageStack(self.sources, *(column[indices] for column in self._columns))

    def join(self, other: ImageStack) -> ImageStack:
        moved = replace(other, pairs=other.pairs + sum(map(len, self.sources)))
        columns = map(np.concatenate, zip(self._columns, moved._columns, strict=True))
        return ImageStack([*self.sources, *other.sources], *columns)

    def blend(self, first: Array, second: Array, shares: Array) -> ImageStack:
        mixed = (
            column[first] + shares[:, None] * (column[second] - column[first])
            for column in (self.statistics, self.points)
        )
        return ImageStack(self.sources, self.pairs[np.column_stack([first, second]), 0], shares, *mixed)

    def images(self, kind: Kind) -> Tensor:
        """All of them at once: take a few entries first."""
        images = self._gather(self.pairs[:, 0], kind)
        if self.shares.any():
            shares = torch.as_tensor(self.shares, dtype=images.dtype, device=images.device)
            images = images.lerp(self._gather(self.pairs[:, 1], kind), shares[:, None, None])
        return images

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.pairs, self.shares, self.statistics, self.points

    def _gather(self, places: Array, kind: Kind) -> Tensor:
        images, start = torch.empty(len(places), SIDE, SIDE, device=best_device()), 0
        for source in self.sources:
            own = np.flatnonzero((places >= start) & (places < start + len(source)))
            for some in chunks(len(own), _IN_CACHE if images.is_cpu else len(places)):
                images[torch.as_tensor(own[some])] = source(places[own[some]] - start, kind)
            start += len(source)
        return images
