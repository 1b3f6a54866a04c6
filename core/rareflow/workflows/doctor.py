"""What this installation has to work with."""

import os
import platform
import sys
import warnings
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from rareflow.task import Task

_LIBRARIES = (
    "torch",
    "numpy",
    "numba",
    "scikit-learn",
    "transformers",
    "diffusers",
    "pyarrow",
    "PySide6-Essentials",
    "distributed",
)


@dataclass(frozen=True)
class Examination:
    facts: dict[str, str]


def examine(task: Task | None = None) -> Examination:
    import psutil

    from rareflow.learning.devices import best_device, device_name

    problem = _cuda_problem()
    return Examination(
        {
            "Rareflow": version("rareflow") + ", bundled" * hasattr(sys, "frozen"),
            "Python": platform.python_version(),
            "System": f"{platform.platform()}, {psutil.virtual_memory().total / 2**30:.0f} GiB of memory",
            **{name: _version(name) for name in _LIBRARIES},
            "Device": device_name(best_device()),
            "CUDA": f"unusable: {problem}" if problem else "works",
        }
    )


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "not installed"


def _cuda_problem() -> str | None:
    import torch

    if not torch.backends.cuda.is_built():
        return "this build of torch has no CUDA. Install one that has."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU."
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the error
            # A GPU that this build has no code for is found, and fails only once it is used.
            torch.ones(2, 2, device="cuda").square().sum().item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        return f"{cause}. This torch was built for CUDA {torch.version.cuda}."
    return None
