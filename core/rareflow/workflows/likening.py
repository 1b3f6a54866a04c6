"""Find the sessions that are most like a given one."""

from collections.abc import Iterator

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.outlines import outlines
from rareflow.features.ragged import Array, chunks
from rareflow.features.rows import as_steps
from rareflow.features.sequences import packet_steps, record_steps
from rareflow.project.captures import read_column
from rareflow.project.session_table import SessionTable
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.project.table import AnyTable, load_table
from rareflow.task import Task

_ROWS = 2**16


def similar_sessions(
    project: AnyPath,
    session_id: int,
    count: int = 100,
    *,
    table: AnyTable | None = None,
    task: Task | None = None,
) -> list[int]:
    """Ids, from the session itself to ever less like ones. `table`, from an `overview`, saves loading it.

    Sessions are compared by their first lengths: TLS sessions with one another, and so the others.
    """
    with open_project(project) as opened:
        table, task = table or load_table(opened), task or Task()
        if not 0 <= session_id < len(table):
            raise RareflowError(f"There is no session {session_id}: the project has {len(table):,}.")
        ids = np.arange(len(table))
        if isinstance(table, SessionTable):
            tls = table.rows["records"] > 0
            ids = ids[tls == tls[session_id]]
        (own,), distances, done = _outlines(opened, table, np.array([session_id])), [], 0
        for others in _outlines(opened, table, ids):
            task.report("Comparing sessions", (done := done + len(others)) / len(ids))
            distances.append(np.abs(others - own).sum(axis=1))
    return list(ids[np.lexsort((np.concatenate(distances), ids != session_id))[:count]].tolist())


def _outlines(project: Project, table: AnyTable, ids: Array) -> Iterator[Array]:
    if not isinstance(table, SessionTable):
        table.check_features()
        steps = (
            as_steps(np.nan_to_num(table.matrix(ids[some]), posinf=0, neginf=0))
            for some in chunks(len(ids), _ROWS)
        )
        return map(outlines, steps)
    if table.rows["records"][ids[0]]:
        return map(outlines, map(record_steps, read_column(project, table.rows, ids, "records")))
    return map(outlines, map(packet_steps, read_column(project, table.rows, ids, "packets")))
