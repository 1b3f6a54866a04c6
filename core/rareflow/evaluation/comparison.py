"""Train one classifier on each kind of training data, and score all on the same real test sessions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rareflow.classifiers.base import Classifier, Inputs, joined
from rareflow.evaluation.metrics import confusion, score
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.evaluation.results import AUGMENTED, FREE_REMEDIES, GENERATED_ONLY, TITLES, Scores, Verdict
from rareflow.evaluation.verdict import judge
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions
from rareflow.task import Arrays, Piece, Task


class Parts(NamedTuple):
    training: Examples
    validation: Examples
    test: Examples


class Arm(NamedTuple):
    """What a classifier is trained on."""

    inputs: Inputs
    labels: Array
    remedy: str = "real"


class Comparison(NamedTuple):
    scores: dict[str, Scores]
    verdict: Verdict
    predictions: dict[str, Array]  # of each arm, for each test session


class Contest:
    """A prepared classifier, and the real sessions on which every arm is scored."""

    def __init__(self, classifier: Classifier, parts: Parts) -> None:
        self._classifier = classifier
        self.real, self._validation, self._test = map(self.alone, parts)

    def alone(self, sessions: Sessions) -> Arm:
        return Arm(self._classifier.inputs(sessions), sessions.labels)

    def augmented(self, sessions: Sessions) -> Arm:
        extra = self.alone(sessions)
        return Arm(joined(self.real.inputs, extra.inputs), np.append(self.real.labels, extra.labels))

    def run(self, arm: Arm, task: Task) -> tuple[Scores, Array]:
        """Also returns the prediction for each test session."""
        return next(run_all([Piece(self, arm, task)], task))

    def trial(self, arm: Arm, task: Task) -> Arrays:
        task.report("", 0)
        fit_with_remedy(self._classifier, arm.remedy, arm.inputs, arm.labels, task)
        found, classes = {}, self._classifier.classes
        for name, held_out in (("validation", self._validation), ("test", self._test)):
            found["predicted"] = self._classifier.probabilities(held_out.inputs).argmax(axis=1)
            found[name] = confusion(held_out.labels, found["predicted"], classes)
        return found


def run_all(trials: Iterable[Piece], task: Task) -> Iterator[tuple[Scores, Array]]:
    """Each trial is a contest, an arm and its progress."""
    return (
        (score(each["test"], each["validation"]), each["predicted"])
        for each in task.each(Contest.trial, trials)
    )


def arms_of(
    classifier: Classifier, parts: Parts, added: Sessions, alone: Sessions, task: Task
) -> Iterator[Piece]:
    """The trials of a comparison. `added` joins the real sessions, and `alone` replaces them."""
    contest = Contest(classifier, parts)
    arms = {remedy: contest.real._replace(remedy=remedy) for remedy in FREE_REMEDIES}
    arms |= {AUGMENTED: contest.augmented(added), GENERATED_ONLY: contest.alone(alone)}
    for name, step in zip(TITLES, task.parts(len(arms)), strict=True):
        yield Piece(contest, arms[name], step.part(0, 1, f"Comparing: {TITLES[name]}"))


def compared(
    results: Iterator[tuple[Scores, Array]], test: Examples, generated: Array, seed: int
) -> Comparison:
    """Takes the results of one comparison's trials."""
    found = dict(zip(TITLES, results, strict=False))
    scores, predictions = (
        {name: each[0] for name, each in found.items()},
        {name: each[1] for name, each in found.items()},
    )
    return Comparison(scores, judge(test, predictions, scores, generated, seed), predictions)
