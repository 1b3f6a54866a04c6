"""The filled rows of sessions' payload images: for each packet, its first 256 payload bytes, blanked."""

from collections.abc import Iterator
from itertools import repeat
from random import Random

import numpy as np

from rareflow.capture.model import HEAD_BYTES, HEAD_PACKETS, Bytes
from rareflow.capture.source import Source
from rareflow.capture.writing import PCAP
from rareflow.features.packets import session_frames
from rareflow.features.ragged import Ragged, chunks

_FORGED_AT_ONCE = 256


def no_payloads(count: int) -> Ragged:
    return Ragged(np.empty((0, HEAD_BYTES), np.uint8), np.zeros(count, np.int64))


def payload_rows(packets: Ragged, heads: Bytes) -> Ragged:
    kept = packets.where(~packets.values["redundant"]).head(HEAD_PACKETS)
    sizes = kept.values["head_bytes"]
    rows = np.zeros((len(sizes), HEAD_BYTES), np.uint8)
    rows[np.arange(HEAD_BYTES) < sizes[:, None]] = heads
    return Ragged(rows, kept.counts)


def forged_payloads(steps: Ragged) -> Ragged:
    """Those of generated sessions. The capture reader blanks them as it does real ones."""
    from rareflow.capture.reader import Reader

    parts, reader = [no_payloads(0)], Reader()
    for source in forged_captures(steps):
        for batch in reader.read(source).batches:
            parts.append(payload_rows(Ragged(batch.packets, batch.sessions["packets"]), batch.heads))
    return Ragged.join(parts)


def forged_captures(steps: Ragged) -> Iterator[Source]:
    """Generated sessions, some at a time, and without pauses, which could split one."""
    noise = Random(0).randbytes
    for some in map(steps.take, chunks(len(steps), _FORGED_AT_ONCE)):
        blocks = [PCAP.header]
        for _, frames in session_frames(some, 0, noise):
            blocks += map(PCAP.frame, repeat(0), frames, repeat(""))
        yield Source(np.frombuffer(b"".join(blocks), np.uint8), "")
