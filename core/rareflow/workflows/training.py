"""Train a detector on all of a project's labelled sessions."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.sequences import View, are_rare, capped
from rareflow.learning.method import check_seed
from rareflow.project.captures import refuse_to_overwrite
from rareflow.project.examples import default_view, load_examples, named_classes, usable_sessions
from rareflow.project.split import split_sessions
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import load_table
from rareflow.task import Task

FALSE_ALERTS = 0.01
_MOST = 100_000  # sessions of a class


@dataclass(frozen=True)
class TrainedDetector:
    pipeline: str
    view: View
    sessions: dict[str, int]
    thresholds: dict[str, float]  # of the classes that raise alerts
    validation: dict[str, float]  # the score of each pipeline tried

    def lines(self) -> list[str]:
        return [
            f"Trained {self.pipeline}, in the {self.view} view.",
            *(
                f"{name} raises an alert above a confidence of {value:.3f}."
                for name, value in self.thresholds.items()
            ),
            "Cross-validated macro-F1 of each pipeline, with extra weight on small classes:",
            *(
                f"  {score:.3f}  {title}"
                for title, score in sorted(self.validation.items(), key=lambda each: -each[1])
            ),
        ]


def train(
    project: AnyPath,
    detector: AnyPath,
    *,
    alert: Collection[str] | None = None,
    false_alerts: float = FALSE_ALERTS,
    view: View | None = None,
    generate: bool = True,
    harden: bool = False,
    seed: int = 0,
    task: Task | None = None,
) -> TrainedDetector:
    """Choose a pipeline by cross-validation, refit it on all labelled sessions and save it as one file.

    The classes `alert`, by default the rare ones, raise alerts. `false_alerts` is the share of all sessions
    that may raise a wrong one. Unless `generate` is true, no pipeline with generated sessions is tried.
    `harden` also trains on perturbed copies of the sessions, in the packets view.
    """
    task, path = task or Task(), Path(detector)
    check_seed(seed)
    if not 0 <= false_alerts <= 1:
        raise RareflowError("The false-alert budget is a share of sessions, from 0 to 1.")
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise RareflowError(f"Cannot write {path}: name a file in a folder that exists.")
    with open_project(project) as opened:
        task.report("Loading sessions", 0)
        table = load_table(opened)
        refuse_to_overwrite(table.captures, path)
        view = view or ("packets" if harden else default_view(table))
        if harden and view != "packets":
            raise RareflowError("Hardening perturbs packets, and so needs the packets view.")
        ids = usable_sessions(table, view)
        ids = ids[capped(table.labels[ids], np.full(len(table.classes), _MOST), np.random.default_rng(seed))]
        examples = load_examples(opened, table, view, split_sessions(table, ids))
    rare = are_rare(examples.class_counts)
    watched = named_classes(examples.classes, alert) if alert else rare | ~rare.any()

    from rareflow.evaluation.selection import build_detector

    made = build_detector(examples, watched, false_alerts, generate, harden, seed, task.part(0.02, 1))
    made.save(path)
    return TrainedDetector(
        made.pipeline.title,
        view,
        dict(zip(examples.classes, examples.class_counts.tolist(), strict=True)),
        {examples.classes[label]: float(made.thresholds[label]) for label in np.flatnonzero(watched)},
        made.validation,
    )
