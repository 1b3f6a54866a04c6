"""`generate`, `evaluate` and `export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.cli.options import given, with_settings
from rareflow.cli.output import JsonOption, ProjectArgument, progress, say, show, show_table
from rareflow.evaluation.results import AUGMENTED, TITLES, Evaluation
from rareflow.features.sequences import View
from rareflow.generators import GENERATORS
from rareflow.generators.base import Purpose
from rareflow.learning.method import Value
from rareflow.workflows.estimating import Estimate, estimate
from rareflow.workflows.evaluating import evaluate
from rareflow.workflows.exporting import FORMATS, export
from rareflow.workflows.generating import generate

ViewOption = Annotated[
    View | None, typer.Option(help="By default records if every class has TLS, and table for flow tables.")
]
SeedOption = Annotated[int, typer.Option(metavar="S", help="The same seed gives the same result.")]


@with_settings(GENERATORS)
def generate_command(
    project: ProjectArgument,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of: {', '.join(GENERATORS)}. By default the view's first."),
    ] = None,
    purpose: Annotated[
        Purpose, typer.Option(help="To teach a classifier most, or to look most real.")
    ] = "training",
    per_class: Annotated[int | None, typer.Option(metavar="N", help="Give every class N sessions.")] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="Only this class. Repeat it for more.")
    ] = None,
    view: ViewOption = None,
    seed: SeedOption = 0,
    only_estimate: Annotated[
        bool, typer.Option("--estimate", help="For a generator of images: only say what it would take.")
    ] = False,
    **settings: Value | None,
) -> None:
    """Train a generator, and top up the rare classes with its samples."""
    options: dict[str, Any] = {
        "method": method,
        "purpose": purpose,
        "per_class": per_class,
        "classes": classes or None,
        "view": view,
        "seed": seed,
        "settings": given(settings),
    }
    with progress() as task:
        result = (estimate if only_estimate else generate)(project, **options, task=task)
    if isinstance(result, Estimate):
        show(*result.lines())
    else:
        say(f"Generated {result.description}.")


@with_settings(CLASSIFIERS)
def evaluate_command(
    project: ProjectArgument,
    classifier: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of: {', '.join(CLASSIFIERS)}.")
    ] = DEFAULT_CLASSIFIER,
    as_json: JsonOption = False,
    **settings: Value | None,
) -> None:
    """Compare the newest synthetic set with the free remedies, on held-out real sessions."""
    with progress() as task:
        result = evaluate(project, classifier=classifier, settings=given(settings), task=task)
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        _show_evaluation(result)


def _show_evaluation(result: Evaluation) -> None:
    show(result.verdict.sentence, *result.notes, "")
    arms = [(TITLES[name], f"{s.accuracy:.3f}", f"{s.macro_f1:.3f}") for name, s in result.scores.items()]
    show_table([("trained on", "accuracy", "macro-F1"), *arms])
    ours, rival = result.scores[AUGMENTED], result.scores[result.verdict.rival]
    scores = [[f"{value:.3f}" for value in each] for each in (ours.precision, ours.recall, ours.f1, rival.f1)]
    header = ("class", *result.sessions, "precision", "recall", "F1", f"F1, {result.verdict.rival}")
    show("", f"{TITLES[AUGMENTED]}:")
    show_table([header, *zip(result.classes, *result.sessions.values(), *scores, strict=True)])
    show("")
    matrix = [(name, *row) for name, row in zip(result.classes, ours.confusion, strict=True)]
    show_table([("true \\ predicted", *result.classes), *matrix])
    show("", "Generated against held-out real sessions, with real sessions' figures in brackets:")
    show_table(result.audit.realism_table())
    show("")
    show_table(result.audit.split_table())
    show("", *result.audit.findings)


def export_command(
    project: ProjectArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Ends in one of {', '.join(FORMATS)}.")],
) -> None:
    """Write the newest synthetic set to a file."""
    with progress() as task:
        made = export(project, file, task=task)
    say(f"Wrote {sum(made.counts.values()):,} synthetic {made.noun} to {file}.")
    if made.stale:
        say("The set is stale: the labelled sessions have changed since it was made.")
