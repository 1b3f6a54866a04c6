"""How like real images generated ones are, and how like real sequences their decoded ones."""

from typing import NamedTuple

import numpy as np

from rareflow.classifiers import DEFAULT_CLASSIFIER
from rareflow.errors import RareflowError
from rareflow.evaluation.experiments import FidSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table
from rareflow.evaluation.inception import Inception, fid, kid
from rareflow.evaluation.realism import Closeness, class_realism
from rareflow.evaluation.results import MEASURES
from rareflow.evaluation.study import Study
from rareflow.features.images import KINDS, Kind
from rareflow.features.ragged import Array
from rareflow.features.sequences import Sessions, some_of
from rareflow.learning.images import ImageStack
from rareflow.task import Task

MOST, LEAST = 300, 2  # images on a side
EIGHT_BIT = (
    "FID and KID see 8-bit images, in which a grey level is about 145 bytes: read the decoded measures too."
)
_KIND_TITLES = {"gasf": "GASF", "payload": "Payload"}
_DECODED = ("ks_length", "auc", "copies", "distance")


class Viewer(NamedTuple):
    inception: Inception
    sharpen: bool

    def features(self, sessions: Sessions, label: int, count: int, task: Task) -> dict[Kind, Array]:
        stack = ImageStack.of(some_of(sessions, label, count), self.sharpen)
        return {kind: self.inception.features(stack, kind, task) for kind in KINDS}


def image_similarity(bench: Bench, settings: FidSettings, task: Task) -> Findings:
    study = bench.study(DEFAULT_CLASSIFIER, payloads=True)
    (training, validation, test), rng = study.parts, np.random.default_rng(study.seed)
    sizes, held_out = np.minimum(training.class_counts, study.amounts).clip(max=MOST), validation.join(test)
    if not len(labels := np.flatnonzero(sizes >= LEAST)):
        raise RareflowError(
            f"FID needs a class with at least {LEAST} training and {LEAST} generated sessions."
        )
    viewer = Viewer(Inception(bench.weights, task), study.sharpen)
    scores: list[list[Cell]] = []
    floors: list[list[Cell]] = []
    for done, label in enumerate(labels.tolist()):
        name, size = study.classes[label], int(sizes[label])
        step = task.steady(f"Comparing images of {name}", done / len(labels))
        sides = [viewer.features(each, label, size, step) for each in (training, study.added, held_out)]
        for kind in KINDS:
            real, made, other = (side[kind] for side in sides)
            value, resampled = fid(real, made), []
            for first, second in rng.integers(size, size=(settings.draws, 2, size)):
                step.report("", 0)
                resampled.append(fid(real[first], made[second]))
            margin, row = 1.96 * float(np.std(resampled, ddof=1)), [name, _KIND_TITLES[kind]]
            scores.append([*row, size, value, max(value - margin, 0.0), value + margin, kid(real, made)])
            if (few := len(other)) >= LEAST:
                pairs = [measure(real[:few], each[:few]) for measure in (fid, kid) for each in (made, other)]
                floors.append([*row, few, *pairs])
    start = ["Class", "Image", "A side"]
    tables = [
        Table("Generated against training images", [*start, "FID", "95% from", "to", "KID"], scores),
        Table(
            "Beside the floor: held-out real images in place of generated ones",
            [*start, "FID", "FID, real", "KID", "KID, real"],
            floors,
        ),
        _decoded(study, labels),
    ]
    return Findings(tables, [EIGHT_BIT, "FID grows as a side shrinks, so compare only figures of one size."])


def _decoded(study: Study, labels: Array) -> Table:
    closeness, rng = Closeness(study.parts.training.steps), np.random.default_rng(study.seed)
    rows: list[list[Cell]] = []
    for label in labels.tolist():
        size, figures = class_realism(label, study.added, study.parts, closeness, rng, study.seed)
        cells = (value for name in _DECODED for value in figures.get(name, (None, None)))
        rows.append([study.classes[label], size, *cells])
    header = [title for name in _DECODED for title in (MEASURES[name], f"{MEASURES[name]}, real")]
    return Table("Decoded sequences against test sessions", ["Class", "A side", *header], rows)
