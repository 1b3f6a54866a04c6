"""Which columns of a project's flow tables are features. The cleaning is the TabDDPM paper's, III-B."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rareflow.errors import TableError
from rareflow.tables.cells import is_text
from rareflow.tables.names import BY_CHOICE, MOSTLY_MISSING, NOT_EVERYWHERE, THE_LABEL, likely_label
from rareflow.tables.reader import Sheet

Role = Literal["label", "feature", "left out"]
Choices = Mapping[str, Role]  # the user's, by key
MAX_CLASSES = 1000
_SHARED = 0.9  # of their features, for two files to be of one kind


@dataclass(frozen=True)
class ColumnUse:
    key: str
    name: str
    is_text: bool
    missing: int  # numbers that are missing or infinite
    left_out: str | None  # why it is no feature


def label_key(sheet: Sheet, choices: Choices) -> str | None:
    if chosen := next((each for each, role in choices.items() if role == "label"), None):
        return chosen if chosen in sheet.columns else None
    return likely_label(each for each in sheet.columns if each not in choices)


def with_label(choices: Choices, key: str) -> dict[str, Role]:
    """The label column before it is left out: as a feature it would give the classes away."""
    return {**{each: "left out" if role == "label" else role for each, role in choices.items()}, key: "label"}


def column_uses(sheets: Sequence[Sheet], choices: Choices) -> list[ColumnUse]:
    labels, rows = {label_key(sheet, choices) for sheet in sheets}, sum(map(len, sheets))
    uses = []
    for each in dict.fromkeys(each for sheet in sheets for each in sheet.columns):
        having = [sheet for sheet in sheets if each in sheet.columns]
        text = any(is_text(sheet.columns[each]) for sheet in having)
        missing = 0 if text else sum(sheet.missing[each] for sheet in having)
        why = next((sheet.left_out[each] for sheet in having if each in sheet.left_out), None)
        why = why or (MOSTLY_MISSING if 2 * missing > rows else None)
        why = {"feature": None, "left out": why or BY_CHOICE}.get(choices.get(each, ""), why)
        why = THE_LABEL if each in labels else why or (NOT_EVERYWHERE if len(having) < len(sheets) else None)
        uses.append(ColumnUse(each, having[0].names[each], text, missing, why))
    return uses


def check_fit(sheet: Sheet, others: Sequence[Sheet], choices: Choices) -> None:
    """Refuse a table that cannot be pooled with the others."""
    own, known = (
        {use.key: use for use in column_uses(side, choices) if use.left_out in (None, MOSTLY_MISSING)}
        for side in ([sheet], others)
    )
    if label := label_key(sheet, choices):
        check_labels(sheet, label)
    if not own:
        raise TableError("has no column that could be a feature")
    for first, second, verb in ((known, sheet, "lacks"), (own, others[0] if others else sheet, "adds")):
        odd = [use.name for each, use in first.items() if each not in second.columns]
        if len(odd) > (1 - _SHARED) * len(first):
            raise TableError(
                f"{verb} {len(odd)} columns, such as '{odd[0]}', compared with the project's other tables: "
                "import it into a project of its own"
            )
    for each in own.keys() & known.keys():
        if (own[each].is_text or known[each].is_text) and any(
            _has_numbers(s, each) for s in (sheet, *others)
        ):
            kinds = ("text", "numbers") if own[each].is_text else ("numbers", "text")
            raise TableError(
                f"has {kinds[0]} in '{own[each].name}', where the project's other tables have {kinds[1]}"
            )


def check_labels(sheet: Sheet, key: str) -> None:
    if (count := len(sheet.columns[key].unique())) > MAX_CLASSES:
        raise TableError(
            f"has {count:,} different values in '{sheet.names[key]}', and the limit is {MAX_CLASSES:,} "
            "classes: pick another label column"
        )


def _has_numbers(sheet: Sheet, key: str) -> bool:
    return key in sheet.columns and not is_text(sheet.columns[key]) and sheet.missing[key] < len(sheet)
