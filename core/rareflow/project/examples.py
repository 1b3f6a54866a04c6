"""From a project's labelled sessions to the arrays that models take."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.flow_statistics import FLOW_COLUMNS, flow_statistics
from rareflow.features.payloads import no_payloads, payload_rows
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import as_steps
from rareflow.features.sequences import (
    MAX_STEPS,
    STEP,
    Examples,
    View,
    packet_steps,
    record_steps,
    without_redundant,
)
from rareflow.features.statistics import STATISTICS, five_statistics
from rareflow.project.captures import read_column
from rareflow.project.session_table import SessionTable
from rareflow.project.split import Split
from rareflow.project.store import Project
from rareflow.project.table import AnyTable

STEPS_OF: dict[View, Callable[[Ragged], Ragged]] = {  # from a session's records, or else its packets
    "records": record_steps,
    "packets": packet_steps,
    "table": lambda packets: as_steps(flow_statistics(packets)),
}


def class_counts(table: AnyTable, view: View = "packets") -> Array:
    return np.bincount(table.labels[in_view(table, view)], minlength=len(table.classes))


def default_view(table: AnyTable) -> View:
    if not isinstance(table, SessionTable):
        return "table"
    return "records" if class_counts(table, "records").all() else "packets"


def usable_sessions(table: AnyTable, view: View) -> Array:
    """The labelled sessions that have this view. Refuses a project that has nothing to tell apart."""
    captured = isinstance(table, SessionTable)
    if not isinstance(table, SessionTable):
        if view != "table":
            raise RareflowError(f"The {view} view needs captures, and this project holds flow tables.")
        table.check_features()
    if not table.classes:
        raise RareflowError(
            "No session has a label. Import a folder with a sub-folder for each class, or label the sessions."
            if captured
            else "No row has a label. Pick the label column, or label the rows."
        )
    if len(table.classes) == 1:
        raise RareflowError(
            f"The project has only one class, '{table.classes[0]}', and a detector needs two or more to tell "
            "apart. Import or label another."
        )
    if missing := [table.classes[label] for label in np.flatnonzero(class_counts(table) == 0)]:
        if not table.synthetic[table.labels == table.classes.index(missing[0])].all():
            raise RareflowError(
                f"Every row of {missing[0]} has a missing or infinite value: leave out the column that "
                "holds those, or ignore the class."
            )
        raise RareflowError(
            f"{', '.join(missing)} has only synthetic sessions, and no model takes those for real: "
            "import real ones, or ignore the class."
        )
    if missing := [table.classes[label] for label in np.flatnonzero(class_counts(table, view) == 0)]:
        raise RareflowError(f"There is no TLS session of {', '.join(missing)}: use the packets view.")
    return np.flatnonzero(in_view(table, view))


def named_classes(classes: Sequence[str], names: Collection[str]) -> Array:
    """A mask of the classes that are named."""
    if unknown := sorted(set(names) - set(classes)):
        raise RareflowError(
            f"There is no class '{unknown[0]}'. The classes are: {', '.join(classes) or 'none'}."
        )
    return np.array([name in names for name in classes])


def in_view(table: AnyTable, view: View) -> Array:
    if view != "records":
        return table.usable
    return np.asarray(table.usable & (isinstance(table, SessionTable) and table.rows["records"] > 0))


def load_examples(
    project: Project,
    table: AnyTable,
    view: View,
    split: Split,
    part: int | None = None,
    payloads: bool = False,
) -> Examples:
    """One part of a split, or all of it."""
    chosen = (split.parts == part) | (part is None)
    ids = split.sessions[chosen]
    labels, groups = table.labels[ids].astype(np.int64), split.groups[chosen]
    if not isinstance(table, SessionTable):
        rows, none = as_steps(table.matrix(ids)), np.empty((len(ids), 0))
        return Examples(
            view, table.classes, rows, labels, none, groups, None, table.columns, "distinct rows", ids=ids
        )
    columns = FLOW_COLUMNS if view == "table" else ()
    nothing = np.empty((0, len(columns))) if columns else np.empty(0, STEP)
    steps, statistics = [Ragged(nothing, np.empty(0, np.int64))], [np.empty((0, len(STATISTICS)))]
    lines, heads = [no_payloads(0)], read_column(project, table.rows, ids, "heads")
    windows = [Ragged(np.empty(0, np.uint16), np.empty(0, np.int64))]
    for packets in read_column(project, table.rows, ids, "packets"):
        if payloads:
            lines.append(payload_rows(packets, next(heads).values))
            kept = without_redundant(packets).head(MAX_STEPS)
            windows.append(Ragged(kept.values["window"], kept.counts))
        statistics.append(five_statistics(packets))
        if view != "records":
            steps.append(STEPS_OF[view](packets))
    if view == "records":
        steps += map(record_steps, read_column(project, table.rows, ids, "records", MAX_STEPS))
    arrays = (labels, np.vstack(statistics), groups, Ragged.join(lines) if payloads else None)
    examples = Examples(view, table.classes, Ragged.join(steps), *arrays, columns, ids=ids)
    return replace(examples, windows=Ragged.join(windows)) if payloads and view == "packets" else examples
