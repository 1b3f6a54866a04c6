"""The packets that carry a sequence of steps. All that derives from a generated session starts here."""

from collections.abc import Iterator

import numpy as np

from rareflow.capture.crafting import Noise, craft_records
from rareflow.capture.forging import DISCARD_PORT, SEGMENT_BYTES, TLS_PORT, forge_frames
from rareflow.capture.model import ACK, FIN, PACKET, PSH, SYN
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import RECORD_HEADER, are_records, payload_sizes

_HEADER, _SYN_HEADER = 40, 48
_NOT_A_PROTOCOL = b"synthetic payload "  # wholly random bytes now and then pass for one
_LONGEST_ROUND_TRIP = 10**9


def carrying_packets(steps: Ragged) -> Ragged:
    """Each session's packets, with times from its own start."""
    values = steps.values
    elapsed = np.cumsum(np.rint(values["gap"].astype(np.float64) * 1e6).astype(np.int64) * 1000)
    times, directions = elapsed - elapsed[steps.starts][steps.owners], np.sign(values["length"])
    if are_records(steps):
        return _tcp_connections(steps, times, directions)
    return Ragged(
        _packets(times, directions, values["type"], payload_sizes(values), values["header"]), steps.counts
    )


def session_frames(steps: Ragged, first: int, noise: Noise) -> Iterator[tuple[Array, list[bytes]]]:
    """Each session's packets and their frames. `first` numbers the first session, to keep clients apart."""
    tls = are_records(steps)
    for number, (session, packets) in enumerate(zip(steps, carrying_packets(steps), strict=True), first):
        if tls:
            directions, bodies = session["length"], craft_records(session[["length", "type"]].tolist(), noise)
        else:
            directions = packets["direction"]
            bodies = ((_NOT_A_PROTOCOL + noise(size))[:size] for size in packets["payload"].tolist())
        streams = bytearray(), bytearray()
        for direction, body in zip(directions.tolist(), bodies, strict=True):
            streams[direction < 0].extend(body)
        yield packets, list(forge_frames(packets, streams, number, TLS_PORT if tls else DISCARD_PORT, noise))


def _tcp_connections(steps: Ragged, times: Array, directions: Array) -> Ragged:
    """A handshake; each flight of records in segments, acknowledged unless it is answered; and a close."""
    flights, opens = steps.runs(payload_sizes(steps.values) + RECORD_HEADER, directions, times)
    times, directions, owners = times[opens], directions[opens], flights.owners
    round_trip = np.full(len(steps), _LONGEST_ROUND_TRIP)  # as long as the server took to answer the hello
    np.minimum.at(round_trip, owners[directions < 0], times[directions < 0])
    times = times + round_trip[owners]
    last = flights.starts + flights.counts - 1
    unanswered = (directions == np.roll(directions, -1)) & (flights.positions < flights.counts[owners] - 1)

    segments = -(-flights.values // SEGMENT_BYTES)
    slots = Ragged(np.empty((segments + unanswered).sum(), bool), segments + unanswered)
    left = flights.values[slots.owners] - SEGMENT_BYTES * slots.positions
    data = _packets(
        times[slots.owners],
        directions[slots.owners] * np.where(left > 0, 1, -1),
        ACK | PSH * ((left > 0) & (left <= SEGMENT_BYTES)),
        left.clip(0, SEGMENT_BYTES),
    )
    end, closer = times[last], -directions[last]
    parts = [
        _packets(0 * end, 1, SYN, 0, _SYN_HEADER),
        _packets(round_trip, -1, SYN | ACK, 0, _SYN_HEADER),
        _packets(round_trip, 1, ACK, 0),
        data,
        _packets(end, closer, FIN | ACK, 0),
        _packets(end + round_trip, -closer, FIN | ACK, 0),
        _packets(end + round_trip, closer, ACK, 0),
    ]
    whose = np.concatenate(
        [owners[slots.owners] if part is data else np.arange(len(steps)) for part in parts]
    )
    return Ragged(np.concatenate(parts)[np.argsort(whose, kind="stable")], np.bincount(whose))


def _packets(
    times: Array,
    directions: Array | int,
    flags: Array | int,
    payloads: Array | int,
    headers: Array | int = _HEADER,
) -> Array:
    packets = np.zeros(len(times), PACKET)
    packets["time"], packets["direction"], packets["flags"] = times, directions, flags
    packets["payload"], packets["length"] = payloads, payloads + headers
    return packets
