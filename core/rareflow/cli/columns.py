"""`columns`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from rareflow.cli.output import JsonOption, ProjectArgument, show
from rareflow.workflows.columns import choose_columns


def columns_command(
    project: ProjectArgument,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="Take the labels from it.")] = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Make it a feature. Repeat it for more.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep it from every model. Repeat it for more.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Choose the label and the features of flow tables, and report what cleaning dropped."""
    cleaning = choose_columns(project, label=label_column, use=use or (), leave_out=leave_out or ())
    if as_json:
        print(json.dumps(asdict(cleaning)))
    else:
        show(*cleaning.lines(), f"Features: {', '.join(cleaning.features)}")
