"""Whether generated sessions agree with the class and the statistics that they were conditioned on."""

import numpy as np

from rareflow.evaluation.experiments import Downstream
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.features.packets import carrying_packets
from rareflow.features.paintings import Paintings
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, Sessions, some_of
from rareflow.features.statistics import STATISTICS, five_statistics
from rareflow.task import Task

_MOST = 1000  # sessions of a class
_SIZES = STATISTICS[:4]  # the duration is not generated


def agreement(bench: Bench, settings: Downstream, task: Task) -> Findings:
    study = bench.study(settings.classifier)
    (training, _, test), classifier = study.parts, study.new_classifier(task.steady("Preparing", 0))
    classifier.fit(classifier.inputs(training), training.labels, True, task.part(0, 0.7))

    def recognised(sessions: Sessions, label: int) -> float | None:
        if not len((some := some_of(sessions, label, _MOST)).labels):
            return None
        return float(np.mean(classifier.probabilities(classifier.inputs(some)).argmax(axis=1) == label))

    labels = np.flatnonzero(study.amounts).tolist()
    tables = [
        Table(
            f"The share that {settings.classifier}, trained on real sessions, gives the right class",
            ["Class", "Generated", "Real test sessions"],
            [[study.classes[each], recognised(study.added, each), recognised(test, each)] for each in labels],
        )
    ]
    if not isinstance(study.added, Paintings):
        return Findings(tables, ["Only a generator of images keeps each sample's statistics as a condition."])
    note = (
        "Shuffled pairs each sample with another condition of its class. Real measures real sequences "
        "against their own statistics. A sample has its condition's number of steps, which by itself "
        "brings some agreement."
    )
    return Findings([*tables, _statistics(study.added, training, labels)], [note])


def _statistics(added: Paintings, training: Examples, labels: list[int]) -> Table:
    made = [some_of(added, label, _MOST) for label in labels]
    real = [some_of(training, label, _MOST) for label in labels]
    measured, own = (_measured([each.steps for each in side]) for side in (made, real))
    errors = (
        _relative_error(measured, [each.conditions for each in made]),
        _relative_error(measured, [np.roll(each.conditions, 1, axis=0) for each in made]),
        _relative_error(own, [each.statistics for each in real]),
    )
    rows: list[list[Cell]] = [[name, *(float(each[at]) for each in errors)] for at, name in enumerate(_SIZES)]
    return Table(
        "Median relative error of each statistic", ["Statistic", "Generated", "Shuffled", "Real"], rows
    )


def _measured(parts: list[Ragged]) -> Array:
    return five_statistics(carrying_packets(Ragged.join(parts)))


def _relative_error(measured: Array, parts: list[Array]) -> Array:
    wanted = np.vstack(parts)
    return np.asarray(np.median(np.abs(measured - wanted) / np.maximum(wanted, 1), axis=0))
