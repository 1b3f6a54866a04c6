"""`label`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.output import ProjectArgument, say, show, show_table
from rareflow.errors import RareflowError
from rareflow.project.label_sheet import read_text
from rareflow.project.labels import LabelEdit
from rareflow.project.servers import shared_servers
from rareflow.project.table import of_captures
from rareflow.workflows import labelling
from rareflow.workflows.browsing import overview


def label_command(
    project: ProjectArgument,
    rule: Annotated[
        list[str] | None,
        typer.Option(metavar="'FILTER -> LABEL'", help="A rule. Repeat it; the first match wins."),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file with a rule on each line.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Labels by file, or by 5-tuple and time.")
    ] = None,
    comments: Annotated[bool, typer.Option("--comments", help="Labels from pcapng comments.")] = False,
    file_names: Annotated[
        bool, typer.Option("--file-names", help="Labels from the captures' names.")
    ] = False,
    rename: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="OLD NEW", help="Rename a class, or merge it into another."),
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="FILTER", help="Keep matching sessions away from every model.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest change.")] = False,
    background: Annotated[
        bool, typer.Option("--background", help="List servers that classes share.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the counts and change nothing.")] = False,
) -> None:
    """Change labels. Without an option, list the classes."""
    proposals: list[Callable[[], LabelEdit]] = []
    if rule:
        proposals.append(lambda: labelling.label_by_rules(project, rule))
    if rules:
        proposals.append(lambda: labelling.label_by_rules(project, read_text(rules).splitlines()))
    if csv:
        proposals.append(lambda: labelling.label_from_csv(project, csv))
    if comments:
        proposals.append(lambda: labelling.label_from_comments(project))
    if file_names:
        proposals.append(lambda: labelling.label_by_file(project))
    if rename:
        proposals.append(lambda: labelling.rename_label(project, *rename))
    if ignore is not None:
        proposals.append(lambda: labelling.label_by_rules(project, [f"{ignore} -> {labelling.IGNORE}"]))
    if len(proposals) + undo + background > 1:
        raise RareflowError("Give one kind of change at a time, so that each can be undone by itself.")

    if proposals:
        edit = proposals[0]()
        show(*edit.report)
        if not dry_run:
            labelling.apply_labels(project, edit)
        say("Nothing was changed." if dry_run else f"Labelled {len(edit.sessions):,} sessions.")
    elif undo and dry_run:
        say(f"Would undo: {overview(project).last_label_edit or 'nothing'}")
    elif undo:
        say(f"Undid: {labelling.undo_labels(project)}")
    elif background:
        _show_background(project)
    else:
        _show_classes(project)


def _show_classes(project: Path) -> None:
    state = overview(project)
    rows = [
        (name, count, state.tls_sessions_per_class[name]) for name, count in state.sessions_per_class.items()
    ]
    others = [(labelling.NO_LABEL, state.unlabelled, ""), (labelling.IGNORE, state.ignored, "")]
    lines = [
        ("class", "rows" if state.cleaning else "sessions", "with TLS"),
        *rows,
        *(r for r in others if r[1]),
    ]
    show_table([line[:2] if state.cleaning else line for line in lines])


def _show_background(project: Path) -> None:
    servers = shared_servers(of_captures(overview(project).table, "Finding background traffic"))
    show_table(
        [("server", "classes", "sessions"), *((s.name, len(s.classes), len(s.sessions)) for s in servers)]
    )
    if servers:
        say("To drop them all: --ignore 'shared > 1'")
