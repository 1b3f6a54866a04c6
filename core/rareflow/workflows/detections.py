"""What a detector says of sessions and rows, and how that is written."""

import csv
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from rareflow.files import spreadsheet_text
from rareflow.tables.names import Cell

if TYPE_CHECKING:
    from rareflow.classifiers.detector import Verdicts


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


class RowDetection(NamedTuple):
    capture: str  # the table's file
    client_ip: Cell
    client_port: Cell
    server_ip: Cell
    server_port: Cell
    label: str
    confidence: float
    unfamiliar: bool
    alert: bool
    row: int  # the first row of data is 1


@dataclass
class DetectionSummary:
    captures: int = 0  # or tables
    labels: dict[str, int] = field(default_factory=dict)
    alerts: int = 0
    unfamiliar: int = 0
    unscored: int = 0  # sessions that lack the detector's view
    failed: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    of_tables: bool = False

    def count(self, classes: tuple[str, ...], verdicts: Verdicts) -> list[list[Any]]:
        """Returns the labels, confidences, unfamiliar flags and alerts, as results hold them."""
        labels = [classes[label] for label in verdicts.labels.tolist()]
        self.labels = dict(Counter(self.labels) + Counter(labels))
        self.alerts += int(verdicts.alert.sum())
        self.unfamiliar += int(verdicts.unfamiliar.sum())
        return [
            labels,
            *(each.tolist() for each in (verdicts.confidence.round(4), verdicts.unfamiliar, verdicts.alert)),
        ]

    def lines(self) -> list[str]:
        sessions, captures = ("rows", "tables") if self.of_tables else ("sessions", "captures")
        return [
            f"Scored {sum(self.labels.values()):,} {sessions} in {self.captures:,} {captures}: "
            f"{self.alerts:,} alerts, {self.unfamiliar:,} unfamiliar.",
            *(f"  {count:,} {name}" for name, count in sorted(self.labels.items())),
            *[f"Not scored, for want of TLS records: {self.unscored:,} sessions."] * bool(self.unscored),
            *(f"{path}: {warning}" for path, warning in self.warnings.items()),
            *(f"Skipped: {path} {cause}" for path, cause in self.failed.items()),
        ]


def write_detections(file: IO[str], detections: Iterable[Detection | RowDetection], as_json: bool) -> None:
    if as_json:
        file.writelines(json.dumps(each._asdict()) + "\n" for each in detections)
        return
    writer, safe = csv.writer(file, lineterminator="\n"), lru_cache(4096)(spreadsheet_text)
    for index, each in enumerate(detections):
        if index == 0:
            writer.writerow(each._fields)
        writer.writerow([safe(cell) if isinstance(cell, str) else cell for cell in each])
