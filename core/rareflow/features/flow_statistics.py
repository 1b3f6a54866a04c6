"""A captured session as a row of a flow table."""

import numpy as np

from rareflow.capture.model import ACK, FIN, PSH, RST, SYN
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import Column

_FLAGS = {"fin": FIN, "syn": SYN, "rst": RST, "psh": PSH, "ack": ACK, "urg": 32}
_SPREAD = ("min", "mean", "max", "std")
_OF_A_SIDE = (
    "packets",
    "data_packets",
    "header_bytes",
    *(f"{what}_{figure}" for what in ("payload", "gap") for figure in ("total", *_SPREAD)),
    *(f"{flag}_count" for flag in _FLAGS),
    "first_window",
)
FLOW_COLUMNS = tuple(
    Column(name)
    for name in (
        "duration",
        *(f"gap_{figure}" for figure in _SPREAD),
        *(f"{side}_{name}" for side in ("fwd", "bwd") for name in _OF_A_SIDE),
    )
)


def flow_statistics(packets: Ragged) -> Array:
    """A row of `FLOW_COLUMNS` for each session, in bytes and microseconds."""
    columns = figures(_gaps(packets))
    for direction in (1, -1):
        side = packets.where(packets.values["direction"] == direction)
        values, payloads = side.values, side.values["payload"].astype(np.float64)
        columns += [side.counts, side.sums(payloads > 0), side.sums(values["length"] - payloads)]
        columns += figures(Ragged(payloads, side.counts)) + figures(_gaps(side))
        columns += [side.sums(values["flags"] & flag > 0) for flag in _FLAGS.values()]
        columns.append(side.padded(values["window"], 1)[:, 0])
    return np.column_stack(columns)


def _gaps(packets: Ragged) -> Ragged:
    times = packets.values["time"]
    gaps = np.diff(times, prepend=times[:1]).clip(0) // 1000
    return Ragged(gaps.astype(np.float64), packets.counts).where(packets.positions > 0)


def figures(series: Ragged) -> list[Array]:
    """Each series' total, least, mean, largest and deviation. All are 0 for an empty series."""
    values, counts = series.values, np.maximum(series.counts, 1)
    total, largest = series.sums(values), series.maxima(values)
    least = largest - series.maxima(largest[series.owners] - values)
    deviation = np.sqrt(series.sums((values - (total / counts)[series.owners]) ** 2) / counts)
    return [total, least, total / counts, largest, deviation]
