"""What an experiment reports. Projects store it as JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rareflow.learning.method import Value

Cell = str | int | float | None
_LONGEST_CURVE = 15


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    curves: bool = False  # each further column is a curve against the first
    points: bool = False  # each row is a group, an x and a y

    @property
    def is_readable(self) -> bool:
        """Whether its figures are worth listing beside its plot."""
        return not self.points and not (self.curves and len(self.rows) > _LONGEST_CURVE)

    def series(self) -> dict[str, tuple[list[Any], list[Any]]]:
        """The x and the y values of each curve or group of points."""
        if self.points:
            groups = {
                str(name): [row for row in self.rows if row[0] == name]
                for name in dict.fromkeys(row[0] for row in self.rows)
            }
            return {
                name: ([row[1] for row in rows], [row[2] for row in rows]) for name, rows in groups.items()
            }
        first, *others = map(list, zip(*self.rows, strict=True)) if self.curves else [[]]
        return {name: (first, values) for name, values in zip(self.header[1:], others, strict=False)}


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
    def from_json(cls, data: dict[str, Any]) -> Report:
        return cls(**{**data, "tables": [Table(**each) for each in data["tables"]]})


def split_notes(by_time: list[str]) -> list[str]:
    names = ", ".join(by_time)
    return [f"Split by time, for want of three captures, which flatters the scores: {names}."] * bool(by_time)
