"""How like real sessions synthetic ones are. Each figure stands beside the same figure for real sessions."""

import numpy as np
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.results import Figure
from rareflow.features.distances import nearest, sequence_keys
from rareflow.features.outlines import outlines
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import are_rows
from rareflow.features.sequences import Sessions
from rareflow.features.summary import FIRST_STEPS, summary

MIN_SESSIONS = 5  # on each side, for the AUC
_TREES = 30
_COMPARED = 300  # sessions of a class on each side


class Closeness:
    """How close sessions come to the training sessions."""

    def __init__(self, training: Ragged) -> None:
        self._keys, self._outlines = set(sequence_keys(training)), np.unique(outlines(training), axis=0)

    def copies(self, steps: Ragged) -> float:
        return float(np.mean([key in self._keys for key in sequence_keys(steps)]))

    def distances(self, steps: Ragged) -> Array:
        return nearest(outlines(steps), self._outlines, changes=False).distance


def class_realism(
    label: int, added: Sessions, parts: Parts, closeness: Closeness, rng: np.random.Generator, seed: int
) -> tuple[int, dict[str, Figure]]:
    """How many sessions of one class were compared on each side, and the figures."""
    sides = [
        each.steps.take(rng.permutation(np.flatnonzero(each.labels == label))[:_COMPARED])
        for each in (added, parts.training, parts.test)
    ]
    size = min(map(len, sides))
    made, trained, tested = (each.take(np.arange(size)) for each in sides)
    return size, realism(made, trained, tested, closeness, seed) if size else {}


def realism(
    synthetic: Ragged, training: Ragged, held_out: Ragged, closeness: Closeness, seed: int
) -> dict[str, Figure]:
    """The three sets should be of one size, and have the same class shares."""
    made, trained = (_ks_distances(each, held_out) for each in (synthetic, training))
    figures = {name: Figure(made[name], trained[name]) for name in made}
    if len(held_out) >= MIN_SESSIONS:
        figures["auc"] = Figure(
            *(detection_auc(each, held_out, seed, _TREES) for each in (synthetic, training))
        )
    figures["copies"] = Figure(*map(closeness.copies, (synthetic, held_out)))
    figures["distance"] = Figure(
        *(float(np.median(closeness.distances(each))) for each in (synthetic, held_out))
    )
    return figures


def _ks_distances(steps: Ragged, held_out: Ragged) -> dict[str, float]:
    if are_rows(steps):
        return {
            "ks_columns": float(
                np.mean(list(map(ks_distance, steps.values.T, held_out.values.T, strict=True)))
            )
        }
    return {
        **{
            f"ks_{name}": ks_distance(steps.values[name], held_out.values[name]) for name in ("length", "gap")
        },
        "ks_count": ks_distance(steps.counts, held_out.counts),
    }


def detection_auc(first: Ragged, second: Ragged, seed: int, trees: int) -> float:
    """How well a forest tells two sets apart by their rows, or lengths, types and gaps: 0.5 is not at all."""
    steps, sides = Ragged.join([first, second]), np.repeat([0, 1], [len(first), len(second)])
    features = summary(steps)
    if not are_rows(steps):
        types, gaps = steps.values["type"], steps.values["gap"]
        padded = (steps.padded(each, FIRST_STEPS) for each in (types, gaps))
        features = np.column_stack([features, *padded, steps.sums(gaps)])
    forest = RandomForestClassifier(trees, random_state=seed)
    splits = StratifiedKFold(MIN_SESSIONS, shuffle=True, random_state=seed)
    return float(
        roc_auc_score(
            sides, cross_val_predict(forest, features, sides, cv=splits, method="predict_proba")[:, 1]
        )
    )


def ks_distance(first: Array, second: Array) -> float:
    with np.errstate(divide="ignore"):  # in the p-value of a single session, which is not used
        return float(ks_2samp(first, second, method="asymp").statistic)
