"""The sessions of new files that most deserve a look, each with the known session that it is nearest to."""

import heapq
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rareflow.features.outlines import from_outlines
from rareflow.features.ragged import Array
from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.detecting import scored
from rareflow.workflows.detections import DetectionSummary
from rareflow.workflows.finding import listed

if TYPE_CHECKING:
    from rareflow.classifiers.detector import Detector, Verdicts

MOST = 5000


@dataclass(frozen=True)
class Finding:
    detection: dict[str, Any]  # as `detect` gives it
    values: list[float]  # its first lengths, or its row
    reason: str
    nearest_id: int | None = None  # in the project that the detector learnt from
    nearest_label: str | None = None
    nearest_values: list[float] | None = None


@dataclass(frozen=True)
class Ranking:
    findings: list[Finding]
    summary: DetectionSummary
    view: str
    columns: list[str]  # of the table view

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Ranking:
        findings = [Finding(**each) for each in data["findings"]]
        return cls(**{**data, "findings": findings, "summary": DetectionSummary(**data["summary"])})


class _Noting(DetectionSummary):
    """Keeps the outlines of each scored batch until its results have been taken."""

    def __init__(self) -> None:
        super().__init__()
        self.outlines = deque[Array]()

    def count(self, classes: tuple[str, ...], verdicts: Verdicts) -> list[list[Any]]:
        self.outlines.extend(verdicts.outlines)
        return super().count(classes, verdicts)


def rank(
    detector: AnyPath, paths: AnyPath | Iterable[AnyPath], *, most: int = MOST, task: Task | None = None
) -> Ranking:
    """Alerts come first, then unfamiliar sessions, then the rest. Within each, the surest come first."""
    from rareflow.classifiers.detector import Detector

    summary, loaded = _Noting(), Detector.load(Path(detector))
    outlined = (
        (each, summary.outlines.popleft().copy())
        for each in scored(loaded, listed(paths), summary, task or Task())
    )
    top = heapq.nlargest(
        most,
        outlined,
        key=lambda pair: (pair[0].alert, pair[0].unfamiliar > pair[0].alert, pair[0].confidence),
    )
    findings = (
        _explained(loaded, [each._asdict() for each, _ in top], np.array([own for _, own in top]))
        if top
        else []
    )
    return Ranking(
        findings, DetectionSummary(**asdict(summary)), loaded.view, [each.name for each in loaded.columns]
    )


def _explained(detector: Detector, detections: list[dict[str, Any]], outlines: Array) -> list[Finding]:
    from rareflow.features.distances import nearest

    def shown(outline: Array) -> list[float]:
        values = from_outlines(outline)
        if detector.columns:
            return [
                int(each) if each.is_integer() else each
                for each in (float(f"{value:.6g}") for value in values)
            ]
        return list(np.rint(values[values != 0]).astype(int).tolist())

    if not (known := detector.known):
        reason = "This detector was saved without its known sessions: train it again."
        return [Finding(each, shown(own), reason) for each, own in zip(detections, outlines, strict=True)]
    labels, findings = np.array([detector.classes.index(each["label"]) for each in detections]), []
    anyone = nearest(outlines, known.outlines, changes=False)
    # Where classes share an outline, the session of the predicted class is the reason.
    others = np.array(
        [np.delete(np.arange(len(detector.classes)), each) for each in range(len(detector.classes))]
    )
    alike = nearest(outlines, known.outlines, others[labels], known.labels, changes=False)
    unit = "values" if detector.columns else "first lengths"
    for detection, own, which in zip(
        detections,
        outlines,
        np.where(alike.distance <= anyone.distance, alike.which, anyone.which),
        strict=True,
    ):
        theirs, label, number = (
            known.outlines[which],
            detector.classes[known.labels[which]],
            int(known.ids[which]),
        )
        compared = (own != 0) | (theirs != 0) | bool(detector.columns)
        equal = f"{np.sum(own[compared] == theirs[compared])} of {compared.sum()} {unit} are equal"
        reason = f"Nearest is No. {number}, of {label}: {equal}"
        findings.append(Finding(detection, shown(own), reason, number, label, shown(theirs)))
    return findings
