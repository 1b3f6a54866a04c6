"""`experiment`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.options import given, with_settings
from rareflow.cli.output import JsonOption, ProjectArgument, progress, show, show_table
from rareflow.evaluation.experiments import EXPERIMENTS
from rareflow.evaluation.experiments.report import Cell
from rareflow.learning.method import Value
from rareflow.workflows.experimenting import experiment

_NAMES = " ".join(f"{each.name}: {each.summary}" for each in EXPERIMENTS.values())


@with_settings(EXPERIMENTS)
def experiment_command(
    project: ProjectArgument,
    name: Annotated[str, typer.Argument(metavar="NAME", help=_NAMES)],
    weights: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Inception-v3 as safetensors, for FID. By default it is fetched once."
        ),
    ] = None,
    as_json: JsonOption = False,
    **settings: Value | None,
) -> None:
    """Run an experiment on the newest synthetic set. robustness needs none."""
    with progress() as task:
        report = experiment(project, name, settings=given(settings), weights=weights, task=task)
    if as_json:
        print(json.dumps(asdict(report)))
        return
    show(f"{report.subject}.")
    for table in report.tables:
        show("", f"{table.title}:")
        show_table([table.header, *([_text(cell) for cell in row] for row in table.rows)])
    show("", *report.notes)


def _text(cell: Cell) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else "" if cell is None else str(cell)
