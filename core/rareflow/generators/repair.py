"""The few rules without which a generated session could not be a real connection."""

import numpy as np

from rareflow.capture.crafting import SMALLEST_HELLO
from rareflow.capture.model import ACK, CHANGE_CIPHER_SPEC, FIN, HANDSHAKE, MAX_RECORD, PSH, SYN
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import are_records, payload_sizes

_SMALLEST = np.array([1, 2, 4, 1, 19])  # record of each type, from change cipher spec to heartbeat
_UDP_HEADER, _TCP_HEADERS, _LARGEST_PACKET = 28, (40, 80), 65_535


def repaired(steps: Ragged) -> Ragged:
    result = Ragged(steps.values.copy(), steps.counts)
    values = result.values
    (_repair_records if are_records(steps) else _repair_packets)(result)
    values["gap"] = np.where(steps.positions > 0, values["gap"].astype(np.float64).round(6), 0)
    return result


def _repair_records(steps: Ragged) -> None:
    """A session opens with the client's hello, and each record has a size that its type allows."""
    values, first = steps.values, steps.positions == 0
    values["type"][first] = HANDSHAKE
    smallest = np.where(first, SMALLEST_HELLO, _SMALLEST[values["type"] - CHANGE_CIPHER_SPEC])
    sizes = np.abs(values["length"]).clip(smallest, MAX_RECORD)
    sizes[values["type"] == CHANGE_CIPHER_SPEC] = 1
    values["length"] = np.where(first | (values["length"] > 0), sizes, -sizes)


def _repair_packets(steps: Ragged) -> None:
    """A session is all UDP or all TCP. A SYN comes only in the handshake, and a FIN only after all data."""
    values, position = steps.values, steps.positions
    flags, payload, sent = values["type"], payload_sizes(values).clip(0), values["length"] > 0
    udp = (2 * steps.sums(flags == 0) > steps.counts)[steps.owners]
    opens = (flags[steps.starts] & SYN > 0)[steps.owners] & ~udp & (position < 3)
    sent[opens] = position[opens] != 1
    payload[opens & (position < 2)] = 0
    closes = (flags & FIN > 0) & ~(opens & (position < 2))
    for side in (sent, ~sent):
        closes &= ~side | (position == _last(steps, side & (closes | (payload > 0))))
    flags = np.where(opens & (position < 2), SYN | ACK * position, ACK | flags & PSH | FIN * closes)
    header = np.where(udp, _UDP_HEADER, (values["header"] & 0xFC).clip(*_TCP_HEADERS))
    sizes = np.minimum(header + payload, _LARGEST_PACKET)
    values["length"], values["type"], values["header"] = np.where(sent, sizes, -sizes), flags * ~udp, header


def _last(steps: Ragged, chosen: Array) -> Array:
    """For each step, the position of its session's last chosen step."""
    return np.asarray(steps.maxima(steps.positions * chosen)[steps.owners])
