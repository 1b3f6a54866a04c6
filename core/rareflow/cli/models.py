"""`generate`, `sample`, `evaluate`, `report` and `export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.cli.options import given, with_settings
from rareflow.cli.output import ClusterOption, JsonOption, ProjectArgument, progress, say, show, show_table
from rareflow.errors import RareflowError
from rareflow.evaluation.results import AUGMENTED, TITLES, Evaluation
from rareflow.evaluation.style import cell_text
from rareflow.features.sequences import View
from rareflow.generators import GENERATORS
from rareflow.generators.base import Purpose
from rareflow.learning import ranks
from rareflow.learning.method import Value
from rareflow.workflows.estimating import estimate, shortened
from rareflow.workflows.evaluating import evaluate
from rareflow.workflows.exporting import FORMATS, export
from rareflow.workflows.generating import follow, generate, sample
from rareflow.workflows.reporting import report

ViewOption = Annotated[
    View | None, typer.Option(help="By default records if every class has TLS, and table for flow tables.")
]
PerClassOption = Annotated[int | None, typer.Option(metavar="N", help="Give every class N sessions.")]
ClassesOption = Annotated[
    list[str] | None, typer.Option("--class", metavar="NAME", help="Only this class. Repeat it for more.")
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
    per_class: PerClassOption = None,
    classes: ClassesOption = None,
    view: ViewOption = None,
    seed: SeedOption = 0,
    only_estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would take.")] = False,
    budget: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", min=0, help="Shorten the training to take about this long at most."),
    ] = None,
    cluster: ClusterOption = None,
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
    if ranks.count() > 1 and (only_estimate or budget is not None):
        raise RareflowError("--estimate and --budget time a single process: run them without torchrun.")
    if ranks.is_follower():
        return follow(project, **options)
    with progress() as task:
        if budget is not None and (shorter := estimate(project, **options, task=task).within(budget)):
            say(shortened(shorter))
            options["settings"] |= shorter
        if only_estimate:
            show(*estimate(project, **options, task=task).lines())
        else:
            say(f"Generated {generate(project, **options, cluster=cluster, task=task).description}.")


def sample_command(
    project: ProjectArgument,
    per_class: PerClassOption = None,
    classes: ClassesOption = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="By default each set has a new one.")] = None,
    cluster: ClusterOption = None,
) -> None:
    """Draw a new set from the newest set's generator, without training it again."""
    with progress() as task:
        made = sample(
            project, per_class=per_class, classes=classes or None, seed=seed, cluster=cluster, task=task
        )
    say(f"Generated {made.description}.")


@with_settings(CLASSIFIERS)
def evaluate_command(
    project: ProjectArgument,
    classifier: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of: {', '.join(CLASSIFIERS)}.")
    ] = DEFAULT_CLASSIFIER,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
    **settings: Value | None,
) -> None:
    """Compare the newest synthetic set with the free remedies, on held-out real sessions."""
    with progress() as task:
        result = evaluate(
            project, classifier=classifier, settings=given(settings), cluster=cluster, task=task
        )
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        _show_evaluation(result)


def _show_evaluation(result: Evaluation) -> None:
    show(result.verdict.sentence, *result.notes, "")
    show_table([list(map(cell_text, row)) for row in result.class_table()])
    show("")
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


def report_command(
    project: ProjectArgument, file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .html.")]
) -> None:
    """Write the newest evaluation and the experiments as one HTML file."""
    report(project, file)
    say(f"Wrote {file}.")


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
