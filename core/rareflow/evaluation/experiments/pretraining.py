"""The flow transformer paper's figures 5 and 6: each way to train its classifier, and a forest."""

from dataclasses import replace
from itertools import product

import numpy as np

from rareflow.classifiers import CLASSIFIERS
from rareflow.classifiers.forest import Forest
from rareflow.classifiers.settings import ForestSettings
from rareflow.evaluation.comparison import Contest
from rareflow.evaluation.experiments import PaperSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table, split_notes
from rareflow.evaluation.verdict import paired_intervals
from rareflow.features.ragged import Array, Ragged
from rareflow.task import Task

_SOURCES = {"none": "nothing", "this": "this project", "other": "the other project", "all": "both"}
_WAYS = {
    f"{'Frozen' if frozen else 'Tuned'}, {first}": {"frozen": frozen, "first_token": first}
    for frozen, first in product((False, True), ("masked", "generic"))
}
_PACKETS, _TREES = 20, 100


class _RawForest(Forest):
    """The paper's rival, which sees what the transformer sees."""

    def features(self, steps: Ragged) -> Array:
        return np.hstack([steps.padded(steps.values[name], _PACKETS) for name in ("length", "gap")])


def pretraining(bench: Bench, settings: PaperSettings, task: Task) -> Findings:
    parts, by_time = bench.packets(False, True, settings.seed)
    method, classes, seed = CLASSIFIERS["transformer"], len(parts.test.classes), settings.seed
    usual = method.configure(settings.of_method)
    parts, sources = bench.supply(parts, usual), list(_SOURCES)[: 4 if settings.other else 2]
    rows: list[list[Cell]] = []
    results = {}
    for source, step in zip(sources, task.parts(len(sources)), strict=True):
        classifier = method.load()(classes, replace(usual, pretrain=source), seed)
        classifier.prepare(parts.training, step.part(0, 0.4))
        contest = Contest(classifier, parts)
        for (way, changes), own in zip(_WAYS.items(), step.part(0.4, 1).parts(len(_WAYS)), strict=True):
            classifier.settings = replace(classifier.settings, **changes)
            results[source, way] = contest.run(contest.real, own)
        rows.append([_SOURCES[source], *(results[source, way][0].macro_f1 for way in _WAYS)])
    source, way = max(results, key=lambda each: results[each][0].validation_macro_f1)
    forest = Contest(_RawForest(classes, ForestSettings(_TREES), seed), parts)
    theirs, guesses = forest.run(forest.real, task.steady("Training the forest", 1))
    compared: list[list[Cell]] = [
        [f"forest of {_TREES} trees", theirs.accuracy, theirs.macro_f1, None, None, None]
    ]
    for title, (ours, predicted) in {
        "transformer from scratch": results["none", "Tuned, masked"],
        "transformer with its defaults": results["all" if settings.other else "this", "Tuned, masked"],
        "transformer that validation chose": results[source, way],
    }.items():
        interval = paired_intervals(parts.test, predicted, guesses, seed)[0]
        compared.append([title, ours.accuracy, ours.macro_f1, ours.macro_f1 - theirs.macro_f1, *interval])
    tables = [
        Table(
            "Against a forest on the same packets",
            ["Classifier", "Accuracy", "Macro-F1", "Gain", "From", "To"],
            compared,
        ),
        Table("Macro-F1 of each way to train", ["Pre-trained on", *_WAYS], rows),
    ]
    notes = [
        f"Validation chose: {way.lower()}, pre-trained on {_SOURCES[source]}.",
        "From and To bound the gain's 95% interval, by a bootstrap over captures.",
        "As in the paper, no classifier has class weights.",
    ]
    return Findings(tables, notes + split_notes(by_time))
