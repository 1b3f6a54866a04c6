"""Labels from a CSV file whose rows name captures, or connections and perhaps their times."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path, PurePosixPath

import numpy as np

from rareflow.capture.model import TCP, UDP
from rareflow.errors import RareflowError
from rareflow.project.labels import clean_label
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable, of_captures
from rareflow.project.times import day_comes_first, parse_time
from rareflow.tables.names import folded

_SPELLINGS = {
    "label": "label|class|category",
    "file": "(capture|pcap)?(file(name|path)?|path)|capture|pcap",
    "source_ip": "(src|source|client)(ip)?(addr(ess)?)?|idorigh|saddr",
    "source_port": "(src|source|client|s)port|idorigp",
    "target_ip": "(dst|dest(ination)?|server)(ip)?(addr(ess)?)?|idresph|daddr",
    "target_port": "(dst|dest(ination)?|server|d)port|idrespp",
    "protocol": "proto(col)?",
    "time": "ts|time(stamp)?|date(time)?|s(tart)?time|start",
    "end": "end(time)?|stop(time)?|ltime",
}
_ENDPOINTS = ("source_ip", "source_port", "target_ip", "target_port")
_PROTOCOLS = {"tcp": TCP, "udp": UDP, "6": TCP, "17": UDP}
_HEADER_LINES = 50
_SECOND = 10**9
Endpoint = tuple[int, int, int]


@dataclass(frozen=True)
class SheetMatch:
    labels: dict[int, str]  # by session id
    unmatched_lines: list[int]


def match_sheet(table: AnyTable, path: Path) -> SheetMatch:
    rows = _read_rows(path)
    if not rows:
        raise RareflowError(f"No row of {path.name} has a label.")
    finders = _finders(table, rows)
    labels: dict[int, tuple[str, int]] = {}
    spellings = {folded(name): name for name in table.classes}
    unmatched = []
    for line, row in rows.items():
        try:
            label = clean_label(row["label"])
            label = label if label in table.classes else spellings.setdefault(folded(label), label)
            found = [ids for finder in finders if (ids := finder(row)) is not None]
            if not found:
                raise RareflowError("The row names neither a file nor a connection.")
        except RareflowError as error:
            raise RareflowError(f"{path.name}, line {line}: {error}") from error
        sessions = set.intersection(*sorted(found, key=len))
        if not sessions:
            unmatched.append(line)
        for session in sessions:
            earlier, earlier_line = labels.setdefault(session, (label, line))
            if earlier != label:
                raise RareflowError(
                    f"{path.name}: lines {earlier_line} and {line} give one session two labels, "
                    f"'{earlier}' and '{label}'."
                )
    if not labels:
        hint = " Times without an offset are read as UTC." if any("time" in r for r in rows.values()) else ""
        raise RareflowError(f"No row of {path.name} matches a session of this project.{hint}")
    return SheetMatch({session: label for session, (label, _) in labels.items()}, unmatched)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise RareflowError(f"{path.name} is not UTF-8 text: save it as UTF-8.") from error
    except OSError as error:
        raise RareflowError(f"Cannot read {path}: {error.strerror}.") from error


def _read_rows(path: Path) -> dict[int, dict[str, str]]:
    """The rows that have a label, by line number. The header is the first line with the needed columns."""
    lines = io.StringIO(read_text(path)).readlines()
    try:
        for start, line in enumerate(lines[:_HEADER_LINES]):
            for separator in ",;\t|":
                header = _fields(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
                if "label" in header and ("file" in header or set(_ENDPOINTS) <= set(header)):
                    return _body(path, lines, start, separator, header)
    except csv.Error as error:
        raise RareflowError(f"{path.name} is not valid CSV: {error}.") from error
    raise RareflowError(
        f"{path.name} needs a header with a 'label' column and either 'file', or "
        "'src_ip', 'src_port', 'dst_ip' and 'dst_port'."
    )


def _fields(cells: list[str]) -> list[str | None]:
    names = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in cells]
    fields = [next((f for f, pattern in _SPELLINGS.items() if re.fullmatch(pattern, n)), None) for n in names]
    if "label" in names:  # beside it, a column such as "category" is only a remark
        fields = [None if f == "label" != name else f for f, name in zip(fields, names, strict=True)]
    return fields


def _body(
    path: Path, lines: list[str], start: int, separator: str, header: list[str | None]
) -> dict[int, dict[str, str]]:
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    for cells in reader:
        line = start + 1 + reader.line_num
        if any(cell.strip() for cell in cells[len(header) :]):
            raise RareflowError(f"{path.name}, line {line}: there are more cells than the header has.")
        row: dict[str, str] = {}
        for field, cell in zip(header, map(str.strip, cells), strict=False):
            if field == "time" and field in row and cell != row[field]:  # a date column and a time column
                row[field] += f" {cell}"
            elif field and cell and row.setdefault(field, cell) != cell:
                raise RareflowError(f"{path.name}, line {line}: two columns give the {field}, and differ.")
        if "label" in row and _fields(cells)[: len(header)] != header:
            rows[line] = row
    return rows


def _finders(
    table: AnyTable, rows: dict[int, dict[str, str]]
) -> list[Callable[[dict[str, str]], set[int] | None]]:
    fields = {field for row in rows.values() for field in row}
    finders: list[Callable[[dict[str, str]], set[int] | None]] = []
    if "file" in fields:
        finders.append(_Files(table).find)
    if fields & {*_ENDPOINTS, "time", "protocol"}:
        times = (row[field] for row in rows.values() for field in ("time", "end") if field in row)
        finders.append(
            _Connections(of_captures(table, "Labelling by connection"), day_comes_first(times)).find
        )
    return finders


class _Files:
    """Finds a capture by the end of its path, with or without its extension."""

    def __init__(self, table: AnyTable) -> None:
        self._bounds = np.searchsorted(table.capture_of, np.arange(len(table.captures) + 1))
        self._endings: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for index, capture in enumerate(table.captures):
            *folders, name = self._parts(capture.path)
            for start in range(len(folders) + 1):
                for ending in (name, re.sub(r"\.(pcap|pcapng|cap)(\.gz)?$", "", name)):
                    self._endings[(*folders[start:], ending)].add(index)

    @staticmethod
    def _parts(path: str) -> tuple[str, ...]:
        return PurePosixPath(path.replace("\\", "/").casefold()).parts

    def find(self, row: dict[str, str]) -> set[int] | None:
        if "file" not in row:
            return None
        captures = self._endings.get(self._parts(row["file"]), set())
        if len(captures) > 1:
            raise RareflowError(f"'{row['file']}' fits {len(captures)} captures: add its folder.")
        return {id for index in captures for id in range(self._bounds[index], self._bounds[index + 1])}


class _Connections:
    """Finds the sessions between two endpoints, in either direction, that were open at a time."""

    def __init__(self, table: SessionTable, day_first: bool | None) -> None:
        self._rows, self._day_first = table.rows, day_first
        self._sessions: dict[frozenset[Endpoint], list[int]] = defaultdict(list)
        ends = (table.rows[[f"{end}_high", f"{end}_low", f"{end}_port"]] for end in ("client", "server"))
        for index, pair in enumerate(zip(*(end.tolist() for end in ends), strict=True)):
            self._sessions[frozenset(pair)].append(index)

    def find(self, row: dict[str, str]) -> set[int] | None:
        given = [field in row for field in _ENDPOINTS]
        if not any(given):
            return None
        protocol = _PROTOCOLS.get(row.get("protocol", "tcp").lower().removesuffix(".0"))
        if protocol is None:
            return set()
        if not all(given):
            raise RareflowError(f"The {_ENDPOINTS[given.index(False)].replace('_', ' ')} is missing.")
        pair = frozenset(_endpoint(row[f"{end}_ip"], row[f"{end}_port"]) for end in ("source", "target"))
        ids = np.array(self._sessions.get(pair, []), np.int64)
        if "protocol" in row:
            ids = ids[self._rows["protocol"][ids] == protocol]
        if "time" in row:
            first, last = (parse_time(row.get(f, row["time"]), self._day_first) for f in ("time", "end"))
            # A time may have been cut to the second, the minute or the day.
            last += next((s for s in (86_400, 60) if last % (s * _SECOND) == 0), 1) * _SECOND
            ids = ids[(self._rows["start"][ids] < last) & (self._rows["end"][ids] > first - _SECOND)]
        return set(ids.tolist())


def _endpoint(address: str, port: str) -> Endpoint:
    try:
        parsed = ip_address(address.strip("[]"))
    except ValueError:
        raise RareflowError(f"'{address}' is not an IP address.") from None
    whole = re.fullmatch(r"(\d+)([.,]0{1,2})?", port)
    if not whole or int(whole[1]) > 0xFFFF:
        raise RareflowError(f"'{port}' is not a port.")
    return *divmod(int(parsed) | (0xFFFF << 32 if parsed.version == 4 else 0), 2**64), int(whole[1])
