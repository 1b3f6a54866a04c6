"""`train`, `detect` and `perturb`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rareflow.cli.captures import PathsArgument, refuse_named_failures
from rareflow.cli.models import SeedOption, ViewOption
from rareflow.cli.output import JsonOption, ProjectArgument, progress, say
from rareflow.errors import RareflowError
from rareflow.features.noise import Noise
from rareflow.task import Task
from rareflow.workflows.detecting import detect, detect_to_file
from rareflow.workflows.detections import DetectionSummary, write_detections
from rareflow.workflows.perturbing import perturb
from rareflow.workflows.ranking import rank
from rareflow.workflows.training import FALSE_ALERTS, train

DetectorArgument = Annotated[Path, typer.Argument(metavar="DETECTOR", help="The detector's file.")]


def train_command(
    project: ProjectArgument,
    detector: DetectorArgument,
    alert: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A class that raises alerts; by default the rare ones. Repeat it for more."
        ),
    ] = None,
    false_alerts: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of sessions that may raise a wrong alert.")
    ] = FALSE_ALERTS,
    generate: Annotated[
        bool, typer.Option(help="Also try pipelines with generated sessions, which is slower.")
    ] = True,
    harden: Annotated[
        bool,
        typer.Option(
            "--harden", help="Also train on delayed, padded and dummy packets, in the packets view."
        ),
    ] = False,
    view: ViewOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Choose a pipeline by validation, refit it on all labelled sessions, and save it."""
    with progress() as task:
        made = train(
            project,
            detector,
            alert=alert,
            false_alerts=false_alerts,
            view=view,
            generate=generate,
            harden=harden,
            seed=seed,
            task=task,
        )
    if as_json:
        print(json.dumps(asdict(made)))
    say(*made.lines())


def detect_command(
    detector: DetectorArgument,
    paths: PathsArgument,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .csv or .jsonl file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines, not CSV.")] = False,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Print only the N most urgent, as JSON lines with a reason."),
    ] = None,
) -> None:
    """Score each session of some captures, or each row of some flow tables."""
    if top and output:
        raise RareflowError("--top prints its results: leave out --output.")
    if top:
        with progress() as task:
            ranking = rank(detector, paths, most=top, task=task)
        summary = ranking.summary
        for each in ranking.findings:
            print(json.dumps(each.detection | {"reason": each.reason, "nearest": each.nearest_id}))
    elif output:
        with progress() as task:
            summary = detect_to_file(detector, paths, output, task=task)
    else:  # a progress bar would get in the way of the results
        summary = DetectionSummary()
        write_detections(
            sys.stdout, detect(detector, paths, summary=summary, task=Task(on_notice=say)), as_json
        )
    say(*summary.lines())
    refuse_named_failures(paths, summary.failed)


def perturb_command(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="It is not changed.")],
    copy: Annotated[Path, typer.Argument(metavar="COPY", help="Ends in .pcapng.")],
    noise: Annotated[Noise, typer.Option(help="What the attacker does.")] = "dummies",
    share: Annotated[float, typer.Option(metavar="SHARE", help="Each packet's chance, from 0 to 1.")] = 0.3,
    seed: SeedOption = 0,
) -> None:
    """Write a copy of a capture with an attacker's noise, to test a detector with."""
    with progress() as task:
        result = perturb(capture, copy, noise=noise, share=share, seed=seed, task=task)
    say(*result.lines())
