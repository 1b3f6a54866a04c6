"""Reading a flow table. Arrow parses; this module decides what each column holds."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rareflow.errors import TableError
from rareflow.tables import cells
from rareflow.tables.header import find_header
from rareflow.tables.names import key, why_left_out

MAX_BYTES, MAX_COLUMNS = 4 * 10**9, 2000
_HEAD_BYTES, _HEAD_LINES = 2**20, 200
_PIECE = 2**24
_NOTES = b"rareflow"
_CASELESS = {"proto", "protocol", "protocoltype", "service"}  # elsewhere, as in Zeek's history, case matters
# Zeek leaves these unset when a connection sent nothing, as in a scan.
_ZEEK_ZEROS = ("duration", "origbytes", "respbytes")


@dataclass(frozen=True)
class Sheet:
    """A table's columns by their keys. Each is numbers, or text in a dictionary."""

    names: dict[str, str]
    columns: dict[str, pa.Array]
    left_out: dict[str, str]  # why a column is no feature, unless the user says so
    missing: dict[str, int]  # numbers that are missing or infinite
    remarks: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def layout(self) -> frozenset[tuple[str, bool, bool, bool]]:
        """Equal for tables that differ only in their rows."""
        return frozenset(
            (each, cells.is_text(column), self.missing[each] == len(column), each in self.left_out)
            for each, column in self.columns.items()
        )

    def to_arrow(self) -> pa.RecordBatch:
        notes = {_NOTES: json.dumps([self.names, self.left_out, self.missing])}
        return pa.record_batch(self.columns, metadata=notes)

    @classmethod
    def from_arrow(cls, batch: pa.RecordBatch) -> Sheet:
        names, left_out, missing = json.loads(batch.schema.metadata[_NOTES])
        return cls(names, dict(zip(names, batch.columns, strict=True)), left_out, missing)


def read_sheet(path: Path) -> Sheet:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"is larger than {MAX_BYTES / 1e9:g} GB: cut it into several files")
        with pa.input_stream(str(path)) as stream:
            head = stream.read(_HEAD_BYTES)
        table = _read_parquet(path) if head.startswith(b"PAR1") else _split_labels(_read_text(path, head))
    except OSError as error:
        raise TableError(f"cannot be read ({error.strerror or error})") from error
    except pa.ArrowException as error:
        raise TableError(f"is damaged ({str(error).splitlines()[0][:200]})") from error
    names = [cells.unescaped(name.strip()) for name in table.column_names]
    columns = table.columns
    del table  # so that each column's memory goes as it is converted
    return _interpret(names, [cells.plain(columns.pop(0)) for _ in names])


def _check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise TableError(f"has {count:,} columns, and the limit is {MAX_COLUMNS:,}")


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        _check_width(len(file.schema_arrow))
        return file.read()


def _read_text(path: Path, head: bytes) -> pa.Table:
    if b"\0" in head:
        raise TableError(cells.NOT_UTF8)
    lines = [each.decode("utf-8-sig", "replace") for each in head.splitlines()]
    names, separator, above, numeric = find_header(
        lines[: min(_HEAD_LINES, len(lines) - (len(head) == _HEAD_BYTES))]
    )
    _check_width(len(names))
    preamble, misfits = set(lines[:above]), []

    def judge(row: csv.InvalidRow) -> str:
        text = row.text.lstrip("\ufeff")
        if text.strip(f" \t{separator}") and not text.startswith("#") and text not in preamble:
            misfits.append(row)
            return "error"
        return "skip"

    # With names as missing values, a repeated header has no numbers and turns no column into text.
    missing = [*cells.MISSING, *names, f"\ufeff{names[0]}"]

    def read(numbers: tuple[str, ...]) -> pa.Table:
        quoted = b'"' in head
        parsing = csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, invalid_row_handler=judge)
        types = {name: pa.float64() if name in numbers else pa.binary() for name in names}
        converting = csv.ConvertOptions(column_types=types, null_values=missing)
        parts: list[list[pa.Array]] = []
        for piece in [str(path)] if quoted else _pieces(path):
            options = csv.ReadOptions(column_names=names, skip_rows=0 if parts else above)
            columns = csv.read_csv(piece, options, parsing, converting).columns
            parts.append([cells.plain(each) if each.type == pa.float64() else each for each in columns])
        # By place, since names may repeat.
        places = list(map(str, range(len(names))))
        tables = (pa.table(each, places) for each in parts)
        return pa.concat_tables(tables, promote_options="permissive").rename_columns(names)

    with suppress(pa.ArrowInvalid):  # the first row's numbers are nearly always numbers throughout
        return read(numeric)
    try:
        return read(())
    except pa.ArrowInvalid as error:
        if not misfits:
            raise
        raise TableError(
            f"has a row of {misfits[0].actual_columns} cells under a header of {len(names)}: mend or "
            f"delete the row that starts '{misfits[0].text[:60]}'"
        ) from error


def _pieces(path: Path) -> Iterator[pa.BufferReader]:
    """Whole lines. Given a file at once, Arrow would hold all of its text beside the numbers."""
    with pa.input_stream(str(path)) as stream, io.BufferedReader(stream) as file:
        while piece := file.read(_PIECE):
            yield pa.BufferReader(piece + file.readline())


def _split_labels(table: pa.Table) -> pa.Table:
    """IoT-23 appends its labels to Zeek's last column with spaces, not tabs."""
    names = re.split(" {3,}", table.column_names[-1])
    if names[0] != "tunnel_parents" or len(names) == 1:
        return table
    parts = pc.split_pattern_regex(table.columns[-1], b" {3,}")
    table = table.remove_column(table.num_columns - 1)
    for place, name in enumerate(names):
        table = table.append_column(name, pc.list_element(parts, place))
    return table


def _interpret(names: list[str], columns: list[pa.Array]) -> Sheet:
    columns = _without_idle_rows(names, columns)
    named, kept, remarks = _without_repeats(names, columns)
    left_out = {
        each: why
        for each, column in kept.items()
        if (why := why_left_out(named[each]) or cells.why_no_feature(column))
    }
    numbers = {each: column for each, column in kept.items() if not cells.is_text(column)}
    typed = {each: kept[each] for each in kept if each not in numbers and cells.holds_numbers(kept[each])}
    for each in list(typed):
        if (misfit := cells.first_misfit(typed[each])) is None:
            continue
        if each not in left_out:
            raise TableError(
                f"has '{misfit}' among the numbers of '{named[each]}': mend it, or empty the cell"
            )
        del typed[each]
    cells.check_decimal_marks(
        *({named[each]: side[each] for each in side if each not in left_out} for side in (typed, numbers))
    )
    kept |= {each: cells.parsed(column) for each, column in typed.items()}
    for each in _CASELESS & kept.keys():
        if cells.is_text(column := kept[each]):
            kept[each] = pc.utf8_lower(column.dictionary_decode()).dictionary_encode()
    if {"connstate", *_ZEEK_ZEROS} <= set(kept):
        for each in _ZEEK_ZEROS:
            if not cells.is_text(kept[each]):
                kept[each] = pc.if_else(pc.is_nan(kept[each]), 0.0, kept[each])
    missing = {
        each: 0 if cells.is_text(column) else len(column) - int(np.count_nonzero(np.isfinite(column)))
        for each, column in kept.items()
    }
    return Sheet(named, kept, left_out, missing, tuple(remarks))


def _without_idle_rows(names: list[str], columns: list[pa.Array]) -> list[pa.Array]:
    """Drop the rows that are empty, or repeat the header."""
    idle = np.ones(len(columns[0]), bool)
    for name, column in zip(names, columns, strict=True):
        if not idle.any():
            return columns
        if cells.is_text(column):
            blank = pc.is_in(column.dictionary, pa.array([cells.UNSET, name])).take(column.indices)
        else:
            blank = pc.is_nan(column)
        idle &= blank.to_numpy(zero_copy_only=False)
    if idle.all():
        raise TableError("has no rows")
    return [cells.plain(pa.chunked_array([column.filter(~idle)])) for column in columns]


def _without_repeats(
    names: list[str], columns: list[pa.Array]
) -> tuple[dict[str, str], dict[str, pa.Array], list[str]]:
    """Drop the columns that repeat another, also under the name that pandas gives a repeat."""
    named, kept, remarks = dict[str, str](), dict[str, pa.Array](), []
    numbered = {name: key(re.sub(r"\.\d$", "", name)) for name in names}
    originals = {key(name): column for name, column in reversed(list(zip(names, columns, strict=True)))}
    for name, column in zip(names, columns, strict=True):
        original = originals.get(numbered[name], column)
        if original is not column and _equal(original, column):
            remarks += [f"'{name}' repeats another column, and is dropped"] * bool(key(name))
        elif key(name) not in kept:
            named[key(name)], kept[key(name)] = name, column
        elif key(name):
            raise TableError(f"has two columns named '{name}', whose values differ: rename one")
    if "" in kept:
        del named[""], kept[""]  # a row index, or what a separator at the end of each line leaves
    return named, kept, remarks


def _equal(first: pa.Array, second: pa.Array) -> bool:
    if cells.is_text(first) or cells.is_text(second):
        return bool(first.equals(second))
    return np.array_equal(first.to_numpy(), second.to_numpy(), equal_nan=True)
