"""A few seconds of a generator's work, from which a whole run's cost follows."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import psutil

from rareflow.errors import Cancelled
from rareflow.features.sequences import Examples
from rareflow.generators.base import Generator, Purpose
from rareflow.task import LOSS, Task

_LONG_ENOUGH = 1.0  # seconds
_FEWEST, _MOST = 64, 4096  # samples


class Trial(NamedTuple):
    hardware: str
    training_seconds: float  # of the steps alone
    session_seconds: float
    memory_bytes: int
    file_bytes: int
    setup_seconds: float = 0  # of each training


def timed_trial(
    kind: type[Generator],
    training: Examples,
    label: int,
    settings: Any,
    effort: str | None,
    purpose: Purpose,
    task: Task,
) -> Trial:
    """Of training and sampling for one class. `effort` names the setting that sets the training's length."""
    nothing, one = training.take(np.arange(0)), np.eye(len(training.classes), dtype=int)[label]
    variety = max(kind.varieties) if purpose == "training" else 0
    steps: list[tuple[float, float]] = []  # times, and shares of the training

    def watch(shown: str, partial: Any) -> None:
        if shown == LOSS:
            steps.append((time.perf_counter(), partial[0] / partial[1]))
            if len(steps) > 2 and steps[-1][0] - steps[1][0] > _LONG_ENOUGH:
                raise Cancelled

    task.report("Timing training", 0.2)
    with suppress(Cancelled):
        watched = Task(lambda *_: task.check(), on_partial=watch)
        kind.fit(training, nothing, settings, 0, watched, purpose).samples(one, variety, 0, watched)
    task.report("Timing sampling", 0.6)
    seconds = 0.0
    if effort and len(steps) > 1:
        (first, early), (last, late) = steps[len(steps) > 2], steps[-1]  # the first steps are slow
        seconds = (last - first) / (late - early)
        settings = replace(settings, **{effort: max(round(getattr(settings, effort) * late), 1)})
    started, quiet = time.perf_counter(), task.steady("Timing sampling", 0.8)
    generator = kind.fit(training, nothing, settings, 0, quiet, purpose)
    generator.samples(one, variety, 0, quiet)
    trained = time.perf_counter()

    def sampling(count: int) -> float:
        begun = time.perf_counter()
        generator.samples(one * count, variety, 0, quiet)
        return time.perf_counter() - begun

    fixed, count = sampling(1), _FEWEST  # some methods spend most on getting ready
    while (extra := sampling(count) - fixed) < _LONG_ENOUGH / 2 and count < _MOST:
        count *= 4
    return Trial(
        generator.hardware,
        seconds,
        max(extra, 0) / count,
        psutil.Process().memory_info().rss,
        sum(each.nbytes for each in generator.weights.values()),
        max(trained - started - seconds * (steps[-1][1] if steps else 0), 0),
    )
