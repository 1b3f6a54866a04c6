"""A table's columns as arrays, and as the rows that a model takes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rareflow.tables.cells import UNSET, is_text, unescaped
from rareflow.tables.names import ENDPOINTS, Cell, first_match
from rareflow.tables.reader import Sheet


def spelled(number: float) -> str:
    return UNSET if np.isnan(number) else f"{number:.15g}"


def texts(column: pa.Array) -> tuple[list[str], NDArray[np.integer]]:
    """The distinct values as text, and each row's index into them."""
    if is_text(column):
        return list(map(unescaped, column.dictionary.to_pylist())), column.indices.to_numpy()
    values, codes = np.unique(column.to_numpy(), return_inverse=True)
    return list(map(spelled, values)), codes


def codes_in(column: pa.Array, categories: Sequence[str], unknown: int) -> NDArray[np.integer]:
    places, (values, codes) = {name: place for place, name in enumerate(categories)}, texts(column)
    return np.array([places.get(each, unknown) for each in values]).take(codes)


def cells_of(column: pa.Array) -> list[Cell]:
    """As JSON can hold them: a missing number is None, and an infinite one is text."""
    if is_text(column):
        return list(map(unescaped, column.to_pylist()))
    return [
        int(each) if each.is_integer() else None if each != each else str(each) if np.isinf(each) else each
        for each in column.to_numpy().astype(float).tolist()
    ]


def endpoint_columns(sheet: Sheet) -> dict[str, str | None]:
    """The keys of the client's and the server's address and port, as far as the table has them."""
    return {field: first_match(sheet.columns, pattern) for field, pattern in ENDPOINTS.items()}
