"""`experiment`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.options import given, with_settings
from rareflow.cli.output import ClusterOption, JsonOption, ProjectArgument, progress, show, show_table
from rareflow.evaluation.experiments import EXPERIMENTS
from rareflow.evaluation.style import cell_text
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
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
    **settings: Value | None,
) -> None:
    """Run an experiment on the newest synthetic set, or on the real sessions alone."""
    with progress() as task:
        report = experiment(
            project, name, settings=given(settings), weights=weights, cluster=cluster, task=task
        )
    if as_json:
        print(json.dumps(asdict(report)))
        return
    show(f"{report.subject}.")
    for table in (each for each in report.tables if each.is_readable):
        show("", f"{table.title}:")
        show_table([table.header, *([cell_text(cell) for cell in row] for row in table.rows)])
    show("", *report.notes)
