"""Train one classifier on each kind of training data, and score all on the same real test sessions."""

import numpy as np

from rareflow.classifiers.base import Classifier
from rareflow.evaluation.metrics import confusion, score
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.evaluation.results import AUGMENTED, FREE_REMEDIES, GENERATED_ONLY, TITLES, Scores, Verdict
from rareflow.evaluation.verdict import judge
from rareflow.features.sequences import Examples
from rareflow.generators.base import Samples
from rareflow.task import Task


def compare(
    classifier: Classifier,
    parts: tuple[Examples, Examples, Examples],
    added: Samples,
    alone: Samples,
    task: Task,
) -> tuple[dict[str, Scores], Verdict]:
    """`added` joins the real training sessions, and `alone`, which has every class, replaces them."""
    training, validation, test = parts
    classifier.prepare(training)
    real, checked, tested, extra, only = (classifier.features(each.steps) for each in (*parts, added, alone))
    arms = {
        **{remedy: (remedy, real, training.labels) for remedy in FREE_REMEDIES},
        AUGMENTED: ("real", np.vstack([real, extra]), np.append(training.labels, added.labels)),
        GENERATED_ONLY: ("real", only, alone.labels),
    }
    scores, predictions, classes = {}, {}, len(test.classes)
    for done, (name, arm) in enumerate(arms.items()):
        task.report(f"Comparing: {TITLES[name]}", done / len(arms))
        fit_with_remedy(classifier, *arm)
        predictions[name] = classifier.probabilities(tested).argmax(axis=1)
        scores[name] = score(
            confusion(test.labels, predictions[name], classes),
            confusion(validation.labels, classifier.probabilities(checked).argmax(axis=1), classes),
        )
    generated = np.bincount(added.labels, minlength=classes)
    return scores, judge(test, predictions, scores, generated, classifier.seed)
