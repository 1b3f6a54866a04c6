"""How long generating would take, and how much memory and disk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.images import KINDS
from rareflow.features.paintings import PAIR_BYTES
from rareflow.generators import GENERATORS, IMAGES
from rareflow.learning.method import Value
from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.ordering import Order, placed_order

_EFFORTS = ("training_steps", "epochs")
_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))


@dataclass(frozen=True)
class Estimate:
    hardware: str
    training_seconds: float  # if validation does not stop it early
    sampling_seconds: float
    evaluation_seconds: float  # for the lengths that an evaluation draws
    memory_bytes: int  # of the GPU, if there is one
    disk_bytes: int
    setup_seconds: float = 0  # which shorter training does not save
    effort: tuple[str, int] | None = None  # the setting that sets the training's length, and its value

    def within(self, minutes: float) -> dict[str, Value]:
        """The change of settings with which generating takes about this long at most."""
        fixed = self.setup_seconds + self.sampling_seconds
        if fixed + self.training_seconds <= 60 * minutes:
            return {}
        if self.effort and self.training_seconds and 60 * minutes > fixed:
            name, value = self.effort
            if shorter := int(value * (60 * minutes - fixed) / self.training_seconds):
                return {name: shorter}
        least = fixed + (self.training_seconds / self.effort[1] if self.effort else 0)
        raise RareflowError(
            f"This takes {spoken(least)} at the least: allow more time, or ask for fewer sessions."
        )

    def lines(self) -> list[str]:
        seconds = self.training_seconds + self.setup_seconds
        training = f"up to {spoken(seconds)}" if seconds else "none is needed"
        return [
            f"On {self.hardware}, by a short trial:",
            f"Training: {training}",
            f"Sampling: about {spoken(self.sampling_seconds)}",
            *[f"Sampling for an evaluation: about {spoken(self.evaluation_seconds)}"]
            * bool(self.evaluation_seconds),
            f"Memory: about {self.memory_bytes / 1e9:,.1f} GB",
            f"Disk: about {max(self.disk_bytes / 1e6, 1):,.0f} MB",
        ]


def shortened(change: dict[str, Value]) -> str:
    return "".join(
        f"To keep to the budget, {name.replace('_', ' ')} are cut to {value:,}."
        for name, value in change.items()
    )


def spoken(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{max(seconds / size, 2):,.0f} {unit}"


def estimate(project: AnyPath, *, task: Task | None = None, **options: Any) -> Estimate:
    """Takes the options of `generate`, and changes nothing."""
    task = task or Task()
    task.report("Loading sessions", 0)
    with placed_order(project, **options) as order:
        effort = next(
            ((name, order.recipe.settings[name]) for name in _EFFORTS if name in order.recipe.settings), None
        )
        measure = _of_images if GENERATORS[order.recipe.method].output == IMAGES else _of_sessions
        return measure(order, effort and (effort[0], int(effort[1])), task)


def _of_sessions(order: Order, effort: tuple[str, int] | None, task: Task) -> Estimate:
    from rareflow.evaluation.tuning import FOLDS, tuning_samples
    from rareflow.generators.trial import timed_trial

    kind, training, chosen = GENERATORS[order.recipe.method].load(), order.training, order.amounts > 0
    label, sessions = int(np.argmax(training.class_counts * chosen)), int(order.amounts.sum())
    trial = timed_trial(
        kind, training, label, order.settings, effort[0] if effort else None, order.recipe.purpose, task
    )
    trainings, tried = 1 if kind.fit_share else int(chosen.sum()), 0  # or else each class has a model
    if order.recipe.purpose == "training" and len(kind.varieties) > 1:
        trainings += FOLDS
        tried = len(kind.varieties) * tuning_samples(training.class_counts, chosen)
    return Estimate(
        trial.hardware,
        trainings * trial.training_seconds,
        sessions * trial.session_seconds,
        0,
        trial.memory_bytes,
        trial.file_bytes + sessions * training.steps.values.nbytes // len(training),
        trainings * trial.setup_seconds + tried * trial.session_seconds,
        effort,
    )


def _of_images(order: Order, effort: tuple[str, int] | None, task: Task) -> Estimate:
    from rareflow.evaluation.study import samples_for_d3
    from rareflow.generators.imaging.trial import image_trial
    from rareflow.workflows.painting import image_generator, trained_set

    trial, sessions = (
        image_trial(image_generator(order), order.training, order.settings, task),
        int(order.amounts.sum()),
    )
    for_evaluation = int(samples_for_d3(order.training.class_counts, order.amounts, True).sum())
    return Estimate(
        trial.hardware,
        0 if trained_set(order) else trial.training_seconds,
        trial.session_seconds * sessions,
        trial.session_seconds / len(KINDS) * for_evaluation,
        trial.memory_bytes,
        trial.file_bytes + sessions * PAIR_BYTES,
        effort=effort,
    )
