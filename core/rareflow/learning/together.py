"""What processes that train one network exchange. Alone, each function here changes nothing."""

import torch
from torch import Tensor, distributed

from rareflow.learning.devices import Batch, best_device


def _several() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def own_share(batch: Batch) -> Batch:
    """Every process draws the same batch, and takes its own rows of it."""
    if not _several():
        return batch
    rows = slice(distributed.get_rank(), None, distributed.get_world_size())
    return tuple(part[rows] if isinstance(part, Tensor) else part for part in batch)


def add_up(weights: list[Tensor], loss: Tensor) -> Tensor:
    """Sum the gradients, and return the sum of the losses."""
    if not _several():
        return loss
    parts = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
    flat = torch.cat([each.flatten() for each in (*parts, loss.to(parts[0]))])
    distributed.all_reduce(flat)
    for weight, part, total in zip(
        weights, parts, flat[:-1].split([each.numel() for each in parts]), strict=True
    ):
        weight.grad = part.copy_(total.view(part.shape))
    return flat[-1]


def agreed(number: float) -> float:
    """The first process's value, so that all decide alike."""
    if not _several():
        return number
    shared = torch.tensor(number, dtype=torch.float64, device=best_device())
    distributed.broadcast(shared, 0)
    return float(shared)


def from_the_first(data: bytes) -> bytes:
    if not _several() or not (size := int(agreed(len(data)))):
        return data
    shared = torch.frombuffer(bytearray(data.ljust(size, b"\0")), dtype=torch.uint8).to(best_device())
    distributed.broadcast(shared, 0)
    return shared.cpu().numpy().tobytes()
