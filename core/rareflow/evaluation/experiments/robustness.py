"""Macro-F1 on test sessions that an attacker has perturbed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rareflow.classifiers import CLASSIFIERS
from rareflow.errors import RareflowError
from rareflow.evaluation.experiments import RobustnessSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table, split_notes
from rareflow.evaluation.metrics import class_totals, confusion, macro_f1
from rareflow.evaluation.tuning import by_default_generator, top_up
from rareflow.features.flow_bytes import windows_of
from rareflow.features.noise import FELT, hardened, perturbed
from rareflow.features.packets import carrying_packets
from rareflow.features.payloads import forged_payloads
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import Examples, are_rare
from rareflow.features.statistics import five_statistics
from rareflow.learning.method import PRESET, Value, listed
from rareflow.task import Arrays, Piece, Task

PERCENTS = (0, 10, 20, 30, 50)
_TITLES = {"delay": "Random delays", "dummies": "Dummy packets", "padding": "Random padding"}
_ABLATIONS: dict[str, dict[str, Value]] = {"no dropout": {"dropout": 0.0}, "grayscale": {"grayscale": True}}
_COPIES = 2


def robustness(bench: Bench, settings: RobustnessSettings, task: Task) -> Findings:
    entries, masked = list(_entries(settings)), not settings.unmasked
    if not entries:
        raise RareflowError("Name at least one classifier.")
    payloads = any(CLASSIFIERS[name].reads_payloads or "grayscale" in more for _, name, more, _ in entries)
    (training, _, test), by_time = bench.packets(payloads, masked, settings.seed)
    rng = np.random.default_rng(settings.seed)
    tests = {
        (noise, percent): perturbed(test, noise, percent / 100, rng, masked)
        for noise in FELT
        for percent in PERCENTS[1:]
    }
    lessons = {False: training}
    if settings.harden:
        with_bytes = any(CLASSIFIERS[name].reads_payloads for name in listed(settings.harden))
        plain = training if with_bytes else replace(training, payloads=None, windows=None)
        more = (
            _with_generated(plain, settings.seed, task.steady("Generating", 0))
            if settings.generate
            else plain
        )
        lessons[True] = hardened(more, _COPIES, rng, masked)
    shared, scores = (lessons, [test, *tests.values()], settings.seed), dict[str, dict[str, list[float]]]()
    pieces = (
        Piece(shared, entry[1:], step.part(0, 1, f"Training {entry[0]}"))
        for entry, step in zip(entries, task.parts(len(entries)), strict=True)
    )
    for (title, *_), found in zip(entries, task.each(_trial, pieces), strict=True):
        clean, noisy = float(found["scores"][0]), found["scores"][1:].reshape(len(FELT), -1).tolist()
        scores[title] = {noise: [clean, *row] for noise, row in zip(FELT, noisy, strict=True)}
    return Findings(
        [_summary(scores), *(_curves(scores, noise) for noise in FELT)], _notes(settings, by_time)
    )


def _trial(
    shared: tuple[dict[bool, Examples], list[Examples], int],
    entry: tuple[str, Mapping[str, Value], bool],
    task: Task,
) -> Arrays:
    (lessons, tests, seed), (name, changes, harden) = shared, entry
    method, classes = CLASSIFIERS[name], len(tests[0].classes)
    task.report("", 0)
    classifier = method.load()(classes, method.configure(changes), seed)
    classifier.prepare(lessons[False], task.part(0, 0))
    classifier.fit(classifier.inputs(lessons[harden]), lessons[harden].labels, True, task)
    guesses = (classifier.probabilities(classifier.inputs(each)).argmax(axis=1) for each in tests)
    return {
        "scores": np.array(
            [macro_f1(class_totals(confusion(tests[0].labels, each, classes))) for each in guesses]
        )
    }


def _entries(settings: RobustnessSettings) -> Iterator[tuple[str, str, Mapping[str, Value], bool]]:
    """A title, a classifier, its settings, and whether it is hardened."""
    for harden, names in ((False, settings.classifiers), (True, settings.harden)):
        for name in listed(names):
            preset = {PRESET: "paper"} if settings.paper and CLASSIFIERS[name].presets else {}
            yield name + ", hardened" * harden, name, preset, harden
            if name == "robust" and settings.ablations and not harden:
                yield from (
                    (f"robust, {each}", name, preset | more, False) for each, more in _ABLATIONS.items()
                )


def _with_generated(training: Examples, seed: int, task: Task) -> Examples:
    counts = training.class_counts
    if not (amounts := top_up(counts, are_rare(counts), 1)).any():
        return training
    steps, labels = made = by_default_generator(training, amounts, 0, seed, task)
    extra = Examples(
        training.view, training.classes, steps, labels, five_statistics(carrying_packets(steps)), labels
    )
    if training.payloads is not None:
        extra = replace(
            extra, payloads=forged_payloads(steps), windows=Ragged(windows_of(made), steps.counts)
        )
    return training.join(extra)


def _summary(scores: dict[str, dict[str, list[float]]]) -> Table:
    rows: list[list[Cell]] = []
    for title, curves in scores.items():
        clean, noisiest = curves[FELT[0]][0], [curve[-1] for curve in curves.values()]
        rows.append([title, clean, *noisiest, float(np.mean(noisiest)), clean - float(np.mean(noisiest))])
    header = ["Classifier", "No noise", *map(_TITLES.__getitem__, FELT), "Mean", "Lost"]
    return Table(f"Macro-F1 with {PERCENTS[-1]}% of the packets perturbed", header, rows)


def _curves(scores: dict[str, dict[str, list[float]]], noise: str) -> Table:
    rows: list[list[Cell]] = [
        [percent, *(each[noise][place] for each in scores.values())] for place, percent in enumerate(PERCENTS)
    ]
    return Table(f"{_TITLES[noise]}: macro-F1", ["Packets perturbed, %", *scores], rows, curves=True)


def _notes(settings: RobustnessSettings, by_time: list[str]) -> list[str]:
    notes = [
        "Sessions are in the packets view, and every classifier has class weights. Changing ports, the "
        "paper's fourth noise, has no curve: no classifier here sees a port."
    ]
    if settings.harden:
        notes.append(
            "A hardened classifier trained on these same kinds of noise. Another kind may still fool it."
        )
    if settings.unmasked:
        notes.append("Payloads are unmasked, so a classifier that reads bytes can learn server names.")
    return notes + split_notes(by_time)
