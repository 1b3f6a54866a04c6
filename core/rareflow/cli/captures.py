"""`import` and `sessions`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.output import ClusterOption, JsonOption, ProjectArgument, progress, say, show
from rareflow.errors import RareflowError
from rareflow.project.session_table import Session
from rareflow.workflows.browsing import sessions
from rareflow.workflows.finding import LabelBy, absolute
from rareflow.workflows.table_importing import import_files

_SHOWN_RECORDS = 8
PathsArgument = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Captures or flow tables, or folders of them.")
]


def import_command(
    project: ProjectArgument,
    paths: PathsArgument,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="Give every session this label.")] = None,
    label_by: Annotated[LabelBy, typer.Option(help="What names the labels.")] = "folder",
    label_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of a flow table that holds its labels.")
    ] = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import captures or flow tables, creating PROJECT if needed. Sub-folders or a column give labels."""
    with progress() as task:
        summary = import_files(
            project,
            paths,
            label=label,
            label_by=label_by,
            label_column=label_column,
            cluster=cluster,
            task=task,
        )
    if as_json:
        print(json.dumps(asdict(summary)))
    say(*summary.lines())
    refuse_named_failures(paths, summary.failed)


def refuse_named_failures(paths: list[Path], failed: dict[str, str]) -> None:
    """A stray file in a folder is no failure, but one that the user named is."""
    if named := [path for path in paths if str(absolute(path)) in failed]:
        raise RareflowError(f"{named[0]} could not be read; the rest were.")


def sessions_command(
    project: ProjectArgument,
    where: Annotated[str, typer.Option(metavar="FILTER", help="List only the sessions that match.")] = "",
    as_json: JsonOption = False,
) -> None:
    """List the imported sessions or rows, one on each line."""
    for session, records in sessions(project, where):
        if as_json:
            print(json.dumps({**vars(session), "records": records}))
            continue
        if not isinstance(session, Session):
            values = "  ".join(map(str, list(session.values.values())[:_SHOWN_RECORDS]))
            show(f"{session.id:>6}  {session.label or '-':<16} {session.excluded or values + ' ...'}")
            continue
        lengths = " ".join(map(str, records[:_SHOWN_RECORDS])) + " ..." * (len(records) > _SHOWN_RECORDS)
        show(
            f"{session.id:>6}  {session.label or '-':<16} {session.protocol} {session.client} > "
            f"{session.server}  {session.server_name or '-'}  {session.excluded or lengths}"
        )
