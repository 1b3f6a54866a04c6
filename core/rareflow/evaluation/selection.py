"""Choosing a detector's pipeline, and its thresholds, by grouped cross-validation."""

from typing import NamedTuple

import numpy as np

from rareflow.classifiers import DETECTOR_CLASSIFIERS
from rareflow.classifiers.balance import USUAL_STRENGTH, class_boosts, rebalanced
from rareflow.classifiers.base import SequenceClassifier
from rareflow.classifiers.detector import Detector, Known, Pipeline, strangeness, typical_outlines
from rareflow.evaluation.folds import folds, scaled_down, surest, validation_score
from rareflow.evaluation.tuning import MULTIPLES, by_default_generator, top_up
from rareflow.features.noise import FELT, perturbed_steps, training_shares
from rareflow.features.outlines import OPENING, outlines
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, are_rare
from rareflow.generators import default_generator
from rareflow.generators.base import Samples
from rareflow.task import Task

_FOLDS = 4
_LARGEST = 2000
_STRENGTHS = (USUAL_STRENGTH, 0.4, 0)
_USUAL = Pipeline("extra-trees", None, USUAL_STRENGTH)
_DOUBT = 0.05
_FAMILIAR = 0.95  # of sessions from captures that training did not see


class Trials(NamedTuple):
    labels: Array
    probabilities: dict[Pipeline, Array]  # each from a model that saw nothing of the session's capture
    strangeness: Array


def build_detector(
    examples: Examples,
    watched: Array,
    false_alerts: float,
    generate: bool,
    harden: bool,
    seed: int,
    task: Task,
) -> Detector:
    generator = (
        default_generator(examples.view) if generate and are_rare(examples.class_counts).any() else None
    )
    trials = _cross_validate(examples, generator, harden, seed, task.part(0, 0.85))
    predicted = {pipeline: each.argmax(axis=1) for pipeline, each in trials.probabilities.items()}
    # A table's classes come at their real shares, which rebalancing would throw away.
    usual = _USUAL if examples.grouping == "captures" else _USUAL._replace(rebalancing=0)
    pipeline = surest(trials.labels, predicted, examples.class_counts, usual, _DOUBT)
    task.report("Fitting on all sessions", 0.85)
    added = _generate(examples, pipeline.generator, seed, task.part(0.85, 0.95))
    return Detector(
        examples.view,
        examples.classes,
        pipeline,
        _fit(pipeline.classifier, examples, added, harden, seed),
        class_boosts(examples),
        alert_thresholds(trials.labels, trials.probabilities[pipeline], watched, false_alerts),
        typical_outlines(examples),
        float(np.quantile(trials.strangeness, _FAMILIAR)),
        {
            p.title: validation_score(trials.labels, each, examples.class_counts)
            for p, each in predicted.items()
        },
        examples.columns,
        Known.of(examples),
    )


def alert_thresholds(labels: Array, probabilities: Array, watched: Array, false_alerts: float) -> Array:
    """For each class, the confidence above which few enough sessions are wrongly given it."""
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    allowed, thresholds = int(false_alerts * len(labels) / watched.sum()), np.full(len(watched), np.inf)
    for label in np.flatnonzero(watched):
        wrong = np.sort(confidence[(predicted == label) & (labels != label)])[::-1]
        thresholds[label] = wrong[allowed] if allowed < len(wrong) else 0
    return thresholds


def _cross_validate(examples: Examples, generator: str | None, harden: bool, seed: int, task: Task) -> Trials:
    examples = scaled_down(examples, _LARGEST, np.random.default_rng(seed))
    probabilities: dict[Pipeline, list[Array]] = {}
    labels, strange = [], []
    for fold, (inner, indices) in enumerate(folds(examples, _FOLDS, seed)):
        step = task.steady("Comparing pipelines", fold / _FOLDS)
        held, boosts = examples.take(indices), class_boosts(inner)
        labels.append(held.labels)
        strange.append(strangeness(outlines(held.steps, OPENING), typical_outlines(inner), held.view))
        for source in dict.fromkeys((None, generator)):
            added = _generate(inner, source, seed, step)
            for name in DETECTOR_CLASSIFIERS:
                step.report("", 0)
                classifier = _fit(name, inner, added, harden, seed)
                votes = classifier.probabilities(classifier.features(held.steps))
                for strength in (0,) if source else _STRENGTHS:
                    found = probabilities.setdefault(Pipeline(name, source, strength), [])
                    found.append(rebalanced(votes, boosts, strength))
    stacked = {pipeline: np.vstack(each) for pipeline, each in probabilities.items()}
    return Trials(np.concatenate(labels), stacked, np.concatenate(strange))


def _generate(examples: Examples, generator: str | None, seed: int, task: Task) -> Samples | None:
    counts = examples.class_counts
    multiple = 1 if examples.view == "table" else max(MULTIPLES)
    amounts = top_up(counts, are_rare(counts), multiple).clip(max=multiple * _LARGEST)
    return by_default_generator(examples, amounts, 1, seed, task) if generator and amounts.any() else None


def _fit(name: str, examples: Examples, added: Samples | None, harden: bool, seed: int) -> SequenceClassifier:
    method = DETECTOR_CLASSIFIERS[name]
    classifier = method.load()(len(examples.classes), method.configure({}), seed)
    classifier.prepare(examples)
    real = Samples(examples.steps, examples.labels)
    steps, labels = Samples.join([real, added]) if added else real
    if harden:
        rng = np.random.default_rng(seed)
        copies = [perturbed_steps(steps, noise, training_shares(steps, rng), rng)[0] for noise in FELT]
        steps, labels = Ragged.join([steps, *copies]), np.tile(labels, 1 + len(copies))
    classifier.fit(classifier.features(steps), labels)
    return classifier
