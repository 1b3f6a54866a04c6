"""How long generating images would take, and how much memory and disk."""

from dataclasses import dataclass
from typing import Any

from rareflow.errors import RareflowError
from rareflow.features.images import KINDS
from rareflow.features.paintings import PAIR_BYTES
from rareflow.generators import GENERATORS, IMAGES
from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.generating import placed_order

_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60))


@dataclass(frozen=True)
class Estimate:
    hardware: str
    training_seconds: float  # if validation does not stop it early
    sampling_seconds: float
    evaluation_seconds: float  # for the lengths that an evaluation draws
    memory_bytes: int  # of the GPU, if there is one
    disk_bytes: int

    def lines(self) -> list[str]:
        training = f"up to {_spoken(self.training_seconds)}" if self.training_seconds else "done already"
        return [
            f"On {self.hardware}, by a short trial:",
            f"Training: {training}",
            f"Sampling: about {_spoken(self.sampling_seconds)}",
            *[f"Sampling for an evaluation: about {_spoken(self.evaluation_seconds)}"]
            * bool(self.evaluation_seconds),
            f"Memory: about {self.memory_bytes / 1e9:,.1f} GB",
            f"Disk: about {self.disk_bytes / 1e9:,.1f} GB",
        ]


def _spoken(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{max(seconds / size, 2):,.0f} {unit}"


def estimate(project: AnyPath, *, method: str | None, task: Task | None = None, **options: Any) -> Estimate:
    """Takes the options of `generate`, and changes nothing."""
    if not method or GENERATORS[method].output != IMAGES:
        name = method or "the default"
        raise RareflowError(f"Only generators of images have an estimate: {name} takes seconds or minutes.")
    task = task or Task()
    task.report("Loading sessions", 0)
    with placed_order(project, method, **options) as order:
        from rareflow.evaluation.study import samples_for_d3
        from rareflow.generators.imaging.trial import timed_trial
        from rareflow.workflows.painting import image_generator, trained_set

        trial = timed_trial(image_generator(order), order.training, order.settings, task)
        sessions = int(order.amounts.sum())
        return Estimate(
            trial.hardware,
            0 if trained_set(order) else trial.training_seconds,
            trial.session_seconds * sessions,
            trial.session_seconds
            / len(KINDS)
            * int(samples_for_d3(order.training.class_counts, order.amounts, True).sum()),
            trial.memory_bytes,
            trial.file_bytes + sessions * PAIR_BYTES,
        )
