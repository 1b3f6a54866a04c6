"""Which classes talk to which servers. A server that several classes share is likely background traffic."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from rareflow.capture.model import address_text
from rareflow.features.ragged import Array
from rareflow.project.session_table import SessionTable


@dataclass(frozen=True)
class SharedServer:
    name: str
    sessions: Array  # the ids of its labelled sessions
    classes: dict[str, int]


def number_rows(*columns: Array) -> Array:
    """A number for each row of the columns, the same for equal rows."""
    order = np.lexsort(columns)
    changes = np.zeros(len(order), np.int64)
    for column in columns:
        changes[1:] |= column[order[1:]] != column[order[:-1]]
    numbers = np.empty_like(changes)
    numbers[order] = np.cumsum(changes)
    return numbers


def _servers(table: SessionTable) -> Array:
    """A server is known by its name, or without one by its address and port."""
    names = table.server_names.codes
    address = (table.rows[field] * (names == 0) for field in ("server_high", "server_low", "server_port"))
    return number_rows(names, *address)


def units(table: SessionTable, unit: str) -> Array:
    """For each session, a number for its server, its client, or the folder of its capture."""
    if unit == "folder":
        folders = [str(PurePath(each.path).parent) for each in table.captures]
        return np.asarray(np.unique(folders, return_inverse=True)[1][table.capture_of])
    return (
        _servers(table)
        if unit == "server"
        else number_rows(table.rows["client_high"], table.rows["client_low"])
    )


def classes_per_server(table: SessionTable) -> Array:
    """For each session, how many classes have a session with its server."""
    servers, labelled = _servers(table), table.labels >= 0
    width = max(len(table.classes), 1)
    pairs = np.unique(servers[labelled] * width + table.labels[labelled])
    return np.asarray(np.bincount(pairs // width, minlength=len(table))[servers])


def shared_servers(table: SessionTable) -> list[SharedServer]:
    """The servers of more than one class: those of the most classes first, then the busiest."""
    ids = np.flatnonzero((classes_per_server(table) > 1) & (table.labels >= 0))
    servers = _servers(table)[ids]
    order = np.argsort(servers, kind="stable")
    found = []
    for members in np.split(ids[order], np.flatnonzero(np.diff(servers[order])) + 1) if len(ids) else []:
        row = table.rows[members[0]]
        name = table.server_names.values[table.server_names.codes[members[0]]]
        name = name or f"{address_text(row['server_high'], row['server_low'])} port {row['server_port']}"
        codes, counts = np.unique(table.labels[members], return_counts=True)
        classes = {table.classes[code]: int(count) for code, count in zip(codes, counts, strict=True)}
        found.append(SharedServer(name, members, classes))
    return sorted(found, key=lambda server: (-len(server.classes), -len(server.sessions), server.name))
