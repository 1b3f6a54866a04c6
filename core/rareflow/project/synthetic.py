"""Synthetic sets, the models that made them, and their evaluations."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import View, pack_steps, unpack_steps
from rareflow.files import pack_arrays, replacing
from rareflow.generators.base import Purpose
from rareflow.learning.method import Weights
from rareflow.project.split import Split
from rareflow.project.store import Project
from rareflow.project.table import SessionTable


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: dict[str, float]
    seed: int
    view: View
    purpose: Purpose
    variety: float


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
        return f"{total:,} sessions of {recipe.view} for {purpose}, by {recipe.method}: {counts}"


def add_set(
    project: Project,
    table: SessionTable,
    recipe: Recipe,
    split: Split,
    weights: Weights,
    counts: Array,
    batches: Iterable[StoredSamples],
) -> int:
    by_class = dict(zip(table.classes, counts.tolist(), strict=True))
    with project.transaction():
        row = [
            _now(),
            json.dumps(asdict(recipe)),
            table.labels_hash,
            json.dumps(by_class),
            pack_arrays(vars(split)),
        ]
        set_id = project.db.execute("insert into synthetic_sets values (null, ?, ?, ?, ?, ?)", row).lastrowid
        assert set_id is not None
        for steps, *columns in batches:
            packed = pack_arrays(
                pack_steps(steps) | dict(zip(StoredSamples._fields[1:], columns, strict=True))
            )
            project.db.execute("insert into synthetic_batches values (null, ?, ?)", [set_id, packed])
        # If the commit never comes, the next set takes this id and replaces the file.
        path = _weights_path(project, set_id)
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(pack_arrays(weights))
    return set_id


def list_sets(project: Project, table: SessionTable) -> list[SyntheticSet]:
    rows = project.db.execute(
        "select id, created, recipe, counts, labels_hash from synthetic_sets order by id"
    )
    return [
        SyntheticSet(
            id, created, Recipe(**json.loads(recipe)), json.loads(counts), labels != table.labels_hash
        )
        for id, created, recipe, counts, labels in rows.fetchall()
    ]


def newest_set(project: Project, table: SessionTable) -> SyntheticSet:
    sets = list_sets(project, table)
    if not sets:
        raise RareflowError("The project has no synthetic sessions yet: generate some first.")
    return sets[-1]


def read_samples(project: Project, set_id: int) -> Iterator[StoredSamples]:
    for (packed,) in project.db.execute(
        "select arrays from synthetic_batches where set_id = ? order by id", [set_id]
    ):
        arrays = safetensors.load(packed)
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
    path = _weights_path(project, set_id)
    try:
        return safetensors.load(path.read_bytes())
    except (FileNotFoundError, SafetensorError) as error:
        raise RareflowError(f"The model {path} is missing or damaged: generate again.") from error


def add_evaluation(project: Project, set_id: int, result: dict[str, Any]) -> None:
    with project.transaction():
        project.db.execute(
            "insert into evaluations values (null, ?, ?, ?)", [set_id, _now(), json.dumps(result)]
        )


def newest_evaluation(project: Project, set_id: int) -> dict[str, Any] | None:
    row = project.db.execute(
        "select result from evaluations where set_id = ? order by id desc limit 1", [set_id]
    ).fetchone()
    return json.loads(row[0]) if row else None


def _weights_path(project: Project, set_id: int) -> Path:
    return project.folder / "models" / f"set-{set_id}.safetensors"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
