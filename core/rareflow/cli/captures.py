"""`import` and `sessions`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.output import JsonOption, ProjectArgument, progress, say, show
from rareflow.errors import RareflowError
from rareflow.workflows.browsing import sessions
from rareflow.workflows.importing import LabelBy, import_captures

_SHOWN_RECORDS = 8


def import_command(
    project: ProjectArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Captures, or folders of them.")],
    label: Annotated[str | None, typer.Option(metavar="NAME", help="Give every session this label.")] = None,
    label_by: Annotated[LabelBy, typer.Option(help="What names the labels.")] = "folder",
    as_json: JsonOption = False,
) -> None:
    """Import captures, creating PROJECT if needed. A folder's sub-folders name the labels."""
    with progress() as task:
        summary = import_captures(project, paths, label=label, label_by=label_by, task=task)
    if as_json:
        print(json.dumps(asdict(summary)))
    say(*summary.lines())
    if named := [path for path in paths if os.path.abspath(path) in summary.failed]:  # noqa: PTH100
        raise RareflowError(f"{named[0]} could not be imported; the rest were.")


def sessions_command(
    project: ProjectArgument,
    where: Annotated[str, typer.Option(metavar="FILTER", help="List only the sessions that match.")] = "",
    as_json: JsonOption = False,
) -> None:
    """List the real sessions, one on each line."""
    for session, records in sessions(project, where):
        if as_json:
            print(json.dumps({**vars(session), "records": records}))
            continue
        lengths = " ".join(map(str, records[:_SHOWN_RECORDS])) + " ..." * (len(records) > _SHOWN_RECORDS)
        show(
            f"{session.id:>6}  {session.label or '-':<16} {session.protocol} {session.client} > "
            f"{session.server}  {session.server_name or '-'}  {session.excluded or lengths}"
        )
