"""Numbers as the wire holds them. Results are signed 64-bit, so that arithmetic on them never turns float."""

from typing import Any

import numpy as np

from rareflow.capture.compiled import compiled
from rareflow.capture.model import Bytes


@compiled
def u8(data: Bytes, at: int) -> Any:
    return np.int64(data[np.uint64(at)])  # an unsigned index needs no test for counting from the end


@compiled
def be16(data: Bytes, at: int) -> Any:
    return u8(data, at) << 8 | u8(data, at + 1)


@compiled
def be32(data: Bytes, at: int) -> Any:
    return be16(data, at) << 16 | be16(data, at + 2)


@compiled
def be64(data: Bytes, at: int) -> Any:
    return be32(data, at) << 32 | be32(data, at + 4)


@compiled
def le16(data: Bytes, at: int) -> Any:
    return u8(data, at + 1) << 8 | u8(data, at)


@compiled
def le32(data: Bytes, at: int) -> Any:
    return le16(data, at + 2) << 16 | le16(data, at)


@compiled
def peek(data: Bytes, at: int) -> Any:
    """A byte, or zero beyond the end."""
    return u8(data, at) if 0 <= at < len(data) else 0


@compiled
def peek16(data: Bytes, at: int) -> Any:
    return peek(data, at) << 8 | peek(data, at + 1)


@compiled
def peek32(data: Bytes, at: int) -> Any:
    return peek16(data, at) << 16 | peek16(data, at + 2)


@compiled
def copy(source: Bytes, target: Bytes) -> int:
    """Copy as much as fits, and return how much that was."""
    count = min(len(source), len(target))
    for index in range(count):
        target[index] = source[index]
    return count


@compiled
def ahead(sequence: int, origin: int) -> int:
    """How far one TCP sequence number lies beyond another, across wraparound."""
    return ((sequence - origin + 2**31) & 0xFFFFFFFF) - 2**31


@compiled
def mix(digest: int, value: int) -> int:
    product = (digest ^ value) * -0x61C8864680B583EB  # 2**64 over the golden ratio
    return product ^ (product >> 32 & 0xFFFFFFFF)
