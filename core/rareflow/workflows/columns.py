"""What cleaning did to a project's flow tables, and the user's choice of label and features."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rareflow.errors import RareflowError, TableError
from rareflow.project.session_table import SessionTable
from rareflow.project.sheets import save_choices
from rareflow.project.store import AnyPath, Project, open_project
from rareflow.project.table import load_table
from rareflow.tables.names import NOT_EVERYWHERE, THE_LABEL

if TYPE_CHECKING:
    from rareflow.project.columns import Choices
    from rareflow.project.flow_table import FlowTable

NO_LABEL_COLUMN = "No column is known to hold the labels: pick one with Columns… or --label-column."


@dataclass(frozen=True)
class ColumnState:
    name: str
    kind: str  # "numbers" or "text"
    missing: int
    left_out: str | None  # why it is no feature


@dataclass(frozen=True)
class Cleaning:
    rows: int
    dropped: int
    rows_per_class: dict[str, int]
    dropped_per_class: dict[str, int]
    columns: list[ColumnState]

    @classmethod
    def of(cls, table: FlowTable) -> Cleaning:
        dropped = table.exclusions.codes > 0

        def per_class(labels: Any) -> dict[str, int]:
            counts = np.bincount(labels[labels >= 0], minlength=len(table.classes))
            return dict(zip(table.classes, counts.tolist(), strict=True))

        columns = [
            ColumnState(use.name, "text" if use.is_text else "numbers", use.missing, use.left_out)
            for use in table.uses
        ]
        return cls(
            len(table), int(dropped.sum()), per_class(table.labels), per_class(table.labels[dropped]), columns
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Cleaning:
        return cls(**{**data, "columns": [ColumnState(**each) for each in data["columns"]]})

    @property
    def label(self) -> str | None:
        return next((each.name for each in self.columns if each.left_out == THE_LABEL), None)

    @property
    def features(self) -> list[str]:
        return [each.name for each in self.columns if not each.left_out]

    @property
    def headline(self) -> str:
        label = f"Labels are from '{self.label}'." if self.label else NO_LABEL_COLUMN
        return (
            f"{self.rows - self.dropped:,} rows kept and {self.dropped:,} dropped; {len(self.features):,} "
            f"features, and {len(self.columns) - len(self.features):,} columns left out. {label}"
        )

    def lines(self) -> list[str]:
        unlabelled = self.rows - sum(self.rows_per_class.values())
        lacking = ", ".join(f"{c.name} {c.missing:,}" for c in self.columns if c.missing and not c.left_out)
        return [
            f"Rows: {self.rows - self.dropped:,} kept, {self.dropped:,} dropped"
            + f" for a missing or infinite value ({lacking})" * bool(self.dropped),
            *(
                f"  {name}: {count - self.dropped_per_class[name]:,} kept"
                + f", {self.dropped_per_class[name]:,} dropped" * bool(self.dropped_per_class[name])
                for name, count in self.rows_per_class.items()
            ),
            *[f"  unlabelled or ignored: {unlabelled:,}"] * bool(unlabelled),
            f"Columns: {len(self.features):,} features, {len(self.columns) - len(self.features):,} left out",
            *(f"  {each.name}: {each.left_out}" for each in self.columns if each.left_out),
            *[NO_LABEL_COLUMN] * (not self.label),
        ]


def choose_columns(
    project: AnyPath,
    *,
    label: str | None = None,
    use: Collection[str] = (),
    leave_out: Collection[str] = (),
) -> Cleaning:
    """Pick the label column, and overrule which columns are features. With no choice, it only reports."""
    with open_project(project) as opened:
        if not (label or use or leave_out):
            return Cleaning.of(_flows(opened))
        with opened.transaction():
            table = _flows(opened)
            choices = dict(table.choices)
            choices |= {table.use_of(name).key: "feature" for name in use}
            choices |= {table.use_of(name).key: "left out" for name in leave_out}
            save_choices(opened, _with_label(table, choices, label) if label else choices)
            changed = _flows(opened)
            changed.check_features()
            if absent := [name for name in use if changed.use_of(name).left_out == NOT_EVERYWHERE]:
                raise RareflowError(f"'{absent[0]}' cannot be a feature, since it is {NOT_EVERYWHERE}.")
            return Cleaning.of(changed)


def _with_label(table: FlowTable, choices: Choices, name: str) -> Choices:
    from rareflow.project.columns import check_labels, with_label

    key = table.use_of(name).key
    for capture, sheet in zip(table.captures, table.sheets, strict=True):
        try:
            if key in sheet.columns:
                check_labels(sheet, key)
        except TableError as error:
            raise RareflowError(f"{capture.path} {error}.") from error
    return with_label(choices, key)


def _flows(project: Project) -> FlowTable:
    table = load_table(project)
    if isinstance(table, SessionTable):
        raise RareflowError("Only flow tables have columns to choose, and this project holds none.")
    return table
