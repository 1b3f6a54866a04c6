"""The columns and cells of the browser's list, for captures and for flow tables."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rareflow.project.filters import COLUMN
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable
from rareflow.tables.names import THE_LABEL
from rareflow.workflows.labelling import IGNORE

if TYPE_CHECKING:
    from rareflow.project.flow_table import Flow, FlowTable

_SESSION_COLUMNS = {
    "id": "No.",
    "label": "Label",
    "sni": "Server name",
    "records": "Records",
    "packets": "Packets",
    "client_ip": "Client",
    "server_ip": "Server",
    "excluded": "Why no records",
    "file": "Capture",
}


class Listing(NamedTuple):
    titles: dict[str, str]  # by the field that sorts each column
    cells: Callable[[int], Sequence[object]]  # of a session's id
    noun: str
    example: str  # of a filter


def listing(table: AnyTable) -> Listing:
    return _of_sessions(table) if isinstance(table, SessionTable) else _of_flows(table)


def flow(table: FlowTable, index: int) -> Flow:
    return next(table.flows(np.array([index])))


def _of_sessions(table: SessionTable) -> Listing:
    def cells(index: int) -> tuple[object, ...]:
        each, records = table.session(index), int(table.rows["records"][index])
        label = IGNORE if each.ignored else each.label
        ends = (each.client, each.server, each.excluded, PurePath(each.capture).name)
        return each.id, label, each.server_name, records or None, each.packets, *ends

    return Listing(_SESSION_COLUMNS, cells, "sessions", 'tls and records > 20 and sni contains "cdn"')


def _of_flows(table: FlowTable) -> Listing:
    uses = [use for use in table.uses if use.left_out != THE_LABEL]

    def cells(index: int) -> tuple[object, ...]:
        each = flow(table, index)
        values = (each.values.get(use.name) for use in uses)
        label = IGNORE if each.ignored else each.label
        return each.id, label, *values, each.excluded, PurePath(each.capture).name

    titles = {COLUMN + use.key: use.name + " (left out)" * bool(use.left_out) for use in uses}
    titles = {"id": "No.", "label": "Label", **titles, "excluded": "Why dropped", "file": "File"}
    return Listing(titles, cells, "rows", 'label contains dos and flow_duration > 5000 and excluded == ""')
