"""Synthetic sets, the models that made them, and their evaluations."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import STEP, View
from rareflow.files import replacing
from rareflow.generators.base import Samples, Weights
from rareflow.project.split import Split
from rareflow.project.store import Project
from rareflow.project.table import SessionTable


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: dict[str, float]
    seed: int
    view: View


@dataclass(frozen=True)
class SyntheticSet:
    id: int
    created: str
    recipe: Recipe
    counts: dict[str, int]  # for every class, in the order that its labels number them
    stale: bool  # the labelled sessions have changed since


def add_set(
    project: Project,
    table: SessionTable,
    recipe: Recipe,
    split: Split,
    weights: Weights,
    counts: Array,
    batches: Iterable[Samples],
) -> int:
    by_class = dict(zip(table.classes, counts.tolist(), strict=True))
    with project.transaction():
        row = [
            _now(),
            json.dumps(asdict(recipe)),
            table.labels_hash,
            json.dumps(by_class),
            _pack(vars(split)),
        ]
        set_id = project.db.execute("insert into synthetic_sets values (null, ?, ?, ?, ?, ?)", row).lastrowid
        assert set_id is not None
        for steps, labels in batches:
            arrays = {name: steps.values[name] for name in STEP.names or ()}
            packed = _pack({**arrays, "counts": steps.counts, "labels": labels})
            project.db.execute("insert into synthetic_batches values (null, ?, ?)", [set_id, packed])
        # If the commit never comes, the next set takes this id and replaces the file.
        path = _weights_path(project, set_id)
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(_pack(weights))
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


def read_samples(project: Project, set_id: int) -> Iterator[Samples]:
    for (packed,) in project.db.execute(
        "select arrays from synthetic_batches where set_id = ? order by id", [set_id]
    ):
        arrays = safetensors.load(packed)
        steps = np.empty(arrays["counts"].sum(), STEP)
        for name in STEP.names or ():
            steps[name] = arrays[name]
        yield Samples(Ragged(steps, arrays["counts"]), arrays["labels"])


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


def _pack(arrays: dict[str, Array]) -> bytes:
    return safetensors.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
