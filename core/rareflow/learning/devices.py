"""Where and how a network runs: the device, its precision, compilation, and batches that fit in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from rareflow.errors import RareflowError
from rareflow.task import Task

Batch = tuple[Any, ...]  # its tensors have a row for each example
_USABLE = 0.6  # of the free memory, for what a backward pass needs kept


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"{threads} CPU thread{'s' * (threads > 1)}"


def mixed_precision(device: torch.device) -> torch.autocast:
    usable = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=usable)


def full_precision(tensor: Tensor) -> torch.autocast:
    return torch.autocast(tensor.device.type, enabled=False)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for the block, and give the caller its random state back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


@contextmanager
def explained_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise RareflowError(
            "The GPU has too little free memory for even one example: close other programs that use it, "
            "or pick a smaller preset."
        ) from error


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return int(psutil.virtual_memory().available)


def pieces(batch: Batch, size: int) -> list[Batch]:
    return [
        tuple(part[start : start + size] if isinstance(part, Tensor) else part for part in batch)
        for start in range(0, len(batch[0]), size)
    ]


def example_bytes(network: nn.Module, batch: Batch) -> int:
    """What one example makes the network keep for the backward pass."""
    kept: dict[int, int] = {}

    def count(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with (
        torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor),
        mixed_precision(batch[0].device),
    ):
        network(pieces(batch, 1)[0])
    weights = {each.untyped_storage().data_ptr() for each in network.parameters()}
    return max(sum(size for place, size in kept.items() if place not in weights), 1)


def examples_that_fit(network: nn.Module, batch: Batch) -> int:
    """A CPU has no error to recover from: the system kills what takes too much."""
    room = _USABLE * free_memory(batch[0].device) - 3 * sum(each.nbytes for each in network.parameters())
    return min(max(int(room / example_bytes(network, batch)), 1), len(batch[0]))


class Runner:
    """Calls a network on batches: compiled if asked and possible, and in pieces once memory runs out."""

    def __init__(self, network: nn.Module, size: int, compile: bool, task: Task) -> None:
        self._network, self.size, self.compiled, self._task = network, size, compile, task

    @explained_memory()
    def run[Result](
        self, work: Callable[[Callable[[Batch], Tensor], list[Batch]], Result], batch: Batch
    ) -> Result:
        """`work` gets the network and the batch's pieces. After a failure it starts again."""
        while True:
            rows = max(len(batch[0]), 1)  # one of several processes may have none
            size = -(-rows // -(-rows // self.size))
            try:
                with torch.backends.cudnn.flags(enabled=True, benchmark=True):  # shapes repeat
                    return work(self._call, pieces(batch, size))
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self.size = size // 2
                self._task.notify(f"The GPU ran out of memory: going on with {self.size} at a time.")
            except Exception as error:  # a missing compiler or source file shows in many ways
                if not self.compiled:
                    raise
                self.compiled = False
                self._task.notify(f"Going on without compilation, which failed: {type(error).__name__}.")
            torch.cuda.empty_cache()

    @cached_property
    def _fast(self) -> Callable[[Batch], Tensor]:
        return torch.compile(self._network)

    def _call(self, piece: Batch) -> Tensor:
        with mixed_precision(piece[0].device):
            return (self._fast if self.compiled else self._network)(piece)
