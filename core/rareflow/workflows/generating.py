"""Train a generator on the training sessions, and store its samples as a synthetic set."""

import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from typing import Any

from rareflow.errors import RareflowError
from rareflow.features.sequences import View
from rareflow.generators import GENERATORS, IMAGES, ON_SEVERAL_GPUS
from rareflow.generators.base import Generator, Purpose, Samples
from rareflow.generators.drawing import Drawing
from rareflow.learning import ranks
from rareflow.learning.method import MAX_SEED, Value, Weights, check_seed
from rareflow.project import synthetic
from rareflow.project.examples import load_examples
from rareflow.project.split import TRAINING, VALIDATION
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import load_table
from rareflow.project.workspace import discard
from rareflow.task import Task
from rareflow.workflows.cluster import connected
from rareflow.workflows.evaluating import current_set
from rareflow.workflows.ordering import Order, placed_order, plan_for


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
    cluster: str | None = None,
    task: Task | None = None,
) -> synthetic.SyntheticSet:
    """Top up the rare classes, or give every class `per_class` sessions. `classes` narrows either.

    For training, validation picks the variety of a generator of sessions, and how far to top up.
    """
    task, started = task or Task(), time.monotonic()
    task.report("Loading sessions", 0)
    if ranks.is_follower():
        raise RareflowError(
            "Under torchrun, only the first process generates: use the command rareflow generate."
        )
    with (
        placed_order(project, method, purpose, per_class, classes, view, seed, settings) as order,
        connected(cluster, task) as task,
        _together(order),
    ):
        return _fill(order, started, task.part(0.02, 1))


def follow(project: AnyPath, **options: Any) -> None:
    """What each further process of torchrun does: it trains along with `generate`, and writes nothing."""
    with placed_order(project, **options) as order, _together(order):
        from rareflow.workflows.painting import trained_set

        method, recipe = GENERATORS[order.recipe.method], order.recipe
        if method.output != IMAGES or not trained_set(order):
            method.load().fit(
                order.training, order.validation, order.settings, recipe.seed, Task(), recipe.purpose
            )


def _together(order: Order) -> AbstractContextManager[None]:
    if ranks.count() > 1 and order.recipe.method not in ON_SEVERAL_GPUS:
        raise RareflowError(
            f"Only {', '.join(ON_SEVERAL_GPUS)} train under torchrun, not {order.recipe.method}."
        )
    return ranks.joined()


def sample(
    project: AnyPath,
    *,
    per_class: int | None = None,
    classes: Collection[str] | None = None,
    seed: int | None = None,
    cluster: str | None = None,
    task: Task | None = None,
) -> synthetic.SyntheticSet:
    """Draw a new set from the newest set's generator, without training. By default each has a new seed."""
    task, started = task or Task(), time.monotonic()
    task.report("Loading sessions", 0)
    with open_project(project) as opened, connected(cluster, task) as task:
        table = load_table(opened)
        made = current_set(opened, table)
        seed = (made.recipe.sampling_seed + 2) % MAX_SEED if seed is None else seed  # D3 draws on the next
        check_seed(seed)
        split, view = synthetic.read_split(opened, made.id), made.recipe.view
        amounts = plan_for(table, view, split).some_amounts(classes, per_class)
        again = {"per_class": per_class, "classes": None if classes is None else list(classes), "seed": seed}
        parts = (load_examples(opened, table, view, split, part) for part in (TRAINING, VALIDATION))
        settings = GENERATORS[made.recipe.method].configure(made.recipe.settings)
        order = Order(opened, table, split, replace(made.recipe, again=again), settings, amounts, *parts)
        return _fill(order, started, task.part(0.02, 1), synthetic.read_weights(opened, made.id))


def discard_unfinished(project: AnyPath, name: str) -> None:
    with open_project(project) as opened:
        discard(opened, name)


def _fill(order: Order, started: float, task: Task, trained: Weights | None = None) -> synthetic.SyntheticSet:
    method = GENERATORS[order.recipe.method]
    if method.output == IMAGES:
        from rareflow.workflows.painting import paint_set

        set_id = paint_set(order, started, task, trained)
    elif trained:
        set_id = _store(order, method.load()(trained, order.settings), None, task)
    else:
        with order.workspace(asdict(order.recipe)) as folder:
            resumed = any(folder.glob("*.safetensors"))
            set_id = _train_and_store(order, None if resumed else started, task.keeping(folder))
    return next(each for each in synthetic.list_sets(order.project, order.table) if each.id == set_id)


def _train_and_store(order: Order, started: float | None, task: Task) -> int:
    from rareflow.evaluation.tuning import top_up, tune

    recipe, amounts, training = order.recipe, order.amounts, order.training
    kind, seed, tuned = GENERATORS[recipe.method].load(), recipe.seed, 0.0
    if recipe.purpose == "training" and len(kind.varieties) == 1:
        recipe = replace(recipe, variety=kind.varieties[0])
    elif recipe.purpose == "training":
        known, tuned = training.join(order.validation), 0.6
        variety, multiple = tune(
            kind, order.settings, known, amounts > 0, recipe.per_class, seed, task.part(0, tuned)
        )
        amounts = amounts if recipe.per_class else top_up(training.class_counts, amounts > 0, multiple)
        recipe = replace(recipe, variety=variety)
    fitted = max(tuned, kind.fit_share)
    generator = kind.fit(
        training, order.validation, order.settings, seed, task.part(tuned, fitted), recipe.purpose
    )
    return _store(replace(order, recipe=recipe, amounts=amounts), generator, started, task.part(fitted, 1))


def _store(order: Order, generator: Generator, started: float | None, task: Task) -> int:
    recipe, amounts = order.recipe, order.amounts
    drawing = Drawing(generator)
    batches = drawing.batches(amounts, recipe.variety, recipe.sampling_seed, task)
    with synthetic.new_set(
        order.project, order.table, recipe, order.split, amounts, order.training.columns
    ) as writer:
        for batch in order.with_nearest(batches):
            writer.add_batch(batch)
            Samples(batch.steps, batch.labels).preview(task)
        seconds = None if started is None else time.monotonic() - started
        writer.finish(
            generator.weights, synthetic.Making(seconds, generator.hardware, repairs=drawing.repairs)
        )
    return writer.id
