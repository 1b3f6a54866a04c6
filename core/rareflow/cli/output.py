"""Messages, progress and tables on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from rareflow.task import Task

ProjectArgument = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Share the work out over the Dask cluster of this scheduler."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def printable(text: str) -> str:
    """Names come from captures, and must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def show(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def show_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column is aligned left and the others right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True), sep="  ")


@contextmanager
def progress() -> Iterator[Task]:
    """A task that draws a bar on a terminal. Elsewhere only its notices are printed."""
    if not sys.stderr.isatty():
        yield Task(on_notice=say)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task("", total=1)
        yield Task(lambda stage, done: display.update(bar, description=printable(stage), completed=done), say)
