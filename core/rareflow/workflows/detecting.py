"""Score captures with a detector. No project is involved."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rareflow.capture.community import community_ids
from rareflow.capture.model import TCP, Rows, address_text
from rareflow.capture.source import open_source
from rareflow.errors import CaptureError, RareflowError
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import packet_steps, record_steps
from rareflow.files import replacing, spreadsheet_text
from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.finding import find_captures, nothing_read

if TYPE_CHECKING:
    from rareflow.classifiers.detector import Detector

_GATHERED = 2048  # sessions scored at once, so that tiny captures share the cost


class Detection(NamedTuple):
    capture: str
    client_ip: str
    client_port: int
    server_ip: str
    server_port: int
    label: str  # the likeliest class
    confidence: float
    unfamiliar: bool
    alert: bool
    protocol: str
    start: float  # seconds since 1970
    community_id: str


@dataclass
class DetectionSummary:
    captures: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    alerts: int = 0
    unfamiliar: int = 0
    unscored: int = 0  # sessions that lack the detector's view
    failed: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)

    def lines(self) -> list[str]:
        return [
            f"Scored {sum(self.labels.values()):,} sessions in {self.captures:,} captures: {self.alerts:,} "
            f"alerts, {self.unfamiliar:,} unfamiliar.",
            *(f"  {count:,} {name}" for name, count in sorted(self.labels.items())),
            *[f"Not scored, for want of TLS records: {self.unscored:,} sessions."] * bool(self.unscored),
            *(f"{path}: {warning}" for path, warning in self.warnings.items()),
            *(f"Skipped: {path} {cause}" for path, cause in self.failed.items()),
        ]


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
) -> Iterator[Detection]:
    """A result for each session that has the detector's view. `summary` is filled in along the way."""
    from rareflow.classifiers.detector import Detector

    summary, loaded = summary or DetectionSummary(), Detector.load(Path(detector))
    parts: list[_Part] = []
    gathered = 0
    for part in _read(paths, loaded.view == "records", summary, task or Task()):
        parts.append(part)
        if (gathered := gathered + len(part.sessions)) >= _GATHERED:
            yield from _score(loaded, parts, summary)
            parts, gathered = [], 0
    if gathered:
        yield from _score(loaded, parts, summary)
    if not summary.captures:
        raise nothing_read(summary.failed)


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


def write_detections(file: IO[str], detections: Iterable[Detection], as_json: bool) -> None:
    if as_json:
        file.writelines(json.dumps(each._asdict()) + "\n" for each in detections)
        return
    writer, safe = csv.writer(file, lineterminator="\n"), lru_cache(spreadsheet_text)
    for index, each in enumerate(detections):
        if index == 0:
            writer.writerow(each._fields)
        writer.writerow((safe(each.capture), *each[1:5], safe(each.label), *each[6:]))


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


def _score(detector: "Detector", parts: list[_Part], summary: DetectionSummary) -> Iterator[Detection]:
    rows, contents = np.concatenate([p.sessions for p in parts]), Ragged.join([p.contents for p in parts])
    verdicts = detector.score((record_steps if detector.view == "records" else packet_steps)(contents))
    labels = [detector.classes[label] for label in verdicts.labels.tolist()]
    summary.labels = dict(Counter(summary.labels) + Counter(labels))
    summary.alerts += int(verdicts.alert.sum())
    summary.unfamiliar += int(verdicts.unfamiliar.sum())
    address = lru_cache(address_text)
    columns: list[Iterable[Any]] = [[part.capture for part in parts for _ in range(len(part.sessions))]]
    for end in ("client", "server"):
        columns += [
            map(address, rows[f"{end}_high"].tolist(), rows[f"{end}_low"].tolist()),
            rows[f"{end}_port"].tolist(),
        ]
    arrays = (
        verdicts.confidence.round(4),
        *verdicts[2:],
        np.where(rows["protocol"] == TCP, "tcp", "udp"),
        rows["start"] / 1e9,
    )
    return map(Detection, *columns, labels, *(each.tolist() for each in arrays), community_ids(rows))
