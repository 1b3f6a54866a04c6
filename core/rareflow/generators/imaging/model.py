"""A generator of images: an independent painter for each kind, and real sessions as their conditions."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from tempfile import TemporaryFile
from typing import IO, Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from rareflow.features.images import KINDS, RANGES, SIDE, Kind
from rareflow.features.paintings import Paintings
from rareflow.features.ragged import Array, chunks
from rareflow.features.sequences import Examples, unpack_steps
from rareflow.generators.base import Generator, Purpose, Samples, deal_members, rarest
from rareflow.generators.imaging.adversarial import NetSharePainter, RingPainter
from rareflow.generators.imaging.decoding import decoded
from rareflow.generators.imaging.diffusion import NetDiffusPainter, TcdmPainter
from rareflow.generators.imaging.painter import Canvas, Painter
from rareflow.generators.memory import remember
from rareflow.learning.devices import Batch, best_device, device_name, explained_memory, seeded
from rareflow.learning.images import BuiltImages
from rareflow.learning.method import Weights, prefixed, unprefixed
from rareflow.learning.training import load_weights, train, weights_of
from rareflow.task import Arrays, Piece, Task

CHUNK = 64  # sessions that are painted together, from one seed
_LEAST_SPREAD = {"gasf": 0.003, "payload": 0.03}
_SURVEYED = 128  # sessions of a class
_VALIDATED = 64
_QUICK = 50  # sampling steps that a preview may take


class ImageGenerator(Generator):
    painter: ClassVar[type[Painter]]
    varieties = (0,)
    is_slow = True

    def __init__(self, weights: Weights, settings: Any) -> None:
        super().__init__(weights, settings)
        self.kinds = [kind for kind in KINDS if f"{kind}.centres" in weights]
        self._real, self._device = unpack_steps(weights), best_device()

    @property
    def hardware(self) -> str:
        return device_name(self._device)

    @classmethod
    def untrained(cls, training: Examples, settings: Any, seed: int) -> Self:
        """Without payloads in `training`, there is no painter for them."""
        rng, statistics = np.random.default_rng(seed), training.statistics
        weights = remember(training, rng) | {
            "scale": np.array([statistics.mean(axis=0), statistics.std(axis=0) + 1e-6]),
        }
        some = training.at_most(_SURVEYED, rng)
        for kind in KINDS[: 1 if training.payloads is None else 2]:
            weights |= prefixed(f"{kind}.", _survey(some, kind, settings.sharpen))
        with seeded(seed):
            model = cls(weights, settings)
            model.painters  # noqa: B018
        return model

    @classmethod
    @explained_memory()
    def fit(
        cls,
        training: Examples,
        validation: Examples,
        settings: Any,
        seed: int,
        task: Task,
        purpose: Purpose = "training",
    ) -> Self:
        model = cls.untrained(training, settings, seed)
        for (kind, painter), part in zip(model.painters.items(), task.parts(len(model.kinds)), strict=True):
            checks = []
            if len(validation) and painter.has_validation_loss:
                held_out = model.batcher(validation, kind, seed + 1)
                checks = [held_out(step) for step in range(-(-_VALIDATED // settings.batch_size))]
            quick = (
                kind == "gasf"
                and not painter.plan.compile
                and getattr(settings, "sampling_steps", 0) <= _QUICK
            )
            preview = partial(model._preview, rarest(training), part) if quick else None
            train(painter, model.batcher(training, kind, seed), checks, painter.plan, part, preview)
            painter.zero_grad()
            model.weights |= prefixed(f"{kind}.network.", weights_of(painter.network))
        return model

    @cached_property
    def painters(self) -> dict[Kind, Painter]:
        painters = {}
        for kind in self.kinds:
            moments = (
                torch.tensor(self.weights[f"{kind}.{name}"], device=self._device)
                for name in ("centres", "spread")
            )
            painter = self.painter(Canvas(RANGES[kind], kind == "gasf", *moments), self.settings)
            if state := unprefixed(f"{kind}.network.", self.weights):
                load_weights(painter.network, state)
            painters[kind] = painter.to(self._device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        return painters

    def batcher(self, examples: Examples, kind: Kind, seed: int) -> Callable[[int], Batch]:
        """Each step's batch depends on nothing but its number, so a resumed run ends as a whole one would."""
        images = _images(examples, kind, self.settings.sharpen)
        labels, statistics = self._conditions(examples.labels, examples.statistics)

        def batch_of(step: int) -> Batch:
            rng = self._rng(0, seed, kind, step)
            chosen = torch.randint(len(images), (self.settings.batch_size,), generator=rng, device=rng.device)
            return self.painters[kind].batch(
                images(chosen, kind), labels[chosen], statistics[chosen], step, rng
            )

        return batch_of

    def sources(self, counts: Array, seed: int) -> Array:
        """For each sample, which remembered session gives it its class, statistics and effective length."""
        rng = np.random.default_rng(seed)
        return np.concatenate(
            [
                deal_members(self.weights["labels"], label, counts[label], rng)
                for label in np.flatnonzero(counts).tolist()
            ]
        )

    @explained_memory()
    def paint(self, sources: Array, kind: Kind, seed: int, chunk: int, task: Task) -> Array:
        conditions = self._conditions(self.weights["labels"][sources], self.weights["statistics"][sources])
        with torch.no_grad():
            images = self.painters[kind].paint(*conditions, self._rng(1, seed, kind, chunk), task)
        return images.cpu().numpy()

    def batches(self, counts: Array, variety: float, seed: int, task: Task) -> Iterator[Samples]:
        for chunk, sources, part in _chunks(self.sources(counts, seed), task):
            steps, _ = decoded(self.paint(sources, "gasf", seed, chunk, part), self._real.take(sources))
            yield Samples(steps, self.weights["labels"][sources])

    def illustrated(self, counts: Array, variety: float, seed: int, task: Task) -> Paintings:
        with TemporaryFile() as file:
            return self.paint_into(file, counts, seed, task)[0]

    def paint_into(self, file: IO[bytes], counts: Array, seed: int, task: Task) -> tuple[Paintings, Array]:
        """Also returns which steps were valid. Whole chunks that the file already has are kept."""
        sources, shape = self.sources(counts, seed), (len(self.kinds), SIDE, SIDE)
        chunk_bytes = CHUNK * 4 * int(np.prod(shape))
        finished = file.seek(0, 2) // chunk_bytes
        file.truncate(file.seek(finished * chunk_bytes))
        left = list(_chunks(sources, task))[finished:]
        pieces = (Piece(self, (some, seed, chunk), part) for chunk, some, part in left)
        for (_, some, _), painted in zip(left, task.each(_paint_chunk, pieces), strict=True):
            file.write(painted["images"].tobytes())
            file.flush()
            steps, _ = decoded(painted["images"][:, 0], self._real.take(some))
            Samples(steps, self.weights["labels"][some]).preview(task)
        stored = np.memmap(file, np.float32, "r", shape=(len(sources), *shape))
        steps, valid = decoded(stored[:, 0], self._real.take(sources))
        labels, statistics = self.weights["labels"][sources], self.weights["statistics"][sources]
        return Paintings(steps, labels, statistics, stored, np.arange(len(sources))), valid

    def _preview(self, labels: Array, task: Task) -> None:
        self.samples(np.bincount(labels), 0, 0, Task(lambda *_: task.check())).preview(task)

    def _conditions(self, labels: Array, statistics: Array) -> tuple[Tensor, Tensor]:
        mean, deviation = self.weights["scale"]
        standard = torch.tensor((statistics - mean) / deviation, dtype=torch.float32, device=self._device)
        return torch.tensor(labels, device=self._device), standard

    def _rng(self, use: int, seed: int, kind: Kind, number: int) -> torch.Generator:
        state = np.random.SeedSequence([use, seed, KINDS.index(kind), number]).generate_state(1)
        return torch.Generator(self._device).manual_seed(int(state[0]))


def _paint_chunk(generator: ImageGenerator, order: tuple[Array, int, int], task: Task) -> Arrays:
    (sources, seed, chunk), kinds = order, generator.kinds
    branches = zip(kinds, task.parts(len(kinds)), strict=True)
    return {
        "images": np.stack(
            [generator.paint(sources, kind, seed, chunk, step) for kind, step in branches], axis=1
        )
    }


def _chunks(sources: Array, task: Task) -> Iterator[tuple[int, Array, Task]]:
    for chunk, some in enumerate(chunks(len(sources), CHUNK)):
        yield chunk, sources[some], task.part(some[0] / len(sources), (some[-1] + 1) / len(sources))


def _images(examples: Examples, kind: Kind, sharpen: bool) -> BuiltImages:
    """Payloads are large, and go to the device only for the painter that needs them."""
    return BuiltImages(examples.steps, examples.payloads if kind == "payload" else None, sharpen)


def _survey(examples: Examples, kind: Kind, sharpen: bool) -> Weights:
    images, centres, squares = _images(examples, kind, sharpen), [], []
    for label in range(len(examples.classes)):
        pixels = images(np.flatnonzero(examples.labels == label), kind)
        centres.append(pixels.median(dim=0).values)
        squares.append((pixels - centres[-1]).square().sum(dim=0))
    spread = (torch.stack(squares).sum(dim=0) / len(images) + _LEAST_SPREAD[kind] ** 2).sqrt()
    return {"centres": torch.stack(centres).cpu().numpy(), "spread": spread.cpu().numpy()}


class Tcdm(ImageGenerator):
    painter = TcdmPainter


class NetDiffus(ImageGenerator):
    painter = NetDiffusPainter


class WganGp(ImageGenerator):
    painter = RingPainter


class NetShare(ImageGenerator):
    painter = NetSharePainter
