"""Every imported row of a project's flow tables. A row's id is its place among them all."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array, chunks
from rareflow.features.rows import UNKNOWN, Column, row_hashes
from rareflow.project.columns import Choices, ColumnUse, column_uses, label_key
from rareflow.project.inventory import Categories, Inventory
from rareflow.project.labels import IGNORED, clean_label
from rareflow.tables.cells import UNSET
from rareflow.tables.matching import cells_of, codes_in, endpoint_columns, texts
from rareflow.tables.names import SYNTHETIC, Cell, folded, key
from rareflow.tables.reader import Sheet

MAX_CATEGORIES = 10_000
_CHUNK = 4096
_DASH = re.compile("[\u2010-\u2015\x96]|(?<= )(\ufffd|ï¿½|â€“)(?= )")  # also as wrong decodings leave it


@dataclass(frozen=True)
class Flow:
    id: int
    capture: str  # the table's file
    client_ip: Cell
    client_port: Cell
    server_ip: Cell
    server_port: Cell
    label: str | None
    ignored: bool
    synthetic: bool
    excluded: str | None
    values: dict[str, Cell]


@dataclass(frozen=True)
class FlowTable(Inventory):
    sheets: list[Sheet]
    choices: Choices

    @cached_property
    def uses(self) -> list[ColumnUse]:
        return column_uses(self.sheets, self.choices)

    @cached_property
    def features(self) -> list[ColumnUse]:
        return [use for use in self.uses if not use.left_out]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(use.name, tuple(sorted(self.text(use.key).values)) if use.is_text else ())
            for use in self.features
        )

    @cached_property
    def exclusions(self) -> Categories:
        """Why each row is dropped, or the empty text."""
        lacking, codes = [use for use in self.features if use.missing], np.zeros(len(self), np.int16)
        for code, use in reversed(list(enumerate(lacking, 1))):
            codes[~np.isfinite(self.numbers(use.key))] = code
        return Categories(["", *(f"{use.name} is missing or infinite" for use in lacking)], codes)

    @cached_property
    def synthetic(self) -> Array:
        if not any(SYNTHETIC in sheet.columns for sheet in self.sheets):
            return np.zeros(len(self), bool)
        values, codes = self.text(SYNTHETIC)
        return np.asarray(np.array([each.lower() == "true" for each in values])[codes])

    @cached_property
    def usable(self) -> Array:
        return np.asarray(super().usable & (self.exclusions.codes == 0))

    @property
    def _meaning(self) -> object:
        return self.classes, list(map(asdict, self.columns))

    def check_features(self) -> None:
        if not self.features:
            raise RareflowError("No column is left to be a feature.")
        if wide := [each for each in self.columns if len(each.categories) > MAX_CATEGORIES]:
            raise RareflowError(
                f"'{wide[0].name}' has {len(wide[0].categories):,} different texts, and the limit for a "
                f"feature is {MAX_CATEGORIES:,}: leave it out."
            )

    def use_of(self, name: str) -> ColumnUse:
        if use := next((use for use in self.uses if use.key == key(name)), None):
            return use
        names = ", ".join(use.name for use in self.uses)
        raise RareflowError(f"There is no column '{name}'. The columns are: {names}.")

    def numbers(self, column: str) -> Array:
        parts = [
            sheet.columns[column].to_numpy() if column in sheet.columns else np.full(len(sheet), np.nan)
            for sheet in self.sheets
        ]
        return np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def text(self, column: str) -> Categories:
        return pooled_text(self.sheets, [column] * len(self.sheets))

    def feature_values(self, ids: Array) -> Iterator[Array]:
        """Each of `columns` in turn, for these rows."""
        for use, column in zip(self.features, self.columns, strict=True):
            if use.is_text:
                parts = [codes_in(each.columns[use.key], column.categories, UNKNOWN) for each in self.sheets]
                yield np.concatenate(parts)[ids]
            else:
                yield self.numbers(use.key)[ids]

    def matrix(self, ids: Array) -> Array:
        return np.ascontiguousarray(np.array(list(self.feature_values(ids)), np.float64).T)

    def duplicate_groups(self, ids: Array) -> Array:
        """A number for each of these rows, the same for those whose features are equal."""
        return np.unique(row_hashes(self.feature_values(ids)), return_inverse=True)[1]

    def flows(self, ids: Array) -> Iterator[Flow]:
        """`ids` ascend."""
        starts = np.cumsum([0, *map(len, self.sheets)])
        bounds, names = np.searchsorted(ids, starts), {use.key: use.name for use in self.uses}
        for place in np.flatnonzero(np.diff(bounds)):
            sheet, own = self.sheets[place], ids[bounds[place] : bounds[place + 1]]
            ends = endpoint_columns(sheet)
            for chunk in (own[each] for each in chunks(len(own), _CHUNK)):
                cells = {each: cells_of(c.take(chunk - starts[place])) for each, c in sheet.columns.items()}
                for at, index in enumerate(chunk.tolist()):
                    code = self.labels[index]
                    yield Flow(
                        id=index,
                        capture=self.captures[place].path,
                        **{field: cells[each][at] if each else None for field, each in ends.items()},
                        label=self.classes[code] if code >= 0 else None,
                        ignored=bool(code == IGNORED),
                        synthetic=bool(self.synthetic[index]),
                        excluded=self.exclusions.values[self.exclusions.codes[index]] or None,
                        values={names[each]: column[at] for each, column in cells.items()},
                    )


def pooled_text(sheets: list[Sheet], keys: list[str | None]) -> Categories:
    """One column of each sheet, end to end."""
    numbers: dict[str, int] = {}
    parts = []
    for sheet, each in zip(sheets, keys, strict=True):
        values, codes = texts(sheet.columns[each]) if each in sheet.columns else ([UNSET], [0] * len(sheet))
        parts.append(np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int32)[codes])
    return Categories(list(numbers), np.concatenate(parts))


def column_labels(sheets: list[Sheet], choices: Choices) -> tuple[list[str | None], Array]:
    """Labels, and each row's index into them. Case, the kind of dash and a last dot do not count."""
    values, codes = pooled_text(sheets, [label_key(sheet, choices) for sheet in sheets])
    names = [
        None if each == UNSET or not each.split() else _DASH.sub("-", clean_label(each)) for each in values
    ]
    counts = Counter[str]()
    for name, count in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        counts[name or ""] += count
    commonest = {folded(name).rstrip("."): name for name, _ in reversed(counts.most_common())}
    return [name and commonest[folded(name).rstrip(".")] for name in names], codes
