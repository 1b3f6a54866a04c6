"""Times as people type them. A time without a zone is UTC."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil import parser

from rareflow.errors import RareflowError

_EPOCH_TIME = re.compile(r"\d{9,19}([.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)[./-](\d\d?)[./-]\d{2,4}(?!\d)")


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What a column's dates, such as 25/03/2024, prove about their order, if anything."""
    pairs = [(int(found[1]), int(found[2])) for text in texts if (found := _DAY_AND_MONTH.search(text))]
    first, second = any(a > 12 for a, _ in pairs), any(b > 12 for _, b in pairs)
    return first if first != second else None


def parse_time(text: str, day_first: bool | None = None) -> int:
    """Nanoseconds since 1970, from a date and time or from an epoch time in s, ms, µs or ns."""
    text = text.strip()
    if _EPOCH_TIME.fullmatch(text):
        digits = len(re.split("[.,]", text)[0])
        return round(float(text.replace(",", ".")) * 1000.0 ** (3 - (max(digits, 10) - 10) // 3))
    numeric = _DAY_AND_MONTH.search(text)
    if numeric and day_first is None:
        day_first = day_comes_first([text])
        if day_first is None and int(numeric[1]) != int(numeric[2]):
            raise RareflowError(f"'{text}' could be day first or month first: write it as YYYY-MM-DD.")
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            # Two defaults expose a date that is partly missing.
            moment, other = (
                parser.parse(text, default=default, dayfirst=bool(numeric and day_first))
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
    except parser.UnknownTimezoneWarning as error:
        raise RareflowError(f"'{text}' names its time zone: give an offset such as +02:00.") from error
    except (ValueError, OverflowError) as error:
        raise RareflowError(f"'{text}' is not a time: write it as YYYY-MM-DD HH:MM:SS.") from error
    if moment != other:
        raise RareflowError(f"'{text}' has no whole date: write it as YYYY-MM-DD HH:MM:SS.")
    # dateutil reads "UTC+2" in the POSIX sense, as two hours behind.
    offset = moment.utcoffset()
    if offset and re.search(r"(UTC|GMT)[+-]", text, re.IGNORECASE):
        moment += 2 * offset
    seconds: float = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return round(seconds * 1e6) * 1000
