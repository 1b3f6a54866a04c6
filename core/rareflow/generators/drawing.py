"""A large set of samples, drawn in portions that a cluster can share out."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rareflow.features.ragged import Array, chunks
from rareflow.features.sequences import pack_steps, unpack_steps
from rareflow.files import from_json_array, json_array
from rareflow.generators.base import Generator, Samples
from rareflow.learning.method import prefixed, unprefixed
from rareflow.task import Arrays, Piece, Task

_STORED_AT_ONCE = 8192


class Drawing:
    def __init__(self, generator: Generator) -> None:
        self._generator, self._repairs = generator, Counter[str]()

    @property
    def repairs(self) -> dict[str, int] | None:
        return None if self._generator.repairs is None else dict(self._repairs)

    def batches(self, counts: Array, variety: float, seed: int, task: Task) -> Iterator[Samples]:
        """Each is of one class. The generator ends up with whatever weights it learnt on the way."""
        generator, known = self._generator, set(self._generator.weights)
        portions = list(generator.portions(counts, seed))
        pieces = (
            Piece(generator, (*portion, variety, known), step)
            for portion, step in zip(portions, task.parts(len(portions)), strict=True)
        )
        for arrays in task.each(_draw, pieces):
            generator.weights |= unprefixed("weights.", arrays)
            self._repairs += from_json_array(arrays["repairs"])
            samples = Samples(unpack_steps(arrays), arrays["labels"])
            for members in (np.flatnonzero(samples.labels == each) for each in np.unique(samples.labels)):
                yield from (samples.take(members[some]) for some in chunks(len(members), _STORED_AT_ONCE))


def _draw(generator: Generator, portion: tuple[Array, int, float, set[str]], task: Task) -> Arrays:
    (counts, seed, variety, known), before = portion, Counter(generator.repairs)
    steps, labels = generator.samples(counts, variety, seed, task)
    learnt = {name: each for name, each in generator.weights.items() if name not in known}
    repairs = json_array(Counter(generator.repairs) - before)
    return pack_steps(steps) | {"labels": labels, "repairs": repairs} | prefixed("weights.", learnt)
