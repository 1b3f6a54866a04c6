"""Score the rows of flow tables with a detector."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from rareflow.classifiers.detector import Detector
from rareflow.errors import TableError
from rareflow.features.ragged import Array, chunks
from rareflow.features.rows import UNKNOWN, Column, as_steps
from rareflow.tables.cells import is_text
from rareflow.tables.matching import cells_of, codes_in, endpoint_columns
from rareflow.tables.names import key
from rareflow.tables.reader import Sheet, read_sheet
from rareflow.task import Task
from rareflow.workflows.detections import DetectionSummary, RowDetection
from rareflow.workflows.finding import find_tables

_CHUNK = 8192
_FOR_INFINITY = 1e30  # beyond any threshold that a tree has learnt


def detect_rows(
    detector: Detector, paths: list[Path], summary: DetectionSummary, task: Task
) -> Iterator[RowDetection]:
    files, summary.of_tables = find_tables(paths, summary.failed), True
    for file, step in zip(files, task.parts(len(files)), strict=True):
        name = str(file.path)
        step.report(f"Reading {file.path.name}", 0)
        try:
            sheet = read_sheet(file.path)
            columns = _columns(sheet, detector.columns)
        except TableError as error:
            summary.failed[name] = str(error)
            continue
        ends, incomplete = endpoint_columns(sheet).values(), 0
        for some in chunks(len(sheet), _CHUNK):
            step.report(f"Scoring {file.path.name}", some[0] / len(sheet))
            rows = np.column_stack([column[some] for column in columns]).astype(np.float64)
            lacking = ~np.isfinite(rows).all(axis=1)
            incomplete += int(lacking.sum())
            verdicts = detector.score(
                as_steps(np.nan_to_num(rows, posinf=_FOR_INFINITY, neginf=-_FOR_INFINITY))
            )
            verdicts = verdicts._replace(unfamiliar=verdicts.unfamiliar | lacking)
            cells = (cells_of(sheet.columns[each].take(some)) if each else repeat(None) for each in ends)
            results = summary.count(detector.classes, verdicts)
            yield from map(RowDetection, repeat(name), *cells, *results, (some + 1).tolist())
        summary.captures += 1
        if incomplete:
            summary.warnings[name] = (
                f"{incomplete:,} rows have a missing or infinite value, and are unfamiliar"
            )


def _columns(sheet: Sheet, wanted: tuple[Column, ...]) -> list[Array]:
    if absent := [each.name for each in wanted if key(each.name) not in sheet.columns]:
        raise TableError(
            f"lacks {len(absent)} of the detector's {len(wanted)} columns, such as '{absent[0]}'"
        )
    found = []
    for each in wanted:
        column = sheet.columns[key(each.name)]
        if is_text(column) and not each.categories:
            raise TableError(f"has text in '{each.name}', where the detector learnt from numbers")
        if each.categories and not is_text(column) and sheet.missing[key(each.name)] < len(sheet):
            raise TableError(f"has numbers in '{each.name}', where the detector learnt from text")
        found.append(codes_in(column, each.categories, UNKNOWN) if each.categories else column.to_numpy())
    return found
