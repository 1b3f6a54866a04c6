"""Train one classifier on each kind of training data, and score all on the same real test sessions."""

from typing import NamedTuple

import numpy as np

from rareflow.classifiers.base import Classifier, Inputs, joined
from rareflow.evaluation.metrics import confusion, score
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.evaluation.results import AUGMENTED, FREE_REMEDIES, GENERATED_ONLY, TITLES, Scores, Verdict
from rareflow.evaluation.verdict import judge
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions
from rareflow.task import Task


class Parts(NamedTuple):
    training: Examples
    validation: Examples
    test: Examples


class Arm(NamedTuple):
    """What a classifier is trained on."""

    inputs: Inputs
    labels: Array
    remedy: str = "real"


class Contest:
    """A prepared classifier, and the real sessions on which every arm is scored."""

    def __init__(self, classifier: Classifier, parts: Parts) -> None:
        self._classifier, self._parts = classifier, parts
        self.real, self._validation, self._test = map(self.alone, parts)

    def alone(self, sessions: Sessions) -> Arm:
        return Arm(self._classifier.inputs(sessions), sessions.labels)

    def augmented(self, sessions: Sessions) -> Arm:
        extra = self.alone(sessions)
        return Arm(joined(self.real.inputs, extra.inputs), np.append(self.real.labels, extra.labels))

    def run(self, arm: Arm, task: Task) -> tuple[Scores, Array]:
        """Also returns the prediction for each test session."""
        task.report("", 0)
        fit_with_remedy(self._classifier, arm.remedy, arm.inputs, arm.labels, task)
        held_out, classes = (self._test, self._validation), self._classifier.classes
        predicted = [self._classifier.probabilities(each.inputs).argmax(axis=1) for each in held_out]
        matrices = (
            confusion(each.labels, guess, classes) for each, guess in zip(held_out, predicted, strict=True)
        )
        return score(*matrices), predicted[0]


def compare(
    classifier: Classifier, parts: Parts, added: Sessions, alone: Sessions, task: Task
) -> tuple[dict[str, Scores], Verdict]:
    """`added` joins the real training sessions, and `alone`, which has every class, replaces them."""
    contest = Contest(classifier, parts)
    arms = {remedy: contest.real._replace(remedy=remedy) for remedy in FREE_REMEDIES}
    arms |= {AUGMENTED: contest.augmented(added), GENERATED_ONLY: contest.alone(alone)}
    scores, predictions = {}, {}
    for done, (name, arm) in enumerate(arms.items()):
        step = task.steady(f"Comparing: {TITLES[name]}", done / len(arms))
        scores[name], predictions[name] = contest.run(arm, step)
    generated = np.bincount(added.labels, minlength=classifier.classes)
    return scores, judge(parts.test, predictions, scores, generated, classifier.seed)
