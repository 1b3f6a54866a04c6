"""Macro-F1 on test sessions that an attacker has perturbed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rareflow.classifiers import CLASSIFIERS
from rareflow.errors import RareflowError
from rareflow.evaluation.experiments import RobustnessSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.evaluation.metrics import class_totals, confusion, macro_f1
from rareflow.evaluation.tuning import top_up
from rareflow.features.flow_bytes import windows_of
from rareflow.features.noise import FELT, hardened, perturbed
from rareflow.features.packets import carrying_packets
from rareflow.features.payloads import forged_payloads
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import Examples, are_rare
from rareflow.features.statistics import five_statistics
from rareflow.generators import GENERATORS, default_generator
from rareflow.learning.method import PRESET, Value, listed
from rareflow.task import Task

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
    rng, classes = np.random.default_rng(settings.seed), len(test.classes)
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
    scores: dict[str, dict[str, list[float]]] = {}
    for done, (title, name, changes, harden) in enumerate(entries):
        method, step = CLASSIFIERS[name], task.steady(f"Training {title}", done / len(entries))
        step.report("", 0)
        classifier = method.load()(classes, method.configure(changes), settings.seed)
        classifier.prepare(training)
        classifier.fit(classifier.inputs(lessons[harden]), lessons[harden].labels, True, step)
        guesses = (
            classifier.probabilities(classifier.inputs(each)).argmax(axis=1)
            for each in (test, *tests.values())
        )
        clean, *noisy = (
            float(macro_f1(class_totals(confusion(test.labels, each, classes)))) for each in guesses
        )
        scores[title] = {
            n: [clean, *row] for n, row in zip(FELT, np.reshape(noisy, (len(FELT), -1)).tolist(), strict=True)
        }
    return Findings(
        [_summary(scores), *(_curves(scores, noise) for noise in FELT)], _notes(settings, by_time)
    )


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
    counts, method = training.class_counts, GENERATORS[default_generator(training.view)]
    if not (amounts := top_up(counts, are_rare(counts), 1)).any():
        return training
    model = method.load().fit(training, training.take(counts[:0]), method.configure({}), seed, task)
    steps, labels = made = model.samples(amounts, 0, seed, task)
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
    if by_time:
        notes.append(
            f"Split by time, for want of three captures, which flatters the scores: {', '.join(by_time)}."
        )
    return notes
