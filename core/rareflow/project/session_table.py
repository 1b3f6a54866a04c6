"""Every session of a project's captures, as columns in memory. A session's id is its row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from rareflow.capture.forging import COMMENT, commented_label, have_forged_addresses
from rareflow.capture.model import EXCLUSIONS, SESSION, TCP, address_text
from rareflow.features.ragged import Array
from rareflow.project.captures import list_captures
from rareflow.project.inventory import Categories, Inventory
from rareflow.project.labels import IGNORED, current_labels
from rareflow.project.store import Project

_CHUNK = 4096


@dataclass(frozen=True)
class Session:
    id: int
    capture: str
    client_ip: str
    client_port: int
    server_ip: str
    server_port: int
    protocol: str
    vlan: int | None
    server_name: str | None
    start: float  # seconds since 1970
    duration: float
    packets: int
    bytes: int
    label: str | None
    ignored: bool
    synthetic: bool
    excluded: str | None

    @property
    def client(self) -> str:
        return endpoint(self.client_ip, self.client_port)

    @property
    def server(self) -> str:
        return endpoint(self.server_ip, self.server_port)


def endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


@dataclass(frozen=True)
class SessionTable(Inventory):
    rows: Array
    text: bytes

    @cached_property
    def server_names(self) -> Categories:
        return self._categories(self._text_starts, self.rows["name_bytes"])

    @cached_property
    def comments(self) -> Categories:
        return self._categories(self._text_starts + self.rows["name_bytes"], self.rows["comment_bytes"])

    @cached_property
    def synthetic(self) -> Array:
        marked = have_forged_addresses(self.rows)
        if COMMENT.encode() in self.text:
            values, codes = self.comments
            marked |= np.array([value.startswith(COMMENT) for value in values])[codes]
        return marked

    def session(self, index: int) -> Session:
        return next(self.sessions(np.array([index])))

    def sessions(self, ids: Array) -> Iterator[Session]:
        address = lru_cache(maxsize=4096)(address_text)
        for chunk in np.split(ids, range(_CHUNK, len(ids), _CHUNK)):
            columns = (
                chunk,
                self.rows[chunk],
                self.labels[chunk],
                self.capture_of[chunk],
                self._text_starts[chunk],
            )
            for index, values, code, capture, text in zip(*(each.tolist() for each in columns), strict=True):
                row = dict(zip(SESSION.names or (), values, strict=True))
                yield Session(
                    id=index,
                    capture=self.captures[capture].path,
                    client_ip=address(row["client_high"], row["client_low"]),
                    client_port=row["client_port"],
                    server_ip=address(row["server_high"], row["server_low"]),
                    server_port=row["server_port"],
                    protocol="tcp" if row["protocol"] == TCP else "udp",
                    vlan=row["vlan"] or None,
                    server_name=self.text[text : text + row["name_bytes"]].decode(errors="replace") or None,
                    start=row["start"] / 1e9,
                    duration=(row["end"] - row["start"]) / 1e9,
                    packets=row["packets"],
                    bytes=row["bytes"],
                    label=self.classes[code] if code >= 0 else None,
                    ignored=code == IGNORED,
                    synthetic=bool(self.synthetic[index]),
                    excluded=EXCLUSIONS.get(row["excluded"]),
                )

    @cached_property
    def _text_starts(self) -> Array:
        sizes = self.rows["name_bytes"].astype(np.int64) + self.rows["comment_bytes"]
        return np.asarray(np.cumsum(sizes) - sizes)

    def _categories(self, starts: Array, sizes: Array) -> Categories:
        numbers, codes, present = {b"": 0}, np.zeros(len(self), np.int32), np.flatnonzero(sizes)
        codes[present] = [
            numbers.setdefault(self.text[start : start + size], len(numbers))
            for start, size in zip(starts[present].tolist(), sizes[present].tolist(), strict=True)
        ]
        return Categories([value.decode(errors="replace") for value in numbers], codes)


def load_sessions(project: Project) -> SessionTable:
    with project.snapshot():
        captures = list_captures(project)
        batches = project.db.execute(
            "select capture_id, session_count, sessions, text from batches order by id"
        ).fetchall()
        capture_ids, counts, rows, text = zip(*batches, strict=True) if batches else ((),) * 4
        places = np.searchsorted([capture.id for capture in captures], capture_ids)
        capture_of = np.repeat(places, np.array(counts, np.int64)).astype(np.int32)
        joined = np.frombuffer(b"".join(rows), SESSION), b"".join(text)
        table = SessionTable(captures, capture_of, (), capture_of[:0], *joined)
        classes, labels = current_labels(project, *_imported_labels(table))
    return replace(table, classes=classes, labels=labels)


def _imported_labels(table: SessionTable) -> tuple[list[str | None], Array]:
    """Labels, and each session's index into them. An exported session brings its own, in its comment."""
    labels = [capture.label for capture in table.captures]
    if COMMENT.encode() not in table.text:
        return labels, table.capture_of
    own, codes = list(map(commented_label, table.comments.values)), table.comments.codes
    return labels + own, np.where(np.array(own, bool)[codes], len(labels) + codes, table.capture_of)
