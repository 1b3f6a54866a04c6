"""Generating with a method that makes images. It can take days, so it goes on from where it was stopped."""

import shutil
import time
from pathlib import Path
from typing import cast

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.paintings import PAIR_BYTES
from rareflow.features.ragged import Array, chunks
from rareflow.generators import GENERATORS
from rareflow.generators.base import Samples
from rareflow.generators.imaging.model import ImageGenerator
from rareflow.generators.imaging.settings import AFTER_TRAINING
from rareflow.learning.method import Weights
from rareflow.project import synthetic
from rareflow.project.workspace import digest
from rareflow.task import Task
from rareflow.workflows.ordering import Order

_BATCH = 256


def image_generator(order: Order) -> type[ImageGenerator]:
    return cast(type[ImageGenerator], GENERATORS[order.recipe.method].load())


def trained_set(order: Order) -> int | None:
    """An earlier set whose generator is the one that this order would train."""
    for made in synthetic.sets_on_split(order.project, order.table, order.split):
        if _training_of(made.recipe) == _training_of(order.recipe):
            return made.id if synthetic.has_weights(order.project, made.id) else None
    return None


def paint_set(order: Order, started: float, task: Task, trained: Weights | None) -> int:
    project, recipe, amounts, kind = order.project, order.recipe, order.amounts, image_generator(order)
    with order.workspace(_training_of(recipe)) as folder:
        path = folder / f"{digest(recipe.settings, amounts.tolist(), recipe.sampling_seed)}.images"
        _check_room(path, amounts)
        if not trained and (earlier := trained_set(order)):
            task.notify("An earlier set has this trained generator: only sampling is needed.")
            trained = synthetic.read_weights(project, earlier)
        resumed = bool(trained) or any(folder.glob("*.safetensors"))
        if trained:
            generator = kind(trained, order.settings)
        else:
            learning = task.part(0, 0.6).keeping(folder)
            generator = kind.fit(order.training, order.validation, order.settings, recipe.seed, learning)
        with path.open("a+b") as file:
            made, valid = generator.paint_into(
                file, amounts, recipe.sampling_seed, task.part(0 if trained else 0.6, 1)
            )
        samples, conditions = Samples(made.steps, made.labels), made.conditions
        del made  # Windows cannot move a file that is mapped
        firsts = np.cumsum(amounts) - amounts
        groups = [
            first + some
            for first, count in zip(firsts, amounts, strict=True)
            for some in chunks(count, _BATCH)
        ]
        with synthetic.new_set(project, order.table, recipe, order.split, amounts) as writer:
            for some, batch in zip(groups, order.with_nearest(map(samples.take, groups)), strict=True):
                writer.add_batch(batch, conditions=conditions[some])
            seconds = None if resumed else time.monotonic() - started
            writer.finish(
                generator.weights, synthetic.Making(seconds, generator.hardware, float(valid.mean())), path
            )
    return writer.id


def _training_of(recipe: synthetic.Recipe) -> list[object]:
    settings = {name: value for name, value in recipe.settings.items() if name not in AFTER_TRAINING}
    return [recipe.method, settings, recipe.seed, recipe.view]


def _check_room(path: Path, amounts: Array) -> None:
    needed = int(amounts.sum()) * PAIR_BYTES - (path.stat().st_size if path.exists() else 0)
    if needed > (free := shutil.disk_usage(path.parent).free):
        raise RareflowError(
            f"The images of {amounts.sum():,} sessions need {needed / 1e9:,.1f} GB, and the project's "
            f"disk has {free / 1e9:,.1f} GB free: ask for fewer."
        )
