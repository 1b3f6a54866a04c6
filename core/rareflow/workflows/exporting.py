"""Write the newest synthetic set to a file."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import MAX_STEPS
from rareflow.files import replacing
from rareflow.generators.base import Samples
from rareflow.project.store import AnyPath, open_project
from rareflow.project.synthetic import SyntheticSet, newest_set, read_samples
from rareflow.project.table import load_table
from rareflow.task import Task

Batches = Callable[[], Iterator[Samples]]


def export(project: AnyPath, path: AnyPath, *, task: Task | None = None) -> SyntheticSet:
    """The file's extension picks the format. Returns the set that was written."""
    path, progress = Path(path), task or Task()
    write = FORMATS.get(path.suffix.lower())
    if write is None:
        raise RareflowError(f"Cannot export to {path.name}: end the name in {' or '.join(FORMATS)}.")
    with open_project(project) as opened:
        made = newest_set(opened, load_table(opened))

        def batches() -> Iterator[Samples]:
            done, total = 0, sum(made.counts.values())
            for batch in read_samples(opened, made.id):
                progress.report(f"Writing {path.name}", done / total)
                done += len(batch.labels)
                yield batch

        with replacing(path) as file:
            write(file, made, batches)
    return made


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _write_csv(file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    """A row for each session. Its sequences are JSON lists, which no spreadsheet takes for a formula."""
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer, names = csv.writer(text), [spreadsheet_text(name) for name in made.counts]
    writer.writerow(["label", "synthetic", "count", made.recipe.view, "types", "gaps"])
    for steps, labels in batches():
        for session, label in zip(steps, labels, strict=True):
            columns = (session["length"], session["type"], session["gap"].astype(np.float64).round(6))
            writer.writerow([names[label], "true", len(session), *(column.tolist() for column in columns)])
    text.detach()


def _write_npz(file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    """Each array is written a batch at a time, so that the set need not fit in memory."""
    names, total = np.array(list(made.counts)), sum(made.counts.values())

    def padded(field: str) -> Callable[[Samples], Array]:
        return lambda batch: batch.steps.padded(batch.steps.values[field], MAX_STEPS)

    arrays: dict[str, Callable[[Samples], Array]] = {
        "label": lambda batch: names[batch.labels],
        "synthetic": lambda batch: np.ones(len(batch.labels), bool),
        "count": lambda batch: batch.steps.counts,
        made.recipe.view: padded("length"),
        "types": padded("type"),
        "gaps": padded("gap"),
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, convert in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                for index, part in enumerate(map(convert, batches())):
                    if index == 0:
                        header = np.lib.format.header_data_from_array_1_0(part)
                        np.lib.format.write_array_header_1_0(
                            member, {**header, "shape": (total, *part.shape[1:])}
                        )
                    member.write(part.tobytes())


FORMATS = {".csv": _write_csv, ".npz": _write_npz}
