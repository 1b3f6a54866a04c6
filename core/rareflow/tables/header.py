"""Where a text table starts, what separates its cells, and what its columns are called."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from rareflow.errors import TableError
from rareflow.tables.names import NSL_KDD

_SEPARATORS = "\t;|,"
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_ZEEK_FIELDS = "#fields\t"
_ZEEK_NUMBERS = ("time", "interval", "count", "int", "double", "port")
_PROTOCOLS = ("tcp", "udp", "icmp")
_FULL = 0.75  # of the columns in use; a title fills fewer


class Header(NamedTuple):
    names: list[str]
    separator: str
    lines_above: int  # of the first row of data
    numeric: tuple[str, ...] = ()  # the columns that look like numbers


def find_header(lines: list[str]) -> Header:
    """`lines` are the first of the file."""
    for number, line in enumerate(lines, 1):
        if line.startswith(_ZEEK_FIELDS):
            names, below = line.removeprefix(_ZEEK_FIELDS).split("\t"), "".join(lines[number : number + 1])
            types = below.split("\t")[1:] if below.startswith("#types") else []
            numeric = tuple(name for name, kind in zip(names, types, strict=False) if kind in _ZEEK_NUMBERS)
            return Header(names, "\t", number + bool(types), numeric)
    if not any(map(str.strip, lines)):
        raise TableError("is empty")
    if next(filter(str.strip, lines)).startswith("{"):
        raise TableError("is JSON, not a table: save it as CSV, or have Zeek write its usual logs")
    rows, separator = max(((_full_rows(lines, each), each) for each in _SEPARATORS), key=_cells_in_step)
    if not rows:
        raise TableError("is no table: its cells must be separated by commas, semicolons, tabs or bars")
    data = [number for number, row in rows.items() if any(_NUMBER.fullmatch(cell.strip()) for cell in row)]
    if not data:
        raise TableError("has no row with a number in it")
    first = rows[data[0]]
    if above := [number for number in rows if number < data[0]]:
        number = max(above, key=lambda each: len(set(rows[each])))
        return Header(rows[number], separator, number + 1, _numeric(rows[number], first))
    width = max(place for place, cell in enumerate(first, 1) if cell.strip())
    if 0 <= len(NSL_KDD) - width <= 2 and any(row[1].strip().lower() in _PROTOCOLS for row in rows.values()):
        start = next((n for n, line in enumerate(lines) if re.match(r'"?\d+"?[\t;|,]', line)), data[0])
        names = [*NSL_KDD, *[""] * len(first)][: len(first)]
        return Header(names, separator, start, _numeric(names, first))
    raise TableError(
        "has no header row, and columns are matched by name: add a row that names each, not with a number"
    )


def _numeric(names: list[str], row: list[str]) -> tuple[str, ...]:
    return tuple(
        name for name, cell in zip(names, row, strict=True) if re.fullmatch(r" *-?\d+(\.\d+)?", cell)
    )


def _full_rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """By line: the rows that have the usual number of cells, and fill most of them."""
    try:
        split = {number: next(csv.reader([line], delimiter=separator)) for number, line in enumerate(lines)}
    except csv.Error:
        return {}
    filled = {number: sum(bool(cell.strip()) for cell in row) for number, row in split.items()}
    rows = {number: row for number, row in split.items() if filled[number] > 1}
    if not rows:
        return {}
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=lambda each: (widths[each], each))
    least = _FULL * sorted(filled[number] for number in rows)[len(rows) // 2]
    return {number: row for number, row in rows.items() if len(row) == width and filled[number] >= least}


def _cells_in_step(candidate: tuple[dict[int, list[str]], str]) -> tuple[int, int]:
    """Decimal commas split rows too, but not the header, and so give fewer rows of one width."""
    rows = candidate[0]
    return len(rows), sum(map(len, rows.values()))
