"""Run a task's independent pieces on a Dask cluster. Workers return arrays, and never see the project."""

import threading
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from safetensors import numpy as safetensors

from rareflow.errors import RareflowError
from rareflow.files import from_json_array, json_array, pack_arrays
from rareflow.task import Arrays, Piece, Task, Work

_PATIENCE, _POLL = 10, 0.1  # seconds
_AHEAD = 2  # pieces in flight for each worker
_FAILURE = "failure"
_one_at_a_time = threading.Lock()  # torch has one random state for all of a process's threads


@contextmanager
def connected(address: str | None, task: Task | None) -> Iterator[Task]:
    """The task, spread over the cluster whose scheduler has this address. Without one, the task as it is."""
    task = task or Task()
    if not address:
        yield task
        return
    try:
        from distributed import Client
    except ImportError:
        raise RareflowError("A cluster needs Dask: install Rareflow with its extra 'cluster'.") from None
    task.report("Connecting to the cluster", 0)
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False, deserializers=["dask", "msgpack"])
    except (OSError, ValueError, RuntimeError) as error:
        raise RareflowError(f"Cannot reach a Dask scheduler at {address}: {_first_line(error)}") from error
    with client:
        yield task.spread_by(partial(_spread, client, task))


def _spread(client: Any, task: Task, work: Work, pieces: Iterable[Piece]) -> Iterator[Arrays]:
    if not (workers := len(client.nthreads())):
        task.notify("The cluster has no worker yet: waiting for one.")
    flying, last, shared = deque[tuple[Any, Task]](), object(), None
    for piece in pieces:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of large arguments
            # As a task, not scattered: the scheduler then keeps it, and a lost worker cannot take it along.
            if piece.shared is not last:
                last, shared = piece.shared, client.submit(_Sealed(piece.shared).open, pure=False)
            future = client.submit(_run, version("rareflow"), work, shared, _Sealed(piece.own), pure=False)
        flying.append((future, piece.task))
        if len(flying) >= _AHEAD * max(workers, 1):
            yield _result(*flying.popleft())
    while flying:
        yield _result(*flying.popleft())


class _Sealed:
    """Dask would search lists, tuples and dicts for tasks, and rebuild them."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def open(self) -> Any:
        return self._content


def _result(future: Any, task: Task) -> Arrays:
    while True:
        task.report("Working on the cluster", 0)
        try:
            arrays = safetensors.load(future.result(_POLL))
            break
        except TimeoutError:
            continue
        except Exception as error:  # Dask has many ways to say that workers or the scheduler are gone
            raise RareflowError(
                f"The cluster failed ({type(error).__name__}): {_first_line(error)}"
            ) from error
    if _FAILURE in arrays:
        raise RareflowError(from_json_array(arrays[_FAILURE]))
    return arrays


def _run(expected: str, work: Work, shared: Any, own: _Sealed) -> bytes:
    """On a worker."""
    try:
        if version("rareflow") != expected:
            raise RareflowError(
                f"A worker has Rareflow {version('rareflow')}, and this is {expected}: install the same."
            )
        with _one_at_a_time:
            return pack_arrays(work(shared, own.open(), Task()))
    except RareflowError as error:
        return pack_arrays({_FAILURE: json_array(str(error))})


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") + "."
