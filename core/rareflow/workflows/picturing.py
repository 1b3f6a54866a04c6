"""Real and generated sessions, as they are shown side by side."""

from typing import NamedTuple

import numpy as np

from rareflow.features.flow_statistics import FLOW_COLUMNS
from rareflow.features.images import filled_payload, gasf, payload_image
from rareflow.features.payloads import forged_payloads
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import View, packet_steps
from rareflow.project import synthetic
from rareflow.project.examples import default_view, in_view
from rareflow.project.session_table import SessionTable
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import AnyTable
from rareflow.task import Task
from rareflow.workflows.browsing import Overview, session_detail, synthetic_sessions


class Picture(NamedTuple):
    lengths: Array
    gasf: Array
    payload: Array | None


class Gallery(NamedTuple):
    real: dict[int, Picture]  # by session id
    generated: list[Picture]


def real_picture(project: AnyPath, table: AnyTable, session_id: int, view: View) -> Picture:
    detail = session_detail(project, session_id, table)
    lengths = (detail.steps if view == "records" else packet_steps(Ragged.of([detail.packets]))[0])["length"]
    return Picture(lengths, gasf(lengths), payload_image(detail.packets, detail.heads))


def real_row(project: AnyPath, table: AnyTable, session_id: int) -> dict[str, object]:
    if isinstance(table, SessionTable):
        row = session_detail(project, session_id, table).row
        return {column.name: column.shown(row[column.name]) for column in FLOW_COLUMNS}
    return dict(next(table.flows(np.array([session_id]))).values)


def synthetic_picture(
    project: AnyPath, made: synthetic.SyntheticSet, label: int, rank: int, steps: Array, payload: bool
) -> Picture:
    """Of a class's session: as generated, or else built from its steps. Building a payload image is slow."""
    if made.has_images:
        with open_project(project) as opened:
            images = synthetic.read_images(opened, made)[sum(list(made.counts.values())[:label]) + rank]
            return Picture(steps["length"], *np.array(images))
    built = filled_payload(forged_payloads(Ragged.of([steps])).values) if payload else None
    return Picture(steps["length"], gasf(steps["length"]), built)


def gallery(project: AnyPath, loaded: Overview, name: str, count: int, payload: bool, task: Task) -> Gallery:
    """Some real sessions of a class, from all over the project, and its first generated ones."""
    table, made = loaded.table, loaded.synthetic_set
    made = made if made and not made.columns and made.counts.get(name) else None
    view, found = made.recipe.view if made else default_view(table), Gallery({}, [])
    ids = np.flatnonzero(in_view(table, view) & (table.labels == table.classes.index(name)))
    for session in ids[:: max(len(ids) // count, 1)][:count].tolist():
        task.check()
        found.real[session] = real_picture(project, table, session, view)
    if made:
        samples, label = synthetic_sessions(project, made.id, count), list(made.counts).index(name)
        for rank, steps in enumerate(samples.steps.take(np.flatnonzero(samples.labels == label))):
            task.check()
            found.generated.append(synthetic_picture(project, made, label, rank, steps, payload))
    return found
