"""From a request for samples to a checked order, with the sessions to learn from."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, get_args

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, View, are_rare
from rareflow.generators import GENERATORS, default_generator
from rareflow.generators.base import Purpose, Samples
from rareflow.learning.method import Value, check_seed
from rareflow.project import synthetic
from rareflow.project.examples import default_view, load_examples, named_classes, usable_sessions
from rareflow.project.session_table import SessionTable
from rareflow.project.split import TRAINING, VALIDATION, Split, split_sessions
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.project.supplies import supplied
from rareflow.project.table import AnyTable, load_table
from rareflow.project.workspace import digest, workspace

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

    def some_amounts(self, classes: Collection[str] | None, per_class: int | None) -> Array:
        if not (amounts := self.amounts(classes, per_class)).any():
            raise RareflowError(
                "There is nothing to top up: no chosen class is rare, with under half the training sessions "
                "of the largest. Name the classes, or ask for a number per class."
            )
        return amounts


def plan_generation(project: AnyPath, view: View | None = None) -> GenerationPlan:
    with open_project(project) as opened:
        return plan_for(load_table(opened), view)


def plan_for(table: AnyTable, view: View | None, split: Split | None = None) -> GenerationPlan:
    view = view or default_view(table)
    split = split or split_sessions(table, usable_sessions(table, view))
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

    @contextmanager
    def workspace(self, *description: object) -> Iterator[Path]:
        """Runs on these sessions that have the same description go on from one another."""
        name, options = (
            digest(description, self.table.labels_hash, self.split.parts.tolist()),
            asdict(self.recipe),
        )
        del options["variety"]
        with workspace(
            self.project, name, self.table.labels_hash, None if options.pop("again") else options
        ) as folder:
            yield folder

    def with_nearest(self, batches: Iterable[Samples]) -> Iterator[synthetic.StoredSamples]:
        from rareflow.features.distances import nearest
        from rareflow.features.outlines import outlines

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
        plan = plan_for(table, view or (entry.views[0] if len(entry.views) == 1 else None))
        entry.check_view(plan.view)
        amounts = plan.some_amounts(classes, per_class)
        parts = (
            load_examples(opened, table, plan.view, plan.split, part, entry.reads_payloads)
            for part in (TRAINING, VALIDATION)
        )
        recipe = synthetic.Recipe(
            entry.name,
            asdict(configured),
            seed,
            plan.view,
            purpose,
            0.0,
            per_class,
            None if classes is None else list(classes),
        )
        yield Order(
            opened,
            table,
            plan.split,
            recipe,
            configured,
            amounts,
            *supplied(opened, table, configured, *parts),
        )
