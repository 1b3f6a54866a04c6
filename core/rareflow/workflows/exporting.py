"""Write the newest synthetic set to a file, a batch at a time."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from rareflow.capture.forging import session_comment
from rareflow.capture.writing import PCAP, PCAPNG, Container
from rareflow.errors import RareflowError
from rareflow.features.images import KINDS
from rareflow.features.packets import carrying_packets, session_frames
from rareflow.features.paintings import Paintings
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS
from rareflow.features.statistics import STATISTICS, five_statistics
from rareflow.files import replacing, spreadsheet_text
from rareflow.project.captures import refuse_to_overwrite
from rareflow.project.store import AnyPath, open_project
from rareflow.project.synthetic import StoredSamples, SyntheticSet, newest_set, read_paintings, read_samples
from rareflow.project.table import load_table
from rareflow.tables.names import LABEL, NEAREST_DISTANCE, NEAREST_SESSION, SYNTHETIC, key
from rareflow.task import Task

Columns = dict[str, Array | Ragged]
Batches = Iterator[
    tuple[StoredSamples, Columns]
]  # with the images, if the set has any and the format holds them
_CAPTURE_START = 946_684_800 * 10**6  # the year 2000, in microseconds
_OWN_COLUMNS = set(map(key, (LABEL, SYNTHETIC, NEAREST_SESSION, NEAREST_DISTANCE)))
_SPACING = 100_000  # between the starts of two sessions
_CAPTURE_BYTES = 2**26  # of frames that are sorted by time together


def export(project: AnyPath, path: AnyPath, *, task: Task | None = None) -> SyntheticSet:
    """The file's extension picks the format. Returns the set that was written."""
    path, progress = Path(path), task or Task()
    write = FORMATS.get(path.suffix.lower())
    if write is None:
        raise RareflowError(f"Cannot export to {path.name}: end the name in one of {', '.join(FORMATS)}.")
    with open_project(project) as opened:
        table = load_table(opened)
        made = newest_set(opened, table)
        refuse_to_overwrite(table.captures, path)
        if made.columns and path.suffix.lower() not in TABLE_FORMATS:
            raise RareflowError(f"Rows have no packets: end the name in one of {', '.join(TABLE_FORMATS)}.")

        def reported() -> Batches:
            done, total = 0, sum(made.counts.values())
            paintings = read_paintings(opened, made) if made.has_images and write is _write_npz else None
            for batch in read_samples(opened, made.id):
                progress.report(f"Writing {path.name}", done / total)
                rows, done = slice(done, done + len(batch.labels)), done + len(batch.labels)
                yield batch, _images(paintings, rows) if paintings else {}

        with replacing(path) as file:
            write(file, made, reported())
    return made


def _images(paintings: Paintings, rows: slice) -> Columns:
    images = np.ascontiguousarray(paintings.images[rows].swapaxes(0, 1))
    return {**dict(zip(KINDS, images, strict=True)), "conditions": paintings.conditions[rows]}


def _write_capture(container: Container, file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    comments = list(map(session_comment, made.counts))
    noise, done, clock, size = Random(made.recipe.seed).randbytes, 0, _CAPTURE_START, 0
    pending: list[tuple[int, bytes]] = []

    def flush() -> int:
        pending.sort(key=lambda each: each[0])
        file.writelines(block for _, block in pending)
        end = pending[-1][0] if pending else clock
        pending.clear()
        return end

    file.write(container.header)
    for batch, _ in batches:
        for label, (packets, frames) in zip(
            batch.labels, session_frames(batch.steps, done, noise), strict=True
        ):
            times, comment = (clock + packets["time"] // 1000).tolist(), comments[label]
            for time, frame in zip(times, frames, strict=True):
                pending.append((time, container.frame(time, frame, comment)))
                comment, size = "", size + len(frame)
            if size > _CAPTURE_BYTES:
                clock, size = flush(), 0
            clock += _SPACING
        done += len(batch.labels)
    flush()


def _columns(made: SyntheticSet, batch: StoredSamples) -> Columns:
    return {
        LABEL: np.array(list(made.counts))[batch.labels],
        SYNTHETIC: np.ones(len(batch.labels), bool),
        **(_of_rows if made.columns else _of_sequences)(made, batch.steps),
        NEAREST_SESSION: batch.nearest,
        NEAREST_DISTANCE: batch.distances.round(4),
    }


def _of_rows(made: SyntheticSet, steps: Ragged) -> Columns:
    columns: Columns = {}
    for column, values in zip(made.columns, steps.values.T, strict=True):
        name = column.name + " (feature)" * (key(column.name) in _OWN_COLUMNS)
        columns[name] = np.array(column.categories)[values.astype(np.int64)] if column.categories else values
    return columns


def _of_sequences(made: SyntheticSet, steps: Ragged) -> Columns:
    values, counts = steps.values, steps.counts
    return {
        "count": counts,
        made.recipe.view: Ragged(values["length"], counts),
        "types": Ragged(values["type"], counts),
        "gaps": Ragged(values["gap"].astype(np.float64).round(6), counts),
        **dict(zip(STATISTICS, five_statistics(carrying_packets(steps)).T.round(6), strict=True)),
    }


def _write_csv(file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    import pyarrow as pa
    from pyarrow import csv

    def cells(column: Array | Ragged) -> Array | list[str]:
        if isinstance(column, Ragged):  # as JSON lists, which no spreadsheet takes for a formula
            return [str(each.tolist()) for each in column]
        return list(map(spreadsheet_text, column.tolist())) if column.dtype.kind == "U" else column

    for index, (batch, _) in enumerate(batches):
        table = pa.table(
            {spreadsheet_text(name): cells(each) for name, each in _columns(made, batch).items()}
        )
        csv.write_csv(table, file, csv.WriteOptions(include_header=index == 0))


def _write_parquet(file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def table(batch: StoredSamples) -> pa.Table:
        return pa.table(
            {
                name: pa.ListArray.from_arrays(np.append(column.starts, len(column.values)), column.values)
                if isinstance(column, Ragged)
                else column
                for name, column in _columns(made, batch).items()
            }
        )

    tables = (table(batch) for batch, _ in batches)
    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for each in chain([first], tables):
            writer.write_table(each)


def _write_npz(file: IO[bytes], made: SyntheticSet, batches: Batches) -> None:
    """An archive takes one member at a time, so each column waits in a file of its own."""
    with ExitStack() as stack, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        members: dict[str, IO[bytes]] = {}
        for batch, images in batches:
            for name, column in (_columns(made, batch) | images).items():
                part = column.padded(column.values, MAX_STEPS) if isinstance(column, Ragged) else column
                if name not in members:
                    members[name] = stack.enter_context(TemporaryFile(dir=Path(file.name).parent))
                    header = np.lib.format.header_data_from_array_1_0(part)
                    shape = (sum(made.counts.values()), *part.shape[1:])
                    np.lib.format.write_array_header_1_0(members[name], {**header, "shape": shape})
                members[name].write(part.tobytes())
        for name, member in members.items():
            member.seek(0)
            with archive.open(re.sub(r"[/\\]", "_", f"{name}.npy"), "w", force_zip64=True) as packed:
                copyfileobj(member, packed)


FORMATS: dict[str, Callable[[IO[bytes], SyntheticSet, Batches], None]] = {
    ".pcapng": partial(_write_capture, PCAPNG),
    ".pcap": partial(_write_capture, PCAP),
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".npz": _write_npz,
}
TABLE_FORMATS = (".csv", ".parquet", ".npz")
