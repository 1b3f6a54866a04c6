"""A trial of a generator of images, for which even one whole batch may take too long."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
import torch

from rareflow.features.images import KINDS
from rareflow.features.sequences import Examples
from rareflow.generators.imaging.model import CHUNK, ImageGenerator
from rareflow.generators.trial import Trial
from rareflow.learning.devices import example_bytes, examples_that_fit, explained_memory, pieces
from rareflow.learning.training import Learner
from rareflow.task import Task

_LONG_ENOUGH = 1.0  # seconds
_SAMPLER_STEPS = 2
_COPIES = 5  # of the weights: with their gradient, two moments and an average


@explained_memory()
def image_trial(kind: type[ImageGenerator], training: Examples, settings: Any, task: Task) -> Trial:
    """One painter stands for both. Nothing is compiled, which would take minutes and only shortens a run."""
    steps = getattr(settings, "sampling_steps", _SAMPLER_STEPS)
    quick = (
        replace(settings, sampling_steps=_SAMPLER_STEPS, compile=False)
        if hasattr(settings, "sampler")
        else settings
    )
    some = training.at_most(settings.batch_size, np.random.default_rng(0))
    generator = kind.untrained(replace(some, payloads=None), quick, 0)
    painter, batch_of = generator.painters["gasf"], generator.batcher(some, "gasf", 0)
    weights = sum(each.nbytes for each in painter.parameters())
    on_gpu = painter.canvas.spread.is_cuda
    held = torch.cuda.memory_allocated() if on_gpu else psutil.Process().memory_info().rss
    activations = example_bytes(painter, batch_of(0)) * examples_that_fit(painter, batch_of(0))
    learner = Learner(painter, replace(painter.plan, steps=2**31), Task())

    def learn(size: int) -> None:
        task.report("Timing training", 0.2)
        learner.step(pieces(batch_of(learner.done), size)[0])

    def paint(size: int) -> None:
        generator.paint(np.zeros(size, int), "gasf", 0, 0, task.steady("Timing sampling", 0.7))

    step_seconds, chunk_seconds = _seconds(learn, settings.batch_size), _seconds(paint, CHUNK)
    return Trial(
        generator.hardware,
        len(KINDS) * step_seconds * settings.training_steps,
        len(KINDS) * chunk_seconds / CHUNK * steps / _SAMPLER_STEPS,
        held + weights * (_COPIES + len(KINDS) - 1) + activations,
        weights * len(KINDS) * (_COPIES + 1),
    )


def _seconds(work: Callable[[int], None], size: int) -> float:
    """What `work(size)` takes. If that is long, it follows from less."""
    tried = 1
    while True:
        first = _timed(work, tried)
        if tried == size or first > _LONG_ENOUGH:
            repeats = max(int(_LONG_ENOUGH / first), 1)
            return float(np.mean([_timed(work, tried) for _ in range(repeats)])) * size / tried
        tried = min(4 * tried, size)


def _timed(work: Callable[[int], None], size: int) -> float:
    started = time.perf_counter()
    work(size)  # both kinds of work wait for their result
    return time.perf_counter() - started
