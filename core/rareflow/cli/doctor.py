"""`doctor`."""

from typing import Annotated

import typer

from rareflow.cli.output import progress, show
from rareflow.errors import RareflowError
from rareflow.workflows.doctor import examine


def doctor_command(
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also run a tiny job through every generator and classifier.")
    ] = False,
) -> None:
    """Print the versions, the device, and why CUDA is unusable if it is."""
    show(*(f"{name}: {value}" for name, value in examine().facts.items()))
    if self_test:
        from rareflow.workflows.self_test import run_self_test

        with progress() as task:
            failures = run_self_test(task)
        if failures:
            raise RareflowError(f"The self-test failed: {', '.join(failures)}.")
        show("The self-test passed.")
