"""Loading a project's sessions, of whichever kind they are."""

from typing import TYPE_CHECKING

from rareflow.errors import RareflowError
from rareflow.project.session_table import SessionTable, load_sessions
from rareflow.project.sheets import holds_tables, load_flows
from rareflow.project.store import Project

if TYPE_CHECKING:
    from rareflow.project.flow_table import FlowTable

type AnyTable = SessionTable | FlowTable


def load_table(project: Project) -> AnyTable:
    with project.snapshot():
        return load_flows(project) if holds_tables(project) else load_sessions(project)


def of_captures(table: AnyTable, purpose: str) -> SessionTable:
    if not isinstance(table, SessionTable):
        raise RareflowError(f"{purpose} needs captures, and this project holds flow tables.")
    return table
