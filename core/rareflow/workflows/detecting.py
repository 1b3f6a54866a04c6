"""Score captures or flow tables with a detector. No project is involved."""

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rareflow.capture.community import community_ids
from rareflow.capture.model import TCP, Rows, address_text
from rareflow.capture.source import open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.features.flow_statistics import FLOW_COLUMNS
from rareflow.features.ragged import Ragged
from rareflow.files import replacing
from rareflow.project.examples import STEPS_OF
from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.detections import Detection, DetectionSummary, RowDetection, write_detections
from rareflow.workflows.finding import are_tables, find_captures, listed, nothing_read

if TYPE_CHECKING:
    from rareflow.classifiers.detector import Detector

_GATHERED = 2048  # sessions scored at once, so that tiny captures share the cost


class _Part(NamedTuple):
    capture: str
    sessions: Rows
    contents: Ragged  # their records or packets


def detect(
    detector: AnyPath,
    paths: AnyPath | Iterable[AnyPath],
    *,
    summary: DetectionSummary | None = None,
    task: Task | None = None,
) -> Iterator[Detection | RowDetection]:
    """A result for each session that has the detector's view. `summary` is filled in along the way."""
    from rareflow.classifiers.detector import Detector

    yield from scored(
        Detector.load(Path(detector)), listed(paths), summary or DetectionSummary(), task or Task()
    )


def scored(
    detector: Detector, roots: list[Path], summary: DetectionSummary, task: Task
) -> Iterator[Detection | RowDetection]:
    of_captures = detector.view != "table" or detector.columns == FLOW_COLUMNS
    if are_tables(roots) or not of_captures:
        if not detector.columns:
            raise RareflowError(
                f"This detector reads the {detector.view} of captures, and these are flow tables."
            )
        from rareflow.workflows.table_detecting import detect_rows

        yield from detect_rows(detector, roots, summary, task)
    else:
        yield from _detect_sessions(detector, roots, summary, task)
    if not summary.captures:
        hint = " The detector learnt from flow tables, and reads only those." * (
            not of_captures and not are_tables(roots)
        )
        raise RareflowError(f"{nothing_read(summary.failed)}{hint}")


def _detect_sessions(
    detector: Detector, paths: list[Path], summary: DetectionSummary, task: Task
) -> Iterator[Detection]:
    parts: list[_Part] = []
    gathered = 0
    for part in _read(paths, detector.view == "records", summary, task):
        parts.append(part)
        if (gathered := gathered + len(part.sessions)) >= _GATHERED:
            yield from _score(detector, parts, summary)
            parts, gathered = [], 0
    if gathered:
        yield from _score(detector, parts, summary)


def detect_to_file(
    detector: AnyPath, paths: AnyPath | Iterable[AnyPath], output: AnyPath, *, task: Task | None = None
) -> DetectionSummary:
    """Write the results as CSV or as JSON lines, by the file's extension."""
    output, summary = Path(output), DetectionSummary()
    if output.suffix.lower() not in (".csv", ".jsonl", ".json"):
        raise RareflowError(f"Cannot write {output.name}: end the name in .csv or .jsonl.")
    with replacing(output) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        write_detections(
            text, detect(detector, paths, summary=summary, task=task), output.suffix.lower() != ".csv"
        )
        text.detach()
    return summary


def _read(
    paths: AnyPath | Iterable[AnyPath], tls: bool, summary: DetectionSummary, task: Task
) -> Iterator[_Part]:
    from rareflow.capture.reader import Reader

    files, reader = find_captures(paths, summary.failed), Reader()
    total, done = sum(file.size for file in files), 0
    reader.prepare(task)
    for file in files:
        name, step = str(file.path), task.part(done / total, (done := done + file.size) / total)
        try:
            reading = reader.read(open_source(file.path, hashed=False), step, f"Scoring {file.path.name}")
            for batch in reading.batches:
                counts = batch.sessions["records" if tls else "packets"]
                contents = Ragged(batch.records if tls else batch.packets, counts)
                summary.unscored += int(np.sum(counts == 0))
                yield _Part(
                    name, batch.sessions[counts > 0], Ragged(contents.values.copy(), counts[counts > 0])
                )
        except CaptureError as error:
            summary.failed[name] = str(error)
            continue
        summary.captures += 1
        if reading.warning:
            summary.warnings[name] = reading.warning


def _score(detector: Detector, parts: list[_Part], summary: DetectionSummary) -> Iterator[Detection]:
    rows, contents = np.concatenate([p.sessions for p in parts]), Ragged.join([p.contents for p in parts])
    results = summary.count(detector.classes, detector.score(STEPS_OF[detector.view](contents)))
    address = lru_cache(address_text)
    columns: list[Iterable[Any]] = [[part.capture for part in parts for _ in range(len(part.sessions))]]
    for end in ("client", "server"):
        columns += [
            map(address, rows[f"{end}_high"].tolist(), rows[f"{end}_low"].tolist(), strict=True),
            rows[f"{end}_port"].tolist(),
        ]
    arrays = (np.where(rows["protocol"] == TCP, "tcp", "udp"), rows["start"] / 1e9)
    return map(
        Detection, *columns, *results, *(each.tolist() for each in arrays), community_ids(rows), strict=True
    )
