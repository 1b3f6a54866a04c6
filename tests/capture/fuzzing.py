"""Reads mutated captures: `NUMBA_BOUNDSCHECK=1 python -m tests.capture.fuzzing ROUNDS [SEED]`."""

import random
import sys

import numba
from scapy.layers.inet import IP, fragment

from rareflow.capture.reader import Reader
from rareflow.errors import CaptureError
from tests.building import Connection, Section, conversation, datagram, pcap, read
from tests.capture.test_layers import SIX, IPv6ExtHdrFragment, IPv6ExtHdrRouting, extended
from tests.capture.test_tls import PREAMBLES
from tests.capture.wrappings import WRAPPINGS

SHORT = [90, -20, 8, -30]
EDGES = [b"\0", b"\xff", b"\x7f", b"\x80", b"\0\0", b"\xff\xff", b"\0\1", b"\xff\xff\xff\xff", bytes(4)]


def originals():
    """Pairs of a link type and frames."""
    packets = conversation(SHORT)
    for link, wrap in WRAPPINGS.values():
        yield link, [bytes(wrap(packet)) for packet in packets]
    for link in (50, 51, 119, 163, 192):
        yield link, packets
    for messages in PREAMBLES.values():
        connection = Connection().open()
        for turn, message in enumerate(messages):
            connection.send(turn % 2, message)
        yield 101, connection.tls(SHORT).packets
    yield (
        101,
        [bytes(piece) for packet in [*packets, datagram(bytes(99))] for piece in fragment(IP(packet), 24)],
    )
    routing = IPv6ExtHdrRouting(addresses=["2001:db8::2"])
    yield 101, [bytes(extended(packet, routing, IPv6ExtHdrFragment())) for packet in SIX[:5]]


def mutated(data, rng, keep=0):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, kind = rng.randint(keep, len(data)), rng.random()
        new = rng.choice(EDGES) if kind < 0.5 else rng.randbytes(rng.randint(1, 2))
        if kind < 0.85:
            data[at : at + len(new)] = new
        else:
            del data[at : at + rng.choice([1, 4, len(data)])]
    return bytes(data)


def mutant(link, frames, rng):
    """Most mutants keep a sound container, so that the damage reaches the layers within."""
    frames = [mutated(frame, rng) if rng.random() < 0.2 else frame for frame in frames]
    frames += rng.sample(frames, 2)
    if rng.random() < 0.5:
        capture = pcap(frames, link, rng.choice("<>"), snaplen=rng.choice([9999, 9999, rng.randint(1, 130)]))
    else:
        capture = bytes(Section(rng.choice("<>"), "note").interface(link).packets(frames, comment="label=x"))
    return mutated(capture, rng, keep=4) if rng.random() < 0.3 else capture


def main(rounds, seed=0):
    assert numba.config.BOUNDSCHECK
    rng, reader, pool, with_records, refused = random.Random(seed), Reader(), list(originals()), 0, 0
    for _ in range(rounds):
        try:
            with_records += read(mutant(*rng.choice(pool), rng), reader).tally.tls_sessions > 0
        except CaptureError:
            refused += 1
    print(with_records, refused)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
