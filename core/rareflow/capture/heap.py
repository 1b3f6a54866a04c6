"""A binary min-heap of indices, ordered by their keys and then by index. It lives in the caller's array."""

from rareflow.capture.compiled import compiled
from rareflow.capture.model import Rows


@compiled
def _before(keys: Rows, first: int, second: int) -> bool:
    return bool(keys[first] < keys[second] or (keys[first] == keys[second] and first < second))


@compiled
def push(heap: Rows, size: int, keys: Rows, index: int) -> None:
    """Add to a heap that holds `size` indices."""
    hole = size
    while hole and _before(keys, index, heap[(hole - 1) // 2]):
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = index


@compiled
def pop(heap: Rows, size: int, keys: Rows) -> int:
    """Take the first from a heap that holds `size` indices."""
    first: int = heap[0]
    last, hole, child = heap[size - 1], 0, 1
    while child < size - 1:
        if child + 2 < size and _before(keys, heap[child + 1], heap[child]):
            child += 1
        if _before(keys, last, heap[child]):
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = last
    return first
