"""The newest set of each generator, side by side."""

import numpy as np

from rareflow.evaluation.comparison import Comparison
from rareflow.evaluation.experiments import Downstream
from rareflow.evaluation.experiments.bench import Bench, Entrant
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.evaluation.experiments.similarity import EIGHT_BIT, LEAST, MOST, Viewer
from rareflow.evaluation.inception import Inception, NoWeights, fid
from rareflow.evaluation.realism import ks_distance
from rareflow.evaluation.results import AUGMENTED, GENERATED_ONLY, TITLES
from rareflow.evaluation.study import Study, compare_all
from rareflow.features.images import KINDS, Kind
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions, some_of
from rareflow.task import Task


class _Reference:
    """Training sessions, which every set is compared with at one size."""

    def __init__(self, training: Examples, sizes: dict[int, int], inception: Inception | None) -> None:
        self._training, self._sizes, self._inception = training, sizes, inception
        self._known: dict[tuple[int, bool], dict[Kind, Array]] = {}

    def measure(self, sessions: Sessions, sharpen: bool, task: Task) -> list[Cell]:
        """The FID of each kind and the KS distance of lengths, as means over the classes."""
        rows = []
        for label, size in self._sizes.items():
            row = []
            if self._inception:
                viewer = Viewer(self._inception, sharpen)
                if (label, sharpen) not in self._known:
                    self._known[label, sharpen] = viewer.features(self._training, label, size, task)
                made = viewer.features(sessions, label, size, task)
                row = [fid(self._known[label, sharpen][kind], made[kind]) for kind in KINDS]
            sides = (some_of(each, label, size).steps.values["length"] for each in (self._training, sessions))
            rows.append([*row, ks_distance(*sides)])
        means: list[Cell] = np.mean(rows, axis=0).tolist() if rows else []
        return [None] * (len(KINDS) + 1 - len(means)) + means


def side_by_side(bench: Bench, settings: Downstream, task: Task) -> Findings:
    entrants = bench.entrants()
    studies = [bench.study(settings.classifier, each.id, payloads=True) for each in entrants]
    of_rows = studies[0].parts.training.view == "table"
    tables, notes = ([], []) if of_rows else _likeness(bench, entrants, studies, task.part(0, 0.5))
    rows: list[list[Cell]] = []
    steps = (
        step.part(0, 1, f"Measuring {entrant.title}")
        for entrant, step in zip(entrants, task.part(0.5, 1).parts(len(studies)), strict=True)
    )
    comparisons = compare_all(zip(studies, steps, strict=True), task)
    for entrant, study, comparison in zip(entrants, studies, comparisons, strict=True):
        seconds = None if entrant.seconds is None else round(entrant.seconds)
        rows.append([entrant.title, *_utility(study, comparison), seconds, entrant.hardware])
    header = ["Method", "Generated", "D2", "D3", "D1", "Free remedy", "Its score", "Verdict", "Seconds", "On"]
    return Findings(
        [*tables, Table(f"Macro-F1 of {settings.classifier} on real test sessions", header, rows)],
        [*notes, "D1 is real only, D2 real plus generated, and D3 generated only."],
    )


def _likeness(bench: Bench, entrants: list[Entrant], studies: list[Study], task: Task) -> Findings:
    (training, validation, test), notes = studies[0].parts, [EIGHT_BIT]
    held_out = validation.join(test)
    sizes = np.min(
        [training.class_counts, held_out.class_counts, *(each.amounts for each in studies)], axis=0
    )
    compared = {label: min(size, MOST) for label, size in enumerate(sizes.tolist()) if size >= LEAST}
    try:
        inception = Inception(bench.weights, task)
    except NoWeights as error:
        inception = None
        notes.append(str(error))
    reference, share = _Reference(training, compared, inception), 1 / (len(studies) + 1)
    rows: list[list[Cell]] = []
    for done, (entrant, study) in enumerate(zip(entrants, studies, strict=True)):
        step = task.steady(f"Measuring {entrant.title}", done * share)
        rows.append([entrant.title, *reference.measure(study.added, study.sharpen, step), entrant.valid])
    floor = reference.measure(held_out, True, task.steady("Measuring the floor", 1 - share))
    sides = ", ".join(f"{training.classes[label]} {size}" for label, size in compared.items())
    notes.append(f"Sessions a side: {sides}." if sides else "No class was generated in all of the sets.")
    table = Table(
        "Likeness to training sessions, as a mean over the classes",
        ["Method", "FID, GASF", "FID, payload", "KS length", "Valid lengths"],
        [*rows, ["held-out real sessions", *floor, None]],
    )
    return Findings([table], notes)


def _utility(study: Study, comparison: Comparison) -> list[Cell]:
    scores, verdict, _ = comparison
    arms = (scores[name].macro_f1 for name in (AUGMENTED, GENERATED_ONLY, "real"))
    return [
        len(study.added.labels),
        *arms,
        TITLES[verdict.rival],
        scores[verdict.rival].macro_f1,
        verdict.outcome,
    ]
