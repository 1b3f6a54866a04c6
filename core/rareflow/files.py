"""Writing files safely."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors

from rareflow.errors import RareflowError


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends well: a kill leaves no half of one."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RareflowError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):  # such as where the folder is a file
            partial.unlink()


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def pack_arrays(arrays: dict[str, NDArray[Any]], metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.save({name: np.ascontiguousarray(array) for name, array in arrays.items()}, metadata)


def json_array(value: Any) -> NDArray[np.uint8]:
    """For what must travel among arrays."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json_array(array: NDArray[np.uint8]) -> Any:
    return json.loads(array.tobytes())
