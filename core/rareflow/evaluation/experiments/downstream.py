"""What samples do for a classifier: over seeds, over amounts, and on hosts or applications never seen."""

from dataclasses import replace
from itertools import starmap

import numpy as np

from rareflow.evaluation.comparison import Contest, run_all
from rareflow.evaluation.experiments import HoldoutSettings, RepeatSettings, SweepSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.evaluation.results import AUGMENTED, GENERATED_ONLY, TITLES
from rareflow.evaluation.study import Study, compare_all
from rareflow.evaluation.tuning import top_up
from rareflow.features.sequences import ranks_in_class
from rareflow.learning.method import MAX_SEED
from rareflow.task import Piece, Task

_CONFIGURATIONS = {"D1": "real", "D2": AUGMENTED, "D3": GENERATED_ONLY}
_SWEPT = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 1)  # of the most


def _mean_and_deviation(values: list[float]) -> list[Cell]:
    return [float(np.mean(values)), float(np.std(values, ddof=1))]


def repeats(bench: Bench, settings: RepeatSettings, task: Task) -> Findings:
    first = bench.study(settings.classifier)

    def seeded(run: int, whole: Task) -> tuple[Study, Task]:
        step = whole.part(0, 1, f"Seed {run + 1} of {settings.seeds}")
        study = replace(first, seed=(first.seed + 2 * run) % MAX_SEED)  # each run draws on two seeds
        if run:
            study = study.refitted(step.part(0, 0.2)) if settings.refit else study
            study = replace(study, added=study.draw(first.amounts, step.part(0.2, 0.3)))
        return study, step.part(0.3, 1)

    runs = [each.scores for each in compare_all(starmap(seeded, enumerate(task.parts(settings.seeds))), task)]
    overall: list[list[Cell]] = [
        [
            title,
            *_mean_and_deviation([each[arm].accuracy for each in runs]),
            *_mean_and_deviation([each[arm].macro_f1 for each in runs]),
        ]
        for arm, title in TITLES.items()
    ]
    recalls: list[list[Cell]] = [[name] for name in first.classes]
    for label, row in enumerate(recalls):
        for arm in _CONFIGURATIONS.values():
            row += _mean_and_deviation([each[arm].recall[label] for each in runs])
    tables = [
        Table(
            f"Means of {settings.seeds} seeds", ["Trained on", "Accuracy", "SD", "Macro-F1", "SD"], overall
        ),
        Table("Recall", ["Class", *(title for name in _CONFIGURATIONS for title in (name, "SD"))], recalls),
    ]
    renewed = "a generator, samples" if settings.refit else "samples"
    note = (
        f"Each seed has {renewed} and a classifier of its own. All share one split, whose luck SD leaves out."
    )
    return Findings(tables, [note])


def sweep(bench: Bench, settings: SweepSettings, task: Task) -> Findings:
    study = bench.study(settings.classifier)
    chosen = np.flatnonzero(study.amounts)
    pool = study.draw((study.amounts > 0) * settings.per_class, task.part(0, 0.5))
    contest, ranks = (
        Contest(study.new_classifier(task.steady("Preparing", 0.5)), study.parts),
        ranks_in_class(pool.labels),
    )
    amounts = sorted({0, *(round(share * settings.per_class) for share in _SWEPT)})
    per_class: list[list[Cell]] = []
    overall: list[list[Cell]] = []
    trials = (
        Piece(
            contest,
            contest.augmented(pool.take(np.flatnonzero(ranks < amount))) if amount else contest.real,
            step.part(0, 1, f"With {amount:,} a class"),
        )
        for amount, step in zip(amounts, task.part(0.5, 1).parts(len(amounts)), strict=True)
    )
    for amount, (scores, _) in zip(amounts, run_all(trials, task), strict=True):
        per_class.append([amount, *(scores.f1[label] for label in chosen)])
        overall.append([amount, scores.validation_macro_f1, scores.macro_f1])
    added = "Generated a class"
    tables = [
        Table(
            "F1 on real test sessions", [added, *(study.classes[each] for each in chosen)], per_class, True
        ),
        Table("Macro-F1", [added, "Validation", "Test"], overall),
    ]
    return Findings(tables, ["Pick an amount by the validation column: picking by test would flatter it."])


def holdout(bench: Bench, settings: HoldoutSettings, task: Task) -> Findings:
    usual = bench.study(settings.classifier)
    parts, too_few = bench.held_out_by(settings.by, usual.classifier.reads_payloads)
    # The set's own variety and amounts were chosen with sessions that are now held out.
    variety = max(usual.generator.varieties) if usual.purpose == "training" else 0
    unseen = replace(usual, parts=parts, variety=variety).refitted(task.part(0, 0.4))
    amounts = top_up(parts.training.class_counts, usual.amounts > 0, 1)
    amounts = amounts if amounts.any() else usual.amounts
    unseen = replace(unseen, added=unseen.draw(amounts, task.part(0.4, 0.5)))
    (before, *_), (after, verdict, _) = (
        usual.compare(task.part(0.5, 0.75)),
        unseen.compare(task.part(0.75, 1)),
    )
    held = f"{settings.by.capitalize()}s held out"
    tables = [
        Table(
            "Macro-F1",
            ["Trained on", "Captures held out", held],
            [[title, before[arm].macro_f1, after[arm].macro_f1] for arm, title in TITLES.items()],
        ),
        Table(
            f"Recall, {held.lower()}",
            ["Class", "Test sessions", *_CONFIGURATIONS],
            [
                [
                    name,
                    int(parts.test.class_counts[label]),
                    *(after[arm].recall[label] for arm in _CONFIGURATIONS.values()),
                ]
                for label, name in enumerate(usual.classes)
            ],
        ),
    ]
    notes = [f"{held}: {verdict.outcome}, {verdict.difference:+.3f} against {TITLES[verdict.rival]}."]
    if too_few:
        notes.append(
            f"Split by time, for want of three {settings.by}s, and so not unseen: {', '.join(too_few)}."
        )
    return Findings(tables, notes)
