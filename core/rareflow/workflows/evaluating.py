"""Measure whether the newest synthetic set helps a classifier."""

from dataclasses import asdict

import numpy as np

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.errors import RareflowError
from rareflow.evaluation.results import Evaluation
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples
from rareflow.generators import GENERATORS
from rareflow.generators.base import Samples
from rareflow.project import synthetic
from rareflow.project.examples import default_view, load_examples, usable_sessions
from rareflow.project.split import TEST, TRAINING, VALIDATION, Split, capture_groups
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import SessionTable, load_table
from rareflow.task import Task
from rareflow.workflows.demo import DEMO_NOTE

_MAX_ALONE = 2000  # sessions per class for the classifier that sees generated ones only


def evaluate(
    project: AnyPath, *, classifier: str = DEFAULT_CLASSIFIER, task: Task | None = None
) -> Evaluation:
    """Compare the newest synthetic set with the free remedies, on the split that it was made from."""
    task, entry = task or Task(), CLASSIFIERS[classifier]
    with open_project(project) as opened:
        task.report("Loading sessions", 0)
        table = load_table(opened)
        if not synthetic.list_sets(opened, table):
            usable_sessions(table, default_view(table))  # a project that cannot generate says why
        made = synthetic.newest_set(opened, table)
        if made.stale:
            raise RareflowError(
                "The labelled sessions have changed since the synthetic set was made, so it may have "
                "learnt from what are now test sessions: generate again."
            )
        recipe, split = made.recipe, synthetic.read_split(opened, made.id)
        training, validation, test = (
            load_examples(opened, table, recipe.view, split, part) for part in (TRAINING, VALIDATION, TEST)
        )
        if not len(test):
            raise RareflowError(
                "There are too few sessions to hold any out for testing: import more captures."
            )

        from rareflow.evaluation.audit import audit
        from rareflow.evaluation.comparison import compare

        method = GENERATORS[recipe.method]
        generator = method.load()(synthetic.read_weights(opened, made.id), method.configure(recipe.settings))
        each = np.full(len(table.classes), min(training.class_counts.max(), _MAX_ALONE))
        alone = generator.samples(each, recipe.variety, recipe.seed + 1, task.part(0.05, 0.4))
        added = Samples.join([Samples(*batch[:2]) for batch in synthetic.read_samples(opened, made.id)])
        model = entry.load()(len(table.classes), entry.configure({}), recipe.seed)
        scores, verdict = compare(model, (training, validation, test), added, alone, task.part(0.4, 0.7))
        audited = audit(
            (training, validation, test), added, _captures(table, split), recipe.seed, task.part(0.7, 1)
        )
        counts = {
            "training": training.class_counts.tolist(),
            "validation": validation.class_counts.tolist(),
            "test": test.class_counts.tolist(),
            "generated": list(made.counts.values()),
        }
        result = Evaluation(
            verdict,
            classifier,
            recipe.view,
            list(table.classes),
            counts,
            scores,
            _notes(table, split, test),
            audited,
        )
        synthetic.add_evaluation(opened, made.id, asdict(result))
        return result


def _captures(table: SessionTable, split: Split) -> Array:
    """How many independent captures each class has."""
    groups = capture_groups(table, split.sessions)[table.capture_of[split.sessions]]
    return np.bincount(np.unique([table.labels[split.sessions], groups], axis=1)[0])


def _notes(table: SessionTable, split: Split, test: Examples) -> list[str]:
    notes = [DEMO_NOTE] if table.is_demo else []
    if by_time := ", ".join(test.classes[label] for label in split.by_time):
        notes.append(
            f"Split into blocks of time, for want of three independent captures: {by_time}. Training and "
            "test sessions then come from the same capture, which flatters every score."
        )
    if untested := ", ".join(test.classes[label] for label in np.flatnonzero(test.class_counts == 0)):
        notes.append(f"Left out of macro-F1, for want of a test session: {untested}.")
    return notes
