"""Train a generator on the training sessions, and store its samples as a synthetic set."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import compress
from typing import get_args

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, View, are_rare
from rareflow.generators import DEFAULT_GENERATOR, GENERATORS
from rareflow.generators.base import Purpose, Samples
from rareflow.learning.method import check_seed
from rareflow.project import synthetic
from rareflow.project.examples import default_view, load_examples, named_classes, usable_sessions
from rareflow.project.split import TRAINING, VALIDATION, Split, split_sessions
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import SessionTable, load_table
from rareflow.task import Task

MAX_PER_CLASS = 10_000_000


@dataclass(frozen=True)
class GenerationPlan:
    """What generation has to work with."""

    view: View
    classes: tuple[str, ...]
    training: Array  # sessions per class
    split: Split

    @property
    def rare(self) -> list[str]:
        return list(compress(self.classes, are_rare(self.training)))

    def amounts(self, classes: Collection[str] | None = None, per_class: int | None = None) -> Array:
        """How many sessions each class gets: `per_class`, or else what brings it level with the largest."""
        if classes is None:
            classes = self.rare if per_class is None else self.classes
        if per_class is not None and not 1 <= per_class <= MAX_PER_CLASS:
            raise RareflowError(f"The number per class must be from 1 to {MAX_PER_CLASS:,}.")
        return np.asarray(
            named_classes(self.classes, classes) * (per_class or self.training.max() - self.training)
        )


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
    purpose: Purpose = "training",
    per_class: int | None = None,
    classes: Collection[str] | None = None,
    view: View | None = None,
    seed: int = 0,
    settings: Mapping[str, float] | None = None,
    task: Task | None = None,
) -> synthetic.SyntheticSet:
    """Top up the rare classes, or give every class `per_class` sessions. `classes` narrows either.

    For training, validation picks the samples' variety, and how far to top up.
    """
    task, entry = task or Task(), GENERATORS[method]
    configured = entry.configure(settings or {})
    check_seed(seed)
    if purpose not in get_args(Purpose):
        raise RareflowError(f"The purpose must be training or realism, not '{purpose}'.")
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

        from rareflow.evaluation.tuning import top_up, tune

        variety, start = 0.0, 0.6 if purpose == "training" else 0.02
        if purpose == "training":
            known = training.join(validation)
            variety, multiple = tune(
                entry.load(), configured, known, amounts > 0, per_class, seed, task.part(0.02, start)
            )
            amounts = amounts if per_class else top_up(plan.training, amounts > 0, multiple)
        generator = entry.load().fit(training, validation, configured, seed, task.part(start, 0.85), purpose)
        recipe = synthetic.Recipe(method, asdict(configured), seed, plan.view, purpose, variety)
        ids = plan.split.sessions[plan.split.parts == TRAINING]
        batches = _with_nearest(generator.batches(amounts, variety, seed, task.part(0.85, 1)), training, ids)
        set_id = synthetic.add_set(opened, table, recipe, plan.split, generator.weights, amounts, batches)
        return next(each for each in synthetic.list_sets(opened, table) if each.id == set_id)


def _with_nearest(
    batches: Iterable[Samples], training: Examples, ids: Array
) -> Iterator[synthetic.StoredSamples]:
    from rareflow.features.distances import nearest, outlines

    known, first = np.unique(outlines(training.steps), axis=0, return_index=True)
    for steps, labels in batches:
        found = nearest(outlines(steps), known)
        yield synthetic.StoredSamples(steps, labels, ids[first[found.which]], found.distance)
