"""Measure whether the newest synthetic set helps a classifier."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.errors import RareflowError
from rareflow.evaluation.results import Evaluation
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples
from rareflow.learning.method import Value
from rareflow.project import results, synthetic
from rareflow.project.examples import default_view, usable_sessions
from rareflow.project.session_table import SessionTable
from rareflow.project.split import MAX_TRAINING_ROWS, SURPLUS, TEST, Split, capture_groups
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.project.table import AnyTable, load_table
from rareflow.task import Task
from rareflow.workflows.cluster import connected
from rareflow.workflows.demo import DEMO_NOTE

STALE = "Stale: the labelled sessions or their columns have changed since this set was made. Generate again."


def evaluate(
    project: AnyPath,
    *,
    classifier: str = DEFAULT_CLASSIFIER,
    settings: Mapping[str, Value] | None = None,
    cluster: str | None = None,
    task: Task | None = None,
) -> Evaluation:
    """Compare the newest synthetic set with the free remedies, on the split that it was made from."""
    entry = CLASSIFIERS[classifier]
    configured = entry.configure(settings or {})
    with open_project(project) as opened, connected(cluster, task) as task:
        task.report("Loading sessions", 0)
        table = load_table(opened)
        made = current_set(opened, table)

        from rareflow.evaluation.audit import audit
        from rareflow.evaluation.embedding import embed
        from rareflow.workflows.studying import ProjectBench

        bench = ProjectBench(opened, table)
        study = bench.study(entry.name, payloads=getattr(configured, "grayscale", False))
        study, split, recipe = replace(study, classifier_settings=settings or {}), bench.split, made.recipe
        training, validation, test = study.parts
        scores, verdict, predictions = study.compare(task.part(0.05, 0.7))
        audited = audit(study.parts, study.added, _captures(table, split), recipe.seed, task.part(0.7, 1))
        counts = {
            "training": training.class_counts.tolist(),
            "validation": validation.class_counts.tolist(),
            "test": test.class_counts.tolist(),
            "generated": list(made.counts.values()),
        }
        changed = entry.changed(asdict(configured))
        spelt = ", ".join(f"{name} {value}" for name, value in changed.items())
        result = Evaluation(
            verdict,
            classifier,
            recipe.view,
            list(table.classes),
            counts,
            scores,
            _notes(table, split, test) + [f"{entry.name} ran with {spelt}."] * bool(changed),
            audited,
            embed(training, study.added, recipe.seed) if made.columns else None,
            changed,
        )
        tested = {"ids": split.sessions[split.parts == TEST], "truth": test.labels} | predictions
        results.add_evaluation(opened, made.id, asdict(result), tested)
        return result


def current_set(project: Project, table: AnyTable) -> synthetic.SyntheticSet:
    """The newest set, if it is fit to be measured."""
    if not synthetic.list_sets(project, table):
        usable_sessions(table, default_view(table))  # a project that cannot generate says why
    made = synthetic.newest_set(project, table)
    if made.stale:
        raise RareflowError(
            "The labelled sessions or their columns have changed since the synthetic set was made. It may "
            "have learnt from what are now test sessions: generate again."
        )
    return made


def _captures(table: AnyTable, split: Split) -> Array:
    """How many independent captures, or distinct rows, each class has."""
    groups, count = split.groups, len(table.classes)
    if isinstance(table, SessionTable):
        groups = capture_groups(table, split.sessions)[table.capture_of[split.sessions]]
    return np.bincount(np.unique(groups * count + table.labels[split.sessions]) % count)


def _notes(table: AnyTable, split: Split, test: Examples) -> list[str]:
    notes = [DEMO_NOTE] if table.is_demo else []
    if by_time := ", ".join(test.classes[label] for label in split.by_time):
        notes.append(
            f"Split into blocks of time, for want of three independent captures: {by_time}. Training and "
            "test sessions then come from the same capture, which flatters every score."
        )
    if large := np.unique(table.labels[split.sessions[split.parts == SURPLUS]]).tolist():
        names = ", ".join(test.classes[label] for label in large)
        notes.append(f"Every classifier trained on a random {MAX_TRAINING_ROWS:,} of the rows of: {names}.")
    if untested := ", ".join(test.classes[label] for label in np.flatnonzero(test.class_counts == 0)):
        notes.append(f"Left out of macro-F1, for want of a test session: {untested}.")
    return notes
