"""The processes that torchrun starts. Asking about them loads no torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rareflow.errors import RareflowError


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1


def is_follower() -> bool:
    return count() > 1 and os.environ["RANK"] != "0"


@contextmanager
def joined() -> Iterator[None]:
    """Networks that are trained in this block are trained together. Each process takes its own GPU."""
    if count() == 1:
        yield
        return
    import torch

    if on_gpus := torch.cuda.is_available():
        if (own := int(os.environ["LOCAL_RANK"])) >= torch.cuda.device_count():
            raise RareflowError(
                f"There are more processes than GPUs: start {torch.cuda.device_count()} at most."
            )
        torch.cuda.set_device(own)
    torch.distributed.init_process_group("nccl" if on_gpus else "gloo")
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()
