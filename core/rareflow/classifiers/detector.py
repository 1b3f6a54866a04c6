"""A detector: all that scoring new sessions needs, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from safetensors import SafetensorError, safe_open

from rareflow.classifiers import DETECTOR_CLASSIFIERS
from rareflow.classifiers.balance import rebalanced
from rareflow.classifiers.base import SequenceClassifier
from rareflow.errors import RareflowError
from rareflow.features.distances import nearest
from rareflow.features.outlines import OPENING, outlines
from rareflow.features.ragged import Array, Ragged
from rareflow.features.rows import Column, as_steps, columns_from_json
from rareflow.features.sequences import STEP, Examples, View
from rareflow.files import pack_arrays, replacing
from rareflow.learning.method import prefixed, unprefixed

FORMAT = 3
_KEY = "rareflow.detector"
_OUTLINES, _SURVEYED = 1024, 20_000


class Pipeline(NamedTuple):
    classifier: str
    generator: str | None
    rebalancing: float  # the strength of `rebalanced`

    @property
    def title(self) -> str:
        data = f"real and {self.generator} sessions" if self.generator else "real sessions"
        return f"{self.classifier} on {data}" + f", rebalanced by {self.rebalancing:g}" * bool(
            self.rebalancing
        )


class Verdicts(NamedTuple):
    labels: Array
    confidence: Array
    unfamiliar: Array
    alert: Array
    outlines: Array


class Known(NamedTuple):
    """Training sessions, of which the nearest is the reason for a verdict."""

    outlines: Array
    labels: Array
    ids: Array  # in their project

    @classmethod
    def of(cls, examples: Examples) -> Known:
        surveyed = _surveyed(examples)
        assert surveyed.ids is not None
        known = outlines(surveyed.steps, OPENING)
        _, first = np.unique(np.column_stack([known, surveyed.labels]), axis=0, return_index=True)
        return cls(known[first], surveyed.labels[first], surveyed.ids[first])


@dataclass(frozen=True)
class Detector:
    view: View
    classes: tuple[str, ...]
    pipeline: Pipeline
    classifier: SequenceClassifier
    boosts: Array
    thresholds: Array  # infinite for a class that raises no alert
    typical: Array  # outlines of training sessions
    reach: float  # how far from them a familiar session may be
    validation: dict[str, float]  # the score of each pipeline that was tried
    columns: tuple[Column, ...] = ()  # of the table view
    known: Known | None = None  # formats 1 and 2 lack them

    def score(self, steps: Ragged) -> Verdicts:
        votes = self.classifier.probabilities(self.classifier.features(steps))
        probabilities = rebalanced(votes, self.boosts, self.pipeline.rebalancing)
        labels, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        own = outlines(steps, OPENING)
        unfamiliar = strangeness(own, self.typical, self.view) > self.reach
        return Verdicts(labels, confidence, unfamiliar, confidence > self.thresholds[labels], own)

    def save(self, path: Path) -> None:
        description = {
            "format": FORMAT,
            "settings": asdict(self.classifier.settings),
            "columns": list(map(asdict, self.columns)),
            **{name: getattr(self, name) for name in ("view", "classes", "pipeline", "reach", "validation")},
        }
        arrays = {name: getattr(self, name) for name in ("boosts", "thresholds", "typical")}
        arrays |= prefixed("classifier.", self.classifier.weights)
        arrays |= prefixed("known.", self.known._asdict() if self.known else {})
        with replacing(path) as file:
            file.write(pack_arrays(arrays, {_KEY: json.dumps(description)}))

    @classmethod
    def load(cls, path: Path) -> Detector:
        if not path.is_file():
            raise RareflowError(f"There is no detector file {path}: make one with rareflow train.")
        try:
            with safe_open(path, "numpy") as file:
                description = json.loads(file.metadata()[_KEY])
                if (version := description.pop("format")) > FORMAT:
                    raise RareflowError(
                        f"{path} was saved by a newer Rareflow (format {version}): upgrade to use it."
                    )
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            pipeline, classes = Pipeline(*description["pipeline"]), tuple(map(str, description["classes"]))
            method = DETECTOR_CLASSIFIERS[pipeline.classifier]
            settings, weights = method.configure(description["settings"]), unprefixed("classifier.", arrays)
            detector = cls(
                description["view"],
                classes,
                pipeline,
                method.load()(len(classes), settings, 0, weights),
                boosts=arrays["boosts"],
                thresholds=arrays["thresholds"],
                typical=arrays["typical"],
                reach=float(description["reach"]),
                validation=description["validation"],
                columns=columns_from_json(description.get("columns", ())),
                known=Known(**known) if (known := unprefixed("known.", arrays)) else None,
            )
            if detector._is_sound():
                return detector
        except OSError as error:
            raise RareflowError(f"Cannot read {path}: {error.strerror or error}.") from error
        except SafetensorError, LookupError, TypeError, ValueError:
            pass
        raise RareflowError(f"{path} is not a Rareflow detector, or is damaged.")

    def _is_sound(self) -> bool:
        example = as_steps(np.ones((1, len(self.columns)))) if self.columns else Ragged.of([np.ones(1, STEP)])
        return (
            self.view in get_args(View)
            and (self.view == "table") == bool(self.columns)
            and self.boosts.shape == self.thresholds.shape == (len(self.classes),)
            and self.typical.shape[1:] == outlines(example, OPENING).shape[1:]
            and self.classifier.is_sound(example)
            and (not self.known or self._knows_soundly(self.known))
        )

    def _knows_soundly(self, known: Known) -> bool:
        return (
            known.outlines.shape[1:] == self.typical.shape[1:]
            and known.labels.shape == known.ids.shape == known.outlines.shape[:1] != (0,)
            and known.labels.dtype.kind == "i"
            and bool(np.isin(known.labels, range(len(self.classes))).all())
        )


def _surveyed(examples: Examples) -> Examples:
    return examples.at_most(_SURVEYED // len(examples.classes) + 1, np.random.default_rng(0))


def typical_outlines(examples: Examples) -> Array:
    """Outlines that cover the sessions: each next one is the farthest from those already taken."""
    distinct = np.unique(outlines(_surveyed(examples).steps, OPENING), axis=0)
    if len(distinct) <= _OUTLINES:
        return distinct
    taken, distances = [0], np.full(len(distinct), np.inf)
    while len(taken) < _OUTLINES:
        distances = np.minimum(distances, np.abs(distinct - distinct[taken[-1]]).sum(axis=1))
        taken.append(int(distances.argmax()))
    return distinct[taken]


def strangeness(own: Array, typical: Array, view: View) -> Array:
    """How many of an outline's lengths no typical one shares. Its distance breaks ties.

    Rows seldom share their values, so theirs is the distance alone.
    """
    found = nearest(own, typical, changes=view != "table")
    if view == "table":
        return found.distance
    return np.asarray(found.changes + found.distance / (1 + found.distance))
