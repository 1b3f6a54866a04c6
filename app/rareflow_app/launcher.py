"""The `rareflow` program: a command if one is named, and otherwise the window."""

import sys
from pathlib import Path

from rareflow import cli
from rareflow.project.store import is_project
from rareflow.workflows import isolated


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == [isolated.SERVE]:
        return isolated.serve()
    if len(arguments) > 1 or any(each in cli.COMMANDS or each.startswith("-") for each in arguments):
        cli.main(arguments)
    project = Path(arguments[0]) if arguments else None
    if project and not is_project(project):
        sys.exit(f"Error: {project} is neither a Rareflow project nor a command: see rareflow --help.")

    from rareflow_app.window import run

    sys.exit(run(project))
