"""The DA-Transfer paper's section 4: the method, its ablations and its rivals, on few target packets."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

from rareflow.classifiers import CLASSIFIERS
from rareflow.classifiers.neural import Lesson, Scorer, applied, class_probabilities
from rareflow.classifiers.transfer.mapping import mmd
from rareflow.classifiers.transfer.model import Transfer, packets_of, votes
from rareflow.classifiers.transfer.networks import CONVOLUTIONS, LAYERS, CnnLstm, deep_packet, table_3
from rareflow.classifiers.transfer.probing import recommended_depth
from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.curves import GRID, curves
from rareflow.evaluation.embedding import t_sne
from rareflow.evaluation.experiments import TransferSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table, split_notes
from rareflow.evaluation.metrics import class_totals, confusion, macro_f1
from rareflow.evaluation.verdict import paired_intervals
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples
from rareflow.task import Task

OURS, DIRECT, EVERY_DEPTH = "DA-Transfer", "direct training", "best of every depth"
_MAPPER_ALONE, _FREEZING_ALONE = "mapper alone", "freezing alone"
_RIVALS = (DIRECT, "Deep Packet", "CNN-LSTM", "every convolution frozen")
_VALIDATION_PACKETS, _TEST_SESSIONS = 50, 200  # of a class
_SHOWN = 300  # packets of each side
_ERASED = 0.9  # of the accuracy before the mapper


@dataclass(frozen=True)
class _Target:
    training: Lesson
    validation: Lesson
    test: Array

    def through(self, function: Callable[[torch.Tensor], torch.Tensor]) -> _Target:
        training, validation = (
            each._replace(rows=applied(function, each.rows)) for each in (self.training, self.validation)
        )
        return _Target(training, validation, applied(function, self.test))


class _Trials:
    """Trains each arm, and keeps its test probabilities, its validation accuracy and its seconds."""

    def __init__(self, classes: int, count: int, task: Task) -> None:
        self._classes, self._steps = classes, iter(task.parts(count))
        self.probabilities: dict[str | int, Array] = {}
        self.validation: dict[str | int, float] = {}
        self.seconds: dict[str | int, float] = {}

    @contextmanager
    def timed(self, name: str | int) -> Iterator[Task]:
        title, started = name if isinstance(name, str) else f"{name} frozen", time.perf_counter()
        yield next(self._steps).part(0, 1, f"Trying: {title}")
        self.seconds[name] = time.perf_counter() - started

    def run(self, name: str | int, target: _Target, fit: Callable[[Lesson, Lesson, Task], Scorer]) -> None:
        with self.timed(name) as step:
            network = fit(target.training, target.validation, step)
        self.probabilities[name] = class_probabilities(network, target.test, self._classes)
        guesses = class_probabilities(network, target.validation.rows, self._classes).argmax(axis=1)
        self.validation[name] = float(np.mean(guesses == target.validation.labels))


def transfer(bench: Bench, settings: TransferSettings, task: Task) -> Findings:
    own = CLASSIFIERS["da-transfer"].configure(settings.of_method | {"unmasked": settings.unmasked})
    (parts, by_time), seed = bench.packets(False, True, settings.seed), settings.seed
    limits, rng = (settings.per_class, _VALIDATION_PACKETS, _TEST_SESSIONS), np.random.default_rng(seed)
    few = Parts(*(each.at_most(limit, rng) for each, limit in zip(parts, limits, strict=True)))
    training, validation, test = bench.supply(few, own)
    assert test.vectors is not None
    classes, source = len(test.classes), Transfer(training.other, own, seed, task.part(0, 0.1))
    lessons = (
        packets_of(training, limits[0], seed),
        packets_of(validation if len(validation) else training, limits[1], seed),
    )
    plain, trials = (
        _Target(*lessons, test.vectors.values),
        _Trials(classes, 7 + (LAYERS if settings.every_depth else 2), task.part(0.1, 0.95)),
    )

    with trials.timed("mapper") as step:
        mapped = plain.through(source.mapper(plain.training.rows, step).map)
    with trials.timed("probe"):
        losses = source.probe(mapped.training.rows)
    depth, unmapped_depth = recommended_depth(losses), recommended_depth(source.probe(plain.training.rows))
    trials.run(OURS, mapped, partial(source.tuned, depth, classes))
    fresh: dict[str, Callable[[], nn.Module]] = {
        DIRECT: partial(table_3, own.width, own.dropout, classes),
        "Deep Packet": partial(deep_packet, own.width, classes),
        "CNN-LSTM": partial(CnnLstm, own.width, classes),
    }
    trials.run(_MAPPER_ALONE, mapped, partial(source.trained, fresh[DIRECT]))
    for name, build in fresh.items():
        trials.run(name, plain, partial(source.trained, build))
    depths = list(range(1, LAYERS + 1)) if settings.every_depth else sorted({unmapped_depth, CONVOLUTIONS})
    for each in depths:
        trials.run(each, plain, partial(source.tuned, each, classes))
    best = max(depths, key=trials.validation.__getitem__)
    arms: dict[str, str | int] = {name: name for name in (OURS, *fresh, _MAPPER_ALONE)}
    arms |= {_RIVALS[-1]: CONVOLUTIONS, _FREEZING_ALONE: unmapped_depth} | (
        {EVERY_DEPTH: best} if settings.every_depth else {}
    )
    chances = {title: trials.probabilities[arm] for title, arm in arms.items()}

    task.report("Drawing", 0.95)
    packets = replace(test, vectors=None).take(test.vectors.owners)
    adaptation = _adaptation(source.source.rows, plain, mapped, packets, seed)
    tables = [
        _scores(chances, test, packets, seed),
        _ablation(chances, packets),
        *_curves({name: chances[name] for name in (OURS, *_RIVALS)}, packets.labels),
        *adaptation.tables,
        *_depths(trials, losses, depth, best if settings.every_depth else None, packets.labels),
    ]
    notes = [
        f"The probe chose to freeze {depth} of {LAYERS} layers, and without the mapper {unmapped_depth}.",
        f"Trained on {len(plain.training.labels):,} packets, and tested on {len(packets):,} packets of "
        f"{len(test):,} sessions.",
        "From and To bound the 95% interval of DA-Transfer's lead in the macro-F1 of packets, by a bootstrap "
        "over captures.",
        *adaptation.notes,
        *["Packets are unmasked, so every network can learn ports, sequence numbers and names."]
        * settings.unmasked,
    ]
    return Findings(tables, notes + split_notes(by_time))


def _accuracy_and_f1(probabilities: Array, truth: Array) -> list[float]:
    matrix = confusion(truth, probabilities.argmax(axis=1), probabilities.shape[1])
    return [float(matrix.trace() / matrix.sum()), float(macro_f1(class_totals(matrix)))]


def _scores(chances: dict[str, Array], test: Examples, packets: Examples, seed: int) -> Table:
    assert test.vectors is not None
    rows: list[list[Cell]] = []
    for name, each in chances.items():
        voted = _accuracy_and_f1(votes(Ragged(each, test.vectors.counts)), test.labels)
        low, high = paired_intervals(packets, chances[OURS].argmax(axis=1), each.argmax(axis=1), seed)[0]
        verdict = "better" if low > 0 else "worse" if high < 0 else "no different"
        against: list[Cell] = [None] * 3 if name == OURS else [low, high, verdict]
        rows.append([name, *_accuracy_and_f1(each, packets.labels), *voted, *against])
    header = [
        "Method",
        "Accuracy",
        "Macro-F1",
        "By votes: accuracy",
        "Macro-F1",
        "From",
        "To",
        "DA-Transfer is",
    ]
    return Table("Test packets, and test sessions by their votes", header, rows)


def _ablation(chances: dict[str, Array], packets: Examples) -> Table:
    arms = (DIRECT, _MAPPER_ALONE, _FREEZING_ALONE, OURS)
    hits, rows = (
        np.array([chances[name].argmax(axis=1) == packets.labels for name in arms]),
        list[list[Cell]](),
    )
    for label in np.flatnonzero(packets.class_counts):
        rows.append([packets.classes[label], *hits[:, packets.labels == label].mean(axis=1).tolist()])
    return Table("Ablation: the share of each class's packets that is recognised", ["Class", *arms], rows)


def _curves(chances: dict[str, Array], truth: Array) -> list[Table]:
    found = {name: curves(each, truth) for name, each in chances.items()}
    roc, precision = (
        np.column_stack([GRID, *(each[at] for each in found.values())]).tolist() for at in (0, 1)
    )
    return [
        Table(
            "ROC: the true positive rate, as a mean over the classes",
            ["False positive rate", *found],
            roc,
            True,
        ),
        Table("Precision, as a mean over the classes", ["Recall", *found], precision, True),
        Table(
            "Areas under those curves",
            ["Method", "ROC", "Precision"],
            [[name, *each[2:]] for name, each in found.items()],
        ),
    ]


def _adaptation(source: Array, plain: _Target, mapped: _Target, packets: Examples, seed: int) -> Findings:
    """On test packets, which the mapper never saw."""
    rng = np.random.default_rng(seed)
    theirs, ours = source[rng.permutation(len(source))[:_SHOWN]], rng.permutation(len(packets))[:_SHOWN]
    rows: list[list[Cell]] = []
    maps, accuracies = [], []
    for moment, target in (("before", plain), ("after", mapped)):
        near = KNeighborsClassifier(1).fit(target.training.rows.astype(np.float32), target.training.labels)
        accuracies.append(float(near.score(target.test.astype(np.float32), packets.labels)))
        rows.append(
            [
                moment,
                float(mmd(torch.tensor(theirs).float(), torch.tensor(target.test[ours]).float())),
                accuracies[-1],
            ]
        )
        sides, places = (
            ["source"] * len(theirs) + ["target"] * len(ours),
            t_sne(np.vstack([theirs, target.test[ours]]), seed),
        )
        dots: list[list[Cell]] = [[side, *place] for side, place in zip(sides, places, strict=False)]
        maps.append(Table(f"t-SNE {moment} the mapper", ["Project", "x", "y"], dots, points=True))
    verdict = "erased some of" if accuracies[1] < _ERASED * accuracies[0] else "kept"
    table = Table(
        "The mapper, on test packets", ["", "MMD to the source", "Accuracy of the nearest neighbour"], rows
    )
    return Findings([table, *maps], [f"The mapper {verdict} the differences between the classes."])


def _depths(trials: _Trials, losses: list[float], chosen: int, best: int | None, truth: Array) -> list[Table]:
    probed: list[list[Cell]] = [[depth, loss] for depth, loss in enumerate(losses, 1)]
    shape = f"It falls most after layer {chosen}" if min(np.diff(losses)) < 0 else "It never falls"
    tables = [Table(f"The probe's loss. {shape}", ["Layer", "Loss"], probed, True)]
    mapper, probe, tuning = (trials.seconds[name] for name in ("mapper", "probe", OURS))
    times: list[list[Cell]] = [[OURS, mapper, probe, tuning, mapper + probe + tuning]]
    if best:
        depths = range(1, LAYERS + 1)
        tried: list[list[Cell]] = [
            [each, trials.validation[each], _accuracy_and_f1(trials.probabilities[each], truth)[0]]
            for each in depths
        ]
        tables.append(
            Table(
                "Accuracy at every depth, without the mapper",
                ["Frozen layers", "Validation", "Test"],
                tried,
                True,
            )
        )
        total = sum(trials.seconds[each] for each in depths)
        times.append([EVERY_DEPTH, None, total - trials.seconds[best], trials.seconds[best], total])
    times += [[name, None, None, trials.seconds[name], trials.seconds[name]] for name in _RIVALS[:-1]]
    return [
        *tables,
        Table(
            "Seconds, once the source network is trained",
            ["Method", "Mapper", "Depth", "Training", "Total"],
            times,
        ),
    ]
