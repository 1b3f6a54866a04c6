"""The filter language: `label == reddit and records > 20 and sni contains "cdn"`."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from ipaddress import ip_network
from pathlib import PurePath

import numpy as np

from rareflow.capture.model import EXCLUSIONS, TCP, Exclusion
from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.project.inventory import Categories, Inventory
from rareflow.project.labels import IGNORED
from rareflow.project.servers import classes_per_server
from rareflow.project.session_table import SessionTable
from rareflow.project.table import AnyTable
from rareflow.project.times import parse_time
from rareflow.tables.names import key

_TOKEN = re.compile(r"""\s*("(?:[^"]|"")*"|'[^']*'|[=!<>]=|[<>=()]|[^\s"'=!<>()]+)""")
_ORDER = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "==": operator.eq,
    "contains": operator.contains,
    "matches": fnmatchcase,
}
Values = Array | Categories
_OF_ALL: dict[str, Callable[[Inventory], Values]] = {
    "id": lambda table: np.arange(len(table)),
    "label": lambda table: Categories([*table.classes, "", ""], table.labels),
    "capture": lambda table: Categories([capture.path for capture in table.captures], table.capture_of),
    "file": lambda table: Categories([PurePath(c.path).name for c in table.captures], table.capture_of),
    "synthetic": lambda table: table.synthetic,
    "ignored": lambda table: table.labels == IGNORED,
}
_OF_CAPTURES: dict[str, Callable[[SessionTable], Values]] = {
    **{
        name: lambda table, name=name: table.rows[name]
        for name in ("client_port", "server_port", "packets", "bytes", "records", "vlan")
    },
    "time": lambda table: table.rows["start"],
    "duration": lambda table: (table.rows["end"] - table.rows["start"]) / 1e9,
    "shared": classes_per_server,
    "sni": lambda table: table.server_names,
    "comment": lambda table: table.comments,
    "protocol": lambda table: Categories(["udp", "tcp"], (table.rows["protocol"] == TCP).view(np.int8)),
    "excluded": lambda table: Categories([EXCLUSIONS.get(e, "") for e in Exclusion], table.rows["excluded"]),
    "tls": lambda table: table.rows["records"] > 0,
}
_FLAGS, _EITHER_END, _ADDRESSES = ("tls", "synthetic", "ignored"), ("ip", "port"), ("client_ip", "server_ip")
COLUMN = "column."  # before a column's name, where that is also a field's


def fields(table: AnyTable) -> list[str]:
    if isinstance(table, SessionTable):
        return sorted([*_OF_ALL, *_OF_CAPTURES, *_EITHER_END, *_ADDRESSES])
    return sorted([*_OF_ALL, "excluded"]) + [re.sub(r"\W+", "_", use.name.lower()) for use in table.uses]


def _values(table: AnyTable, field: str) -> Values:
    if field in _OF_ALL:
        return _OF_ALL[field](table)
    if isinstance(table, SessionTable):
        if field in _OF_CAPTURES:
            return _OF_CAPTURES[field](table)
    elif field == "excluded":
        return table.exclusions
    elif use := next((use for use in table.uses if use.key == key(field.removeprefix(COLUMN))), None):
        return table.text(use.key) if use.is_text else table.numbers(use.key)
    raise RareflowError(f"The filter has no field '{field}'. Its fields are {', '.join(fields(table))}.")


def select(table: AnyTable, expression: str) -> Array:
    """A mask of the sessions that match. An empty filter matches all."""
    if not expression.strip():
        return np.ones(len(table), bool)
    parser = _Parser(table, expression)
    try:
        mask = parser.any_of()
    except RecursionError:
        raise RareflowError("The filter is nested too deeply.") from None
    if parser.tokens:
        raise RareflowError(f"Expected 'and' or 'or' in the filter, but found {parser.tokens[-1]}.")
    return mask


def ordered_selection(
    table: AnyTable, expression: str, field: str | None, among: Array | None = None
) -> Array:
    """The ids of the sessions that match, sorted by a field, or else as `among` has them."""
    matches = select(table, expression)
    ids = np.flatnonzero(matches) if among is None else among[matches[among]]
    return ids[np.argsort(_sort_keys(table, field)[ids], kind="stable")] if field else ids


def cell_filter(table: AnyTable, field: str, index: int) -> str:
    """A filter for the sessions that have the same value in a field as this one."""
    if field in _ADDRESSES and isinstance(table, SessionTable):
        return f"{field} == {getattr(table.session(index), field)}"
    if field == "label" and table.labels[index] == IGNORED:
        return "ignored"
    values = _values(table, field)
    if isinstance(values, Categories):
        return f"{field} == {quoted(values.values[values.codes[index]])}"
    return f"not {field} >= -inf" if np.isnan(values[index]) else f"{field} == {values[index].item()}"


def quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def _sort_keys(table: AnyTable, field: str) -> Array:
    """A field as numbers that sort as its values do."""
    if field in _ADDRESSES and isinstance(table, SessionTable):
        end = field.removesuffix("_ip")
        return np.argsort(np.lexsort((table.rows[f"{end}_low"], table.rows[f"{end}_high"])))
    values = _values(table, field)
    if isinstance(values, Categories):
        return np.asarray(
            np.argsort(np.argsort(np.array(values.values, object), kind="stable"))[values.codes]
        )
    return values


class _Parser:
    def __init__(self, table: AnyTable, expression: str) -> None:
        if _TOKEN.sub("", expression).strip():
            raise RareflowError("The filter has an unclosed quote or a stray '!'.")
        self.table, self.tokens = table, _TOKEN.findall(expression)[::-1]

    def any_of(self) -> Array:
        mask = self._all_of()
        while self._accept("or"):
            mask = mask | self._all_of()
        return mask

    def _all_of(self) -> Array:
        mask = self._term()
        while self._accept("and"):
            mask = mask & self._term()
        return mask

    def _term(self) -> Array:
        if self._accept("not"):
            return ~self._term()
        if self._accept("("):
            mask = self.any_of()
            if not self._accept(")"):
                raise RareflowError("The filter lacks a closing parenthesis.")
            return mask
        field = self._next("a field").lower()
        if field not in fields(self.table) or field in _FLAGS:
            values = _values(self.table, field)  # refuses an unknown field before what follows it
            if isinstance(values, np.ndarray) and values.dtype == bool:
                return values
        test, value = self._next(f"a comparison after {field}").lower(), self._next("a value")
        if value[0] in "\"'":
            value = value[1:-1].replace(value[0] * 2, value[0])
        mask = _compare(self.table, field, "==" if test in ("=", "!=") else test, value)
        return ~mask if test == "!=" else mask

    def _accept(self, word: str) -> bool:
        return bool(self.tokens and self.tokens[-1].lower() == word and self.tokens.pop())

    def _next(self, wanted: str) -> str:
        if not self.tokens:
            raise RareflowError(f"The filter ends where it needs {wanted}.")
        return str(self.tokens.pop())


def _compare(table: AnyTable, field: str, test: str, value: str) -> Array:
    captured = isinstance(table, SessionTable)
    if captured and field in _EITHER_END:
        client, server = (_compare(table, f"{end}_{field}", test, value) for end in ("client", "server"))
        return np.asarray(client | server)
    if isinstance(table, SessionTable) and field in _ADDRESSES:
        if test in ("==", "in"):
            return _in_network(table, field.removesuffix("_ip"), value)
    elif isinstance(values := _values(table, field), Categories):
        if test in _TEXT_TESTS:
            hits = [_TEXT_TESTS[test](each.casefold(), value.casefold()) for each in values.values]
            return np.asarray(np.array(hits, bool)[values.codes])
    elif captured and field == "time":
        if test in _ORDER:
            return np.asarray(_ORDER[test](values, parse_time(value)))
    elif test in _ORDER:
        return np.asarray(_ORDER[test](values, _number(field, value)))
    elif test == "in":
        low, _, high = value.partition("-")
        return np.asarray((values >= _number(field, low)) & (values <= _number(field, high or low)))
    raise RareflowError(f"The filter cannot compare {field} with '{test}'.")


def _number(field: str, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise RareflowError(f"The filter needs a number for {field}, not '{value}'.") from None


def _in_network(table: SessionTable, end: str, value: str) -> Array:
    try:
        network = ip_network(value, strict=False)
    except ValueError:
        raise RareflowError(f"'{value}' is not an IP address or a CIDR range.") from None
    mapped = 0xFFFF << 32 if network.version == 4 else 0
    first, last = (divmod(mapped | int(network[index]), 2**64) for index in (0, -1))
    high, low = table.rows[f"{end}_high"], table.rows[f"{end}_low"]
    return np.asarray((first[0] <= high) & (high <= last[0]) & (first[1] <= low) & (low <= last[1]))
