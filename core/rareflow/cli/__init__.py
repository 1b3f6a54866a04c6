"""The command line. Data goes to stdout; progress and messages go to stderr."""

import os
import sys

import typer

from rareflow.cli import captures, columns, detectors, doctor, experiments, labels, models
from rareflow.cli.output import say
from rareflow.errors import RareflowError
from rareflow.workflows.isolated import collect_rarely

app = typer.Typer(
    help="Generate more of your rare network traffic, and see whether the detector improved. "
    "Run `rareflow` or `rareflow PROJECT` for the window.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS = {
    "import": captures.import_command,
    "sessions": captures.sessions_command,
    "label": labels.label_command,
    "columns": columns.columns_command,
    "generate": models.generate_command,
    "sample": models.sample_command,
    "evaluate": models.evaluate_command,
    "experiment": experiments.experiment_command,
    "report": models.report_command,
    "export": models.export_command,
    "train": detectors.train_command,
    "detect": detectors.detect_command,
    "perturb": detectors.perturb_command,
    "doctor": doctor.doctor_command,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def main(arguments: list[str] | None = None) -> None:
    collect_rarely()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = app(arguments, prog_name="rareflow", standalone_mode=False)
        sys.stdout.flush()
    except RareflowError as error:
        say(f"Error: {error}")
        status = 1
    except typer.TyperException as error:
        say(f"Error: {error.format_message()}")
        status = 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status or 0)
