"""From a project's labelled sessions to the arrays that models take."""

from collections.abc import Collection, Sequence

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.payloads import no_payloads, payload_rows
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS, STEP, Examples, View, packet_steps, record_steps
from rareflow.features.statistics import STATISTICS, five_statistics
from rareflow.project.captures import read_column
from rareflow.project.split import Split
from rareflow.project.store import Project
from rareflow.project.table import SessionTable


def class_counts(table: SessionTable, view: View = "packets") -> Array:
    return np.bincount(table.labels[_in_view(table, view)], minlength=len(table.classes))


def default_view(table: SessionTable) -> View:
    return "records" if class_counts(table, "records").all() else "packets"


def usable_sessions(table: SessionTable, view: View) -> Array:
    """The labelled sessions that have this view. Refuses a project that has nothing to tell apart."""
    if not table.classes:
        raise RareflowError(
            "No session has a label. Import a folder with a sub-folder for each class, or label the sessions."
        )
    if len(table.classes) == 1:
        raise RareflowError(
            f"The project has only one class, '{table.classes[0]}', and a detector needs two or more to tell "
            "apart. Import or label another."
        )
    if missing := [table.classes[label] for label in np.flatnonzero(class_counts(table) == 0)]:
        raise RareflowError(
            f"{', '.join(missing)} has only synthetic sessions, and no model takes those for real: "
            "import real ones, or ignore the class."
        )
    if missing := [table.classes[label] for label in np.flatnonzero(class_counts(table, view) == 0)]:
        raise RareflowError(f"There is no TLS session of {', '.join(missing)}: use the packets view.")
    return np.flatnonzero(_in_view(table, view))


def named_classes(classes: Sequence[str], names: Collection[str]) -> Array:
    """A mask of the classes that are named."""
    if unknown := sorted(set(names) - set(classes)):
        raise RareflowError(
            f"There is no class '{unknown[0]}'. The classes are: {', '.join(classes) or 'none'}."
        )
    return np.array([name in names for name in classes])


def _in_view(table: SessionTable, view: View) -> Array:
    return np.asarray(table.usable & ((table.rows["records"] > 0) | (view == "packets")))


def load_examples(
    project: Project,
    table: SessionTable,
    view: View,
    split: Split,
    part: int | None = None,
    payloads: bool = False,
) -> Examples:
    """One part of a split, or all of it."""
    chosen = (split.parts == part) | (part is None)
    ids = split.sessions[chosen]
    steps, statistics = [Ragged(np.empty(0, STEP), np.empty(0, np.int64))], [np.empty((0, len(STATISTICS)))]
    rows, heads = [no_payloads(0)], read_column(project, table.rows, ids, "heads")
    for packets in read_column(project, table.rows, ids, "packets"):
        if payloads:
            rows.append(payload_rows(packets, next(heads).values))
        statistics.append(five_statistics(packets))
        if view == "packets":
            steps.append(packet_steps(packets))
    if view == "records":
        steps += map(record_steps, read_column(project, table.rows, ids, "records", MAX_STEPS))
    labels = table.labels[ids].astype(np.int64)
    columns = (labels, np.vstack(statistics), split.groups[chosen], Ragged.join(rows) if payloads else None)
    return Examples(view, table.classes, Ragged.join(steps), *columns)
