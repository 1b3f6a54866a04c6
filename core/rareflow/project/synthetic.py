"""Synthetic sets, and the models that made them."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from rareflow.errors import RareflowError
from rareflow.features.images import KINDS, SIDE
from rareflow.features.paintings import PAIR_BYTES, Paintings
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import Column, columns_from_json
from rareflow.features.sequences import View, pack_steps, unpack_steps
from rareflow.files import pack_arrays, replacing
from rareflow.generators.base import Purpose
from rareflow.learning.method import PRESET, Value, Weights
from rareflow.project.inventory import Inventory
from rareflow.project.split import Split
from rareflow.project.store import Project, now


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: dict[str, Value]
    seed: int
    view: View
    purpose: Purpose
    variety: float
    per_class: int | None = None  # as asked for
    classes: list[str] | None = None
    again: dict[str, Any] | None = (
        None  # what `sample` was asked, if an earlier set's generator drew this one
    )

    @property
    def sampling_seed(self) -> int:
        return int(self.again["seed"]) if self.again else self.seed


@dataclass(frozen=True)
class Making:
    seconds: float | None = None  # unknown if the work was spread over several runs
    hardware: str | None = None
    valid: float | None = None  # of a set of images: the share of decoded lengths that needed no repair
    repairs: dict[str, int] | None = None  # of a set of rows: how many values were mended, by their fault


class StoredSamples(NamedTuple):
    steps: Ragged
    labels: Array
    nearest: Array  # the id of each one's nearest training session
    distances: Array


@dataclass(frozen=True)
class SyntheticSet:
    id: int
    created: str
    recipe: Recipe
    counts: dict[str, int]  # for every class, in the order that its labels number them
    stale: bool  # the labelled sessions have changed since
    making: Making
    columns: tuple[Column, ...] = ()  # of a set of rows

    @property
    def has_images(self) -> bool:
        return self.making.valid is not None

    @property
    def noun(self) -> str:
        return "rows" if self.columns else "sessions"

    @property
    def description(self) -> str:
        recipe, counts = (
            self.recipe,
            ", ".join(f"{name} {count:,}" for name, count in self.counts.items() if count),
        )
        purpose = (
            f"training, at variety {recipe.variety:g}" if recipe.purpose == "training" else recipe.purpose
        )
        total = sum(self.counts.values())
        if self.has_images:
            return (
                f"{total:,} pairs of images, by {recipe.method} ({recipe.settings[PRESET]}): {counts}. "
                f"Of the decoded {recipe.view}, {self.making.valid:.1%} were valid without repair"
            )
        if self.columns:
            mended = ", ".join(f"{count:,} {fault}" for fault, count in (self.making.repairs or {}).items())
            return (
                f"{total:,} rows for {purpose}, by {recipe.method} ({recipe.settings[PRESET]}): {counts}. "
                f"Values repaired, of {total * len(self.columns):,}: {mended or 'none'}"
            )
        return f"{total:,} sessions of {recipe.view} for {purpose}, by {recipe.method}: {counts}"


class SetWriter(NamedTuple):
    project: Project
    id: int

    def add_batch(self, batch: StoredSamples, **more: Array) -> None:
        """A batch is of one class."""
        columns = dict(zip(StoredSamples._fields[1:], batch[1:], strict=True))
        packed = pack_arrays(pack_steps(batch.steps) | columns | more)
        self.project.db.execute("insert into synthetic_batches values (null, ?, ?)", [self.id, packed])

    def finish(self, weights: Weights, making: Making, images: Path | None = None) -> None:
        sql = "update synthetic_sets set making = ? where id = ?"
        self.project.db.execute(sql, [json.dumps(asdict(making)), self.id])
        # If the commit never comes, the next set takes this id and replaces the files.
        path = _path(self.project, self.id, "safetensors")
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(pack_arrays(weights))
        if images:
            with images.open("r+b") as file:
                os.fsync(file.fileno())
            images.replace(_path(self.project, self.id, "images"))


@contextmanager
def new_set(
    project: Project,
    table: Inventory,
    recipe: Recipe,
    split: Split,
    counts: Array,
    columns: tuple[Column, ...] = (),
) -> Iterator[SetWriter]:
    """The set exists once the block ends well."""
    by_class = dict(zip(table.classes, counts.tolist(), strict=True))
    row = [
        now(),
        json.dumps(asdict(recipe)),
        table.labels_hash,
        json.dumps(by_class),
        pack_arrays(vars(split)),
        json.dumps(list(map(asdict, columns))),
    ]
    with project.transaction():
        set_id = project.db.execute(
            "insert into synthetic_sets values (null, ?, ?, ?, ?, ?, null, ?)", row
        ).lastrowid
        assert set_id is not None
        yield SetWriter(project, set_id)


def list_sets(project: Project, table: Inventory) -> list[SyntheticSet]:
    rows = project.db.execute(
        "select id, created, recipe, counts, labels_hash, making, columns from synthetic_sets order by id"
    )
    return [
        SyntheticSet(
            id,
            created,
            Recipe(**json.loads(recipe)),
            json.loads(counts),
            labels != table.labels_hash,
            Making(**json.loads(making or "{}")),
            columns_from_json(json.loads(columns or "[]")),
        )
        for id, created, recipe, counts, labels, making, columns in rows.fetchall()
    ]


def sets_on_split(project: Project, table: Inventory, split: Split) -> list[SyntheticSet]:
    """The sets that are not stale and were made from this split."""
    current = (each for each in list_sets(project, table) if not each.stale)
    return [each for each in current if np.array_equal(read_split(project, each.id).parts, split.parts)]


def newest_set(project: Project, table: Inventory) -> SyntheticSet:
    sets = list_sets(project, table)
    if not sets:
        raise RareflowError("The project has no synthetic sessions yet: generate some first.")
    return sets[-1]


def _read_batches(project: Project, set_id: int) -> Iterator[dict[str, Array]]:
    rows = project.db.execute("select arrays from synthetic_batches where set_id = ? order by id", [set_id])
    return (safetensors.load(packed) for (packed,) in rows)


def read_samples(project: Project, set_id: int) -> Iterator[StoredSamples]:
    for arrays in _read_batches(project, set_id):
        yield StoredSamples(unpack_steps(arrays), arrays["labels"], arrays["nearest"], arrays["distances"])


def first_samples(project: Project, set_id: int, per_class: int) -> StoredSamples:
    """The first sessions of each class."""
    parts, seen = [], Counter[int]()
    for steps, *columns in read_samples(project, set_id):
        label = int(columns[0][0])  # a batch is of one class
        kept = np.arange(min(len(steps), per_class - seen[label]))
        seen[label] += len(kept)
        parts.append((steps.take(kept), *(column[kept] for column in columns)))
    steps_of_parts, *others = zip(*parts, strict=True)
    return StoredSamples(Ragged.join(steps_of_parts), *map(np.concatenate, others))


def read_split(project: Project, set_id: int) -> Split:
    return Split(**safetensors.load(project.db.table("synthetic_sets").get(set_id)["split"]))


def read_weights(project: Project, set_id: int) -> Weights:
    path = _path(project, set_id, "safetensors")
    try:
        return safetensors.load(path.read_bytes())
    except (FileNotFoundError, SafetensorError) as error:
        raise RareflowError(f"The model {path} is missing or damaged: generate again.") from error


def read_images(project: Project, made: SyntheticSet) -> Array:
    """A GASF and a payload image for each session, mapped from their file."""
    path, count = _path(project, made.id, "images"), sum(made.counts.values())
    if not path.is_file() or path.stat().st_size != count * PAIR_BYTES:
        raise RareflowError(f"The images {path} are missing or damaged: generate again.")
    return np.memmap(path, np.float32, "r", shape=(count, len(KINDS), SIDE, SIDE))


def read_paintings(project: Project, made: SyntheticSet) -> Paintings:
    batches = list(_read_batches(project, made.id))
    labels, conditions = (
        np.concatenate([each[name] for each in batches]) for name in ("labels", "conditions")
    )
    steps = Ragged.join([unpack_steps(each) for each in batches])
    return Paintings(steps, labels, conditions, read_images(project, made), np.arange(len(labels)))


def has_weights(project: Project, set_id: int) -> bool:
    return _path(project, set_id, "safetensors").is_file()


def _path(project: Project, set_id: int, suffix: str) -> Path:
    return project.folder / "models" / f"set-{set_id}.{suffix}"
