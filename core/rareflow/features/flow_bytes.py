"""The first bytes of a session, and the fields of its first packets, as byte-level classifiers take them."""

import numpy as np

from rareflow.capture.model import HEAD_BYTES
from rareflow.features.noise import aligned_rows
from rareflow.features.payloads import forged_payloads
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, Sessions, payload_sizes

FIRST_BYTES = 784  # 28 x 28
_FORGED_WINDOW = 0xFFFF
HEADER_FIELDS = np.array([2, 3, 33, 34, 35])  # of IPv4 and TCP headers: the length, the flags and the window


def windows_of(sessions: Sessions) -> Array:
    """The TCP window of each step."""
    if isinstance(sessions, Examples) and sessions.windows is not None:
        return sessions.windows.values
    return np.where(sessions.steps.values["type"] > 0, _FORGED_WINDOW, 0)


def header_fields(lengths: Array, flags: Array, windows: Array) -> Array:
    """For each packet, the bytes that belong at `HEADER_FIELDS`."""
    return np.column_stack([lengths >> 8, lengths, flags, windows >> 8, windows]).astype(np.uint8)


def first_bytes(sessions: Sessions, headers: bool) -> Array:
    """Packets end to end, from 0 to 1. What no model may see, or a project does not keep, is zero."""
    steps, values = sessions.steps, sessions.steps.values
    payloads = sessions.payloads if isinstance(sessions, Examples) else None
    sizes, header = payload_sizes(values), values["header"].astype(np.int64) * headers
    ends = np.cumsum(sizes + header)
    starts = ends - sizes - header
    starts -= starts[steps.starts][steps.owners]
    early = np.flatnonzero(starts < FIRST_BYTES)
    rows = aligned_rows(forged_payloads(steps) if payloads is None else payloads, steps)[early]
    result = np.zeros((len(steps), FIRST_BYTES), np.uint8)

    def write(offsets: Array, data: Array, present: Array) -> None:
        places = starts[early, None] + offsets
        lines, columns = np.nonzero(present & (places < FIRST_BYTES))
        result[steps.owners[early][lines], places[lines, columns]] = data[lines, columns]

    write(header[early, None] + np.arange(HEAD_BYTES), rows, np.arange(HEAD_BYTES) < sizes[early, None])
    fields = header_fields(
        np.abs(values["length"][early]), values["type"][early], windows_of(sessions)[early]
    )
    write(HEADER_FIELDS, fields, header[early, None] > HEADER_FIELDS)
    return result / np.float32(255)


def packet_sequences(steps: Ragged, count: int, *more: Array) -> Array:
    """Size, direction and gap of the first packets, end to end, and then any further columns."""
    lengths, gaps = steps.values["length"], steps.values["gap"]
    columns = (np.log1p(np.abs(lengths)) / 4, np.sign(lengths), np.log1p(gaps * 1e4) / 5, *more)
    return np.hstack([steps.padded(each, count) for each in columns], dtype=np.float32)
