"""Train a generator on the training sessions, and store its samples as a synthetic set."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import View
from rareflow.generators import DEFAULT_GENERATOR, GENERATORS
from rareflow.project import synthetic
from rareflow.project.examples import default_view, load_examples, usable_sessions
from rareflow.project.split import TRAINING, VALIDATION, Split, split_sessions
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import SessionTable, load_table
from rareflow.task import Task

MAX_PER_CLASS = 10_000_000
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class GenerationPlan:
    """What generation has to work with."""

    view: View
    classes: tuple[str, ...]
    training: Array  # sessions per class
    split: Split

    @property
    def rare(self) -> list[str]:
        return [
            name
            for name, count in zip(self.classes, self.training, strict=True)
            if 2 * count < self.training.max()
        ]

    def amounts(self, classes: Collection[str] | None = None, per_class: int | None = None) -> Array:
        """How many sessions each class gets: `per_class`, or else what brings it level with the largest."""
        if classes is None:
            classes = self.rare if per_class is None else self.classes
        if unknown := sorted(set(classes) - set(self.classes)):
            raise RareflowError(
                f"There is no class '{unknown[0]}'. The classes are: {', '.join(self.classes)}."
            )
        if per_class is not None and not 1 <= per_class <= MAX_PER_CLASS:
            raise RareflowError(f"The number per class must be from 1 to {MAX_PER_CLASS:,}.")
        chosen = np.array([name in classes for name in self.classes])
        return np.asarray(chosen * (per_class or self.training.max() - self.training))


def plan_generation(project: AnyPath, view: View | None = None) -> GenerationPlan:
    with open_project(project) as opened:
        return _plan(load_table(opened), view)


def _plan(table: SessionTable, view: View | None) -> GenerationPlan:
    view = view or default_view(table)
    split = split_sessions(table, usable_sessions(table, view))
    labels = table.labels[split.sessions[split.parts == TRAINING]]
    return GenerationPlan(view, table.classes, np.bincount(labels, minlength=len(table.classes)), split)


def generate(
    project: AnyPath,
    *,
    method: str = DEFAULT_GENERATOR,
    per_class: int | None = None,
    classes: Collection[str] | None = None,
    view: View | None = None,
    seed: int = 0,
    settings: Mapping[str, float] | None = None,
    task: Task | None = None,
) -> synthetic.SyntheticSet:
    """Top up the rare classes, or give every class `per_class` sessions. `classes` narrows either."""
    task, entry = task or Task(), GENERATORS[method]
    configured = entry.configure(settings or {})
    if not 0 <= seed <= MAX_SEED:
        raise RareflowError(f"The seed must be from 0 to {MAX_SEED}.")
    with open_project(project) as opened:
        task.report("Loading sessions", 0)
        table = load_table(opened)
        plan = _plan(table, view)
        if plan.view not in entry.views:
            raise RareflowError(f"{method} cannot read the {plan.view} view.")
        amounts = plan.amounts(classes, per_class)
        if not amounts.any():
            raise RareflowError(
                "There is nothing to top up: no chosen class is rare, with under half the training sessions "
                "of the largest. Name the classes, or ask for a number per class."
            )
        training, validation = (
            load_examples(opened, table, plan.view, plan.split, part) for part in (TRAINING, VALIDATION)
        )
        generator = entry.load().fit(training, validation, configured, seed, task.part(0.02, 0.85))
        recipe = synthetic.Recipe(method, asdict(configured), seed, plan.view)
        batches = generator.batches(amounts, seed, task.part(0.85, 1))
        set_id = synthetic.add_set(opened, table, recipe, plan.split, generator.weights, amounts, batches)
        return next(each for each in synthetic.list_sets(opened, table) if each.id == set_id)
