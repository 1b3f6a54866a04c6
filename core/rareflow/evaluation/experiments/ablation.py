"""The six configurations of the TCDM paper's section 5.4.5."""

from dataclasses import replace

import numpy as np

from rareflow.errors import RareflowError
from rareflow.evaluation.comparison import Contest, Parts
from rareflow.evaluation.experiments import AblationSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.evaluation.results import Scores
from rareflow.features.ragged import Array
from rareflow.features.sequences import are_rare
from rareflow.generators.imaging.settings import TcdmSettings
from rareflow.task import Task

CONFIGURATIONS = {  # TRLS, sharpening, metadata
    "A1": (False, True, True),
    "A2": (True, True, True),
    "A3": (False, False, True),
    "A4": (True, False, True),
    "A5": (False, True, False),
    "A6": (True, True, False),
}


def ablation(bench: Bench, settings: AblationSettings, task: Task) -> Findings:
    study = bench.study(settings.classifier)
    training = study.parts.training
    if not isinstance(study.generator.settings, TcdmSettings) or training.view != "records":
        raise RareflowError("The ablation takes tcdm apart: first generate with tcdm, in the records view.")
    views = {True: Parts(*(replace(each, payloads=None) for each in study.parts)), False: bench.segments()}
    rare = are_rare(training.class_counts) & (study.parts.test.class_counts > 0)
    rows: list[list[Cell]] = []
    for done, (name, (trls, sharpen, metadata)) in enumerate(CONFIGURATIONS.items()):
        step = task.steady(f"Configuration {name}", done / len(CONFIGURATIONS))
        variant = replace(study, parts=views[trls]).refitted(step, sharpen=sharpen, metadata=metadata)
        contest = Contest(variant.new_classifier(step), variant.parts)
        samples = variant.draw(np.full(len(study.classes), settings.per_class), step)
        made, real = (contest.run(arm, step)[0] for arm in (contest.alone(samples), contest.real))
        marks = ("yes" if each else "no" for each in (trls, sharpen, metadata))
        rows.append([name, *marks, made.accuracy, made.macro_f1, _recall(made, rare), real.macro_f1])
    header = ["", "TRLS", "Sharpening", "Metadata", "Accuracy", "Macro-F1", "Rare recall", "Macro-F1, D1"]
    return Findings(
        [Table(f"{settings.classifier}, trained on generated sessions alone", header, rows)],
        [
            "Only the length branch takes part, and each row is one training run. Without TRLS, real and "
            "generated sessions are TCP payload lengths."
        ],
    )


def _recall(scores: Scores, classes: Array) -> float | None:
    return float(np.mean(scores.recall, where=classes)) if classes.any() else None
