"""The verdict: a paired bootstrap over captures, against the free remedy that validation chose."""

import numpy as np

from rareflow.evaluation.metrics import f1, macro_f1
from rareflow.evaluation.results import AUGMENTED, FREE_REMEDIES, Outcome, Scores, Verdict
from rareflow.features.ragged import Array
from rareflow.features.rows import row_hashes
from rareflow.features.sequences import Examples

_RESAMPLES = 2000
MIN_SESSIONS, MIN_CAPTURES = 5, 2  # of each generated class, among the test sessions
_RIVALS = {
    "real": "real sessions alone",
    "class-weights": "class weights",
    "oversampling": "oversampling",
    "smote": "SMOTE",
}


def judge(
    test: Examples, predictions: dict[str, Array], scores: dict[str, Scores], generated: Array, seed: int
) -> Verdict:
    """`generated` holds how many sessions were generated for each class."""
    rival = max(FREE_REMEDIES, key=lambda name: scores[name].validation_macro_f1)
    ours, theirs = scores[AUGMENTED].macro_f1, scores[rival].macro_f1
    (low, high), *by_class = paired_intervals(test, predictions[AUGMENTED], predictions[rival], seed)
    figures = (
        f"macro-F1 is {ours:.3f} with generated sessions and {theirs:.3f} with {_RIVALS[rival]}, the best "
        "free remedy on validation data"
    )
    interval = f"(difference {ours - theirs:+.3f}, 95% interval {low:+.3f} to {high:+.3f})"
    outcome: Outcome
    if shortfall := _shortfall(test, np.flatnonzero(generated).tolist()):
        outcome, sentence = (
            "too few test sessions to tell",
            f"Too few test sessions to tell: {shortfall}; {figures}.",
        )
    elif low > 0:
        outcome, sentence = "helped", f"Generation helped: {figures} {interval}."
    else:
        how = "and made the detector worse" if high < 0 else "by more than chance could explain"
        outcome, sentence = "did not help", f"Generation did not help {how}: {figures} {interval}."
    sound = [None if _shortfall(test, [label]) else each for label, each in enumerate(by_class)]
    return Verdict(outcome, sentence, rival, ours - theirs, [low, high], sound)


def _shortfall(test: Examples, labels: list[int]) -> str | None:
    for label in labels:
        groups = test.groups[test.labels == label]
        sessions, captures = len(groups), len(np.unique(groups))
        name = test.classes[label]
        if test.grouping != "captures" and captures < MIN_SESSIONS:
            return f"{name} needs {MIN_SESSIONS} {test.grouping} among them, and has {captures}"
        if sessions < MIN_SESSIONS or captures < MIN_CAPTURES:
            needed = f"{MIN_SESSIONS} in {MIN_CAPTURES}"
            return f"{name} has {sessions} in {captures} of its captures, and needs {needed}"
    return None


def paired_intervals(test: Examples, first: Array, second: Array, seed: int) -> list[list[float]]:
    """The 95% interval of the first predictions' macro-F1 minus the second's, and then of each class's F1.

    Captures are resampled within their main class, so that no class drops out. Drawing one fewer than there
    are, and scaling up, keeps the interval from being too narrow for few captures (Rao and Wu's bootstrap).
    """
    _, groups = np.unique(test.groups, return_inverse=True)
    # Groups with the same outcomes are interchangeable, and a table has very many of few kinds.
    signatures = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(signatures, groups, row_hashes([test.labels, first, second]))
    _, examples, alike = np.unique(signatures, return_index=True, return_counts=True)
    kind_of = np.full(len(signatures), -1)
    kind_of[examples] = np.arange(len(examples))
    kept = kind_of[groups] >= 0
    kinds, labels = kind_of[groups[kept]], test.labels[kept]
    totals = np.zeros((2, 3, len(examples), len(test.classes)))
    for side, predicted in zip(totals, (first[kept], second[kept]), strict=True):
        np.add.at(side[0], (kinds, labels), predicted == labels)
        np.add.at(side[1], (kinds, labels), 1)
        np.add.at(side[2], (kinds, predicted), 1)

    rng, strata = np.random.default_rng(seed), totals[0, 1].argmax(axis=1)
    weights = np.ones((_RESAMPLES, len(strata)))
    for stratum in np.flatnonzero(np.bincount(strata, alike) > 1):
        own = strata == stratum
        size = alike[own].sum()
        weights[:, own] = rng.multinomial(size - 1, alike[own] / size, _RESAMPLES) * size / (size - 1)
    ours, theirs = (
        np.column_stack([macro_f1(each), f1(each)]) for each in (weights @ totals[0], weights @ totals[1])
    )
    return list(np.quantile(ours - theirs, [0.025, 0.975], axis=0).T.tolist())
