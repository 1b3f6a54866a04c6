"""From cells as they were typed to columns of numbers or of text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareflow.errors import TableError
from rareflow.tables.names import ADDRESS, IDENTIFIER, TIME

UNSET = "-"  # every missing text becomes this
MISSING = ["", " ", UNSET, "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "(empty)"]
NOT_UTF8 = "is not UTF-8 text: save it as UTF-8"
_LARGEST = float(np.finfo(np.float32).max)  # models hold no more, so anything larger counts as infinite
_NUMBER = r"(?i)^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)$"
_NUMBER_LIKE = r"^[-+(\x{2212}$\x{20ac}]?\d[\d.,'\x{2019}\x{a0}\x{202f} ]*([-%)]| \pL[\pL/]{0,5})?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_BY_VALUES = {
    ADDRESS: r"(?i)^((\d{1,3}\.){3}\d{1,3}(:\d+)?|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|[0-9a-f:]*::[0-9a-f:]*"
    r"|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4})$",
    TIME: r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?:\d\d)($|[ T:])",
}
_NARROW = (pa.int8(), pa.int16(), pa.int32())
_PROBED = 1000  # rows
_MOST_CATEGORIES = 50  # beyond these, text that seldom repeats is an identifier


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_dictionary(column.type))


def plain(column: pa.ChunkedArray) -> pa.Array:
    """As numbers, where NaN is a missing value, or else as trimmed text in a dictionary."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        column, kind = column.cast(kind.value_type), kind.value_type
    if pa.types.is_duration(kind):
        column, kind = column.cast(pa.int64()), pa.int64()
    if kind in _NARROW and not column.null_count:
        return column.combine_chunks()
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    if any(test(kind) for test in numeric):
        return _numbers(column.cast(pa.float64(), safe=False).combine_chunks())
    if pa.types.is_nested(kind):
        return pa.array(np.full(len(column), np.nan))
    if pa.types.is_binary(kind):  # CIC-IDS2017 has a Windows dash in otherwise plain ASCII
        column = pc.replace_substring(column, b" \x96 ", b" - ")
    try:
        text = pc.utf8_trim(column.cast(pa.large_string()), " \t\xa0\ufeff").fill_null(UNSET)
    except pa.ArrowInvalid as error:
        raise TableError(NOT_UTF8) from error
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), pa.scalar(UNSET, text.type), text)
    return text.combine_chunks().dictionary_encode()


def _numbers(column: pa.Array) -> pa.Array:
    """Whole numbers take the narrowest type that holds them, which halves a typical table."""
    values = column.to_numpy(zero_copy_only=False)
    low, high = values.min(initial=0), values.max(initial=0)
    if not -_LARGEST <= low <= high <= _LARGEST:
        return pa.array(np.where(np.abs(values) > _LARGEST, np.copysign(np.inf, values), values))
    kind = next(
        (each for each in (np.int8, np.int16, np.int32) if max(-low, high) < np.iinfo(each).max), None
    )
    return pa.array(whole if kind and np.array_equal(whole := values.astype(kind), values) else values)


def why_no_feature(column: pa.Array) -> str | None:
    """What the values show a column to be, whatever its name."""
    first = column[:_PROBED]
    if not is_text(column):
        counts_up = len(first) > _MOST_CATEGORIES and np.array_equal(first[1:], first.to_numpy()[:-1] + 1)
        return IDENTIFIER if counts_up else None
    if why := next((why for why, pattern in _BY_VALUES.items() if _share(first, pattern) > 0.5), None):
        return why
    seldom_repeats = len(column.dictionary) > max(_MOST_CATEGORIES, len(column) // 2)
    return IDENTIFIER if seldom_repeats and not holds_numbers(column) else None


def holds_numbers(column: pa.Array) -> bool:
    """Whether text is meant as numbers, or is all missing."""
    return _share(column, f"{_NUMBER}|{_NUMBER_LIKE}", if_none=1) > 0.5


def _share(column: pa.Array, pattern: str, if_none: float = 0) -> float:
    """Of the cells that are not missing, those that match."""
    counts = pc.value_counts(column.indices)
    values, weights = column.dictionary.take(counts.field("values")), counts.field("counts").to_numpy()
    present = weights[_mask(pc.not_equal(values, UNSET))].sum()
    return weights[_mask(pc.match_substring_regex(values, pattern))].sum() / present if present else if_none


def _mask(flags: pa.Array) -> np.typing.NDArray[np.bool_]:
    return np.asarray(flags.to_numpy(zero_copy_only=False))


def first_misfit(column: pa.Array) -> str | None:
    """The first text that is neither a number nor missing."""
    values = column.dictionary
    misfits = values.filter(pc.invert(pc.match_substring_regex(values, f"{_NUMBER}|^{UNSET}$")))
    return str(misfits[0]) if len(misfits) else None


def parsed(column: pa.Array) -> pa.Array:
    """Text without a misfit, as numbers. A comma in it is a decimal comma."""
    values = column.dictionary
    values = pc.if_else(pc.equal(values, UNSET), None, pc.replace_substring(values, ",", "."))
    return _numbers(values.cast(pa.float64()).take(column.indices))


def check_decimal_marks(texts: dict[str, pa.Array], numbers: dict[str, pa.Array]) -> None:
    """Refuse a file in which a comma or a point might separate thousands."""

    def examples(pattern: str, invert: bool = False) -> list[tuple[str, str]]:
        found = []
        for name, column in texts.items():
            values = column.dictionary.filter(pc.match_substring(column.dictionary, "," if invert else ""))
            values = values.filter(pc.not_equal(pc.match_substring_regex(values, pattern), invert))
            found += [(name, str(each)) for each in values[:1]]
        return found

    if not (commas := examples(",")):
        return
    name, value = commas[0]
    points = [name for name, _ in examples(r"\.")] + [
        name for name, column in numbers.items() if np.any(np.modf(column.to_numpy())[0] > 0)
    ]
    if points or not examples(_GROUPED, invert=True):
        beside = f", beside numbers with a point in '{points[0]}'" if points else ""
        raise TableError(
            f"has {value} in '{name}'{beside}, where a mark could separate decimals or thousands: save it "
            "with one decimal mark, and without thousands separators"
        )


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running exported text."""
    return re.sub(r"^'(?=[=+\-@])", "", text)
