"""Train a generator on the training sessions, and store its samples as a synthetic set."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import compress
from typing import Any, get_args

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, View, are_rare
from rareflow.generators import GENERATORS, IMAGES, default_generator
from rareflow.generators.base import Purpose, Samples
from rareflow.learning.method import Value, check_seed
from rareflow.project import synthetic
from rareflow.project.examples import default_view, load_examples, named_classes, usable_sessions
from rareflow.project.session_table import SessionTable
from rareflow.project.split import TRAINING, VALIDATION, Split, split_sessions
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.project.table import AnyTable, load_table
from rareflow.task import Task

MAX_PER_CLASS = 10_000_000


@dataclass(frozen=True)
class GenerationPlan:
    """What generation has to work with."""

    view: View
    classes: tuple[str, ...]
    training: Array  # sessions per class
    split: Split
    captured: bool  # and so has other views too

    @property
    def rare(self) -> list[str]:
        return list(compress(self.classes, are_rare(self.training)))

    def amounts(self, classes: Collection[str] | None = None, per_class: int | None = None) -> Array:
        """How many sessions each class gets: `per_class`, or else what brings it level with the largest."""
        if classes is None:
            classes = self.rare if per_class is None else self.classes
        if per_class is not None and not 1 <= per_class <= MAX_PER_CLASS:
            raise RareflowError(f"The number per class must be from 1 to {MAX_PER_CLASS:,}.")
        chosen = named_classes(self.classes, classes) & (self.training > 0)
        return np.asarray(chosen * (per_class or self.training.max() - self.training))


def plan_generation(project: AnyPath, view: View | None = None) -> GenerationPlan:
    with open_project(project) as opened:
        return _plan(load_table(opened), view)


def _plan(table: AnyTable, view: View | None) -> GenerationPlan:
    view = view or default_view(table)
    split = split_sessions(table, usable_sessions(table, view))
    labels = table.labels[split.sessions[split.parts == TRAINING]]
    counts = np.bincount(labels, minlength=len(table.classes))
    return GenerationPlan(view, table.classes, counts, split, isinstance(table, SessionTable))


@dataclass(frozen=True)
class Order:
    """A request for samples that has been checked, with the sessions to learn from."""

    project: Project
    table: AnyTable
    split: Split
    recipe: synthetic.Recipe
    settings: Any
    amounts: Array
    training: Examples
    validation: Examples

    def with_nearest(self, batches: Iterable[Samples]) -> Iterator[synthetic.StoredSamples]:
        from rareflow.features.distances import nearest, outlines

        ids = self.split.sessions[self.split.parts == TRAINING]
        known, own = outlines(self.training.steps), self.training.labels

        @cache
        def candidates(label: int | None) -> Array:
            members = np.flatnonzero((own == label) | (label is None))
            return np.asarray(members[np.unique(known[members], axis=0, return_index=True)[1]])

        for steps, labels in batches:
            # A table's other classes have too many distinct rows to search.
            among = candidates(int(labels[0]) if self.training.columns else None)
            found = nearest(outlines(steps), known[among], changes=False)
            yield synthetic.StoredSamples(steps, labels, ids[among[found.which]], found.distance)


@contextmanager
def placed_order(
    project: AnyPath,
    method: str | None = None,
    purpose: Purpose = "training",
    per_class: int | None = None,
    classes: Collection[str] | None = None,
    view: View | None = None,
    seed: int = 0,
    settings: Mapping[str, Value] | None = None,
) -> Iterator[Order]:
    check_seed(seed)
    if purpose not in get_args(Purpose):
        raise RareflowError(f"The purpose must be training or realism, not '{purpose}'.")
    with open_project(project) as opened:
        table = load_table(opened)
        entry = GENERATORS[method or default_generator(view or default_view(table))]
        configured = entry.configure(settings or {})
        plan = _plan(table, view or (entry.views[0] if len(entry.views) == 1 else None))
        entry.check_view(plan.view)
        amounts = plan.amounts(classes, per_class)
        if not amounts.any():
            raise RareflowError(
                "There is nothing to top up: no chosen class is rare, with under half the training sessions "
                "of the largest. Name the classes, or ask for a number per class."
            )
        parts = (
            load_examples(opened, table, plan.view, plan.split, part, entry.reads_payloads)
            for part in (TRAINING, VALIDATION)
        )
        recipe = synthetic.Recipe(entry.name, asdict(configured), seed, plan.view, purpose, 0.0)
        yield Order(opened, table, plan.split, recipe, configured, amounts, *parts)


def generate(
    project: AnyPath,
    *,
    method: str | None = None,
    purpose: Purpose = "training",
    per_class: int | None = None,
    classes: Collection[str] | None = None,
    view: View | None = None,
    seed: int = 0,
    settings: Mapping[str, Value] | None = None,
    task: Task | None = None,
) -> synthetic.SyntheticSet:
    """Top up the rare classes, or give every class `per_class` sessions. `classes` narrows either.

    For training, validation picks the variety of a generator of sessions, and how far to top up.
    """
    task, started = task or Task(), time.monotonic()
    task.report("Loading sessions", 0)
    with placed_order(project, method, purpose, per_class, classes, view, seed, settings) as order:
        if GENERATORS[order.recipe.method].output == IMAGES:
            from rareflow.workflows.painting import paint_set

            set_id = paint_set(order, started, task.part(0.02, 1))
        else:
            set_id = _sample_set(order, per_class, started, task.part(0.02, 1))
        return next(each for each in synthetic.list_sets(order.project, order.table) if each.id == set_id)


def _sample_set(order: Order, per_class: int | None, started: float, task: Task) -> int:
    from rareflow.evaluation.tuning import top_up, tune

    recipe, amounts, training = order.recipe, order.amounts, order.training
    kind, seed, tuned = GENERATORS[recipe.method].load(), recipe.seed, 0.0
    if recipe.purpose == "training" and len(kind.varieties) == 1:
        recipe = replace(recipe, variety=kind.varieties[0])
    elif recipe.purpose == "training":
        known, tuned = training.join(order.validation), 0.6
        variety, multiple = tune(
            kind, order.settings, known, amounts > 0, per_class, seed, task.part(0, tuned)
        )
        amounts = amounts if per_class else top_up(training.class_counts, amounts > 0, multiple)
        recipe = replace(recipe, variety=variety)
    fitted = max(tuned, kind.fit_share)
    generator = kind.fit(
        training, order.validation, order.settings, seed, task.part(tuned, fitted), recipe.purpose
    )
    batches = order.with_nearest(generator.batches(amounts, recipe.variety, seed, task.part(fitted, 1)))
    with synthetic.new_set(
        order.project, order.table, recipe, order.split, amounts, training.columns
    ) as writer:
        for batch in batches:
            writer.add_batch(batch)
        making = synthetic.Making(time.monotonic() - started, generator.hardware, repairs=generator.repairs)
        writer.finish(generator.weights, making)
    return writer.id
