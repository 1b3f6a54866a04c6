"""What an experiment reports. Projects store it as JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rareflow.learning.method import Value

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    curves: bool = False  # each further column is a curve against the first


class Findings(NamedTuple):
    tables: list[Table]
    notes: list[str]


@dataclass(frozen=True)
class Report:
    name: str
    settings: dict[str, Value]
    subject: str  # the synthetic set
    tables: list[Table]
    notes: list[str]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Report":
        return cls(**{**data, "tables": [Table(**each) for each in data["tables"]]})
