"""How the capture package is compiled and cached.

Compiled code allocates nothing: callers hand it every array. That lets numba drop reference counting,
which would otherwise cost more than the parsing.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

Row = Any  # one row of a structured array, which compiled code passes by reference


def _cache_folder() -> Path:
    # numba notices a change to a kernel's own file, but not to the files whose functions it calls.
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return Path(numba.config.CACHE_DIR or user_cache_path("rareflow")) / digest.hexdigest()[:16]


_CACHE = _cache_folder()
_kernels: list[Any] = []


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        _kernels.append(numba.njit(cache=True, nogil=True, _nrt=False, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = usual
    return cast(F, _kernels[-1])


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the kernels that call it."""
    return cast(F, register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """As `compiled`, for a function that returns a slice, which needs a count unless it is inlined."""
    return cast(F, numba.njit(inline="always")(function))


def is_cached() -> bool:
    """Whether reading a capture will need no compiling."""
    return all(
        each.signatures or any(Path(each.stats.cache_path).glob(f"*.{each.__name__}-*.nbi"))
        for each in _kernels
        if each.__module__.startswith(__package__ or "")
    )
