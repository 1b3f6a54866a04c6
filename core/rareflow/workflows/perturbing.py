"""Write a copy of a capture with an attacker's noise."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from rareflow.capture.editing import MAX_IP_BYTES, Packet, SessionEditor
from rareflow.capture.model import Bytes, Rows
from rareflow.capture.source import map_file, open_source, spool
from rareflow.capture.writing import interfaces_header, nanosecond_frame
from rareflow.errors import CaptureError, RareflowError
from rareflow.features.noise import LETTERS, MOST_BYTES, NO_DUMMY, Changes, Noise, draw_changes
from rareflow.features.ragged import Array, Ragged
from rareflow.files import replacing
from rareflow.learning.method import check_seed
from rareflow.project.store import AnyPath
from rareflow.task import Task

_ALPHANUMERIC = np.append(LETTERS, np.frombuffer(b"0123456789", np.uint8))
Written = tuple[int, int, bytes | None]  # the number of a frame, a time, and new bytes if it has any


@dataclass
class Perturbation:
    sessions: int = 0
    frames: int = 0  # in the copy
    untouched: int = 0  # sessions that could not be rewritten
    warning: str | None = None

    def lines(self) -> list[str]:
        why = "tunnelled, fragmented, cut short or wrapped in another header"
        return [
            f"Perturbed {self.sessions - self.untouched:,} of {self.sessions:,} sessions, and wrote "
            f"{self.frames:,} frames.",
            *[f"Copied unchanged, since they are {why}: {self.untouched:,} sessions."] * bool(self.untouched),
            *[f"Of the capture, {self.warning}."] * bool(self.warning),
        ]


def perturb(
    capture: AnyPath,
    copy: AnyPath,
    *,
    noise: Noise,
    share: float = 0.3,
    seed: int = 0,
    task: Task | None = None,
) -> Perturbation:
    """`share` is each packet's chance of being perturbed. New ports go to every session."""
    from rareflow.capture.frames import list_frames
    from rareflow.capture.reader import Reader

    check_seed(seed)
    capture, copy, task, rng = Path(capture), Path(copy), task or Task(), np.random.default_rng(seed)
    _check(capture, copy, noise, share)
    reader = Reader()
    reader.prepare(task)
    with replacing(copy) as file, spool(copy.parent) as blocks:
        try:
            source = open_source(capture, copy.parent, task, hashed=False)
            reading = reader.read(source, task.part(0, 0.9), f"Perturbing {capture.name}")
            data, frames, result = (
                source.data,
                list_frames(source.data),
                Perturbation(warning=reading.warning),
            )
            links, interfaces = np.unique(frames["link"], return_inverse=True)
            # Sorting by these keeps the file's own order where its times run backwards.
            steady, copied = np.maximum.accumulate(frames["time"]), np.zeros(len(frames), bool)
            keys, sizes = array("q"), array("q")

            def add(number: int, time: int, content: bytes | None, least: int = 0) -> int:
                old_time, _, offset, size, wire_size, *_ = frames[number].item()
                frame = content or data[offset : offset + size].tobytes()
                block = nanosecond_frame(
                    interfaces[number], time, frame, len(frame) if content else wire_size
                )
                keys.extend(
                    (key := min(max(int(steady[number]) + time - old_time, least), 2**63 - 1), number)
                )
                sizes.append(blocks.write(block))
                copied[number] = True
                return key

            for batch in reading.batches:
                packets = Ragged(batch.packets, batch.sessions["packets"])
                for session in _sessions(data, frames, packets, noise, share, rng, result):
                    task.check()
                    latest = 0
                    for each in session:
                        latest = add(*each, latest)
        except CaptureError as error:
            raise RareflowError(f"{capture} {error}.") from error
        for number in np.flatnonzero(~copied).tolist():
            add(number, int(frames["time"][number]), None)
        task.report(f"Writing {copy.name}", 0.9)
        file.write(interfaces_header(links.tolist()))
        stored, order = Ragged(map_file(blocks), np.array(sizes)), np.reshape(keys, (-1, 2))
        file.writelines(stored[index].data for index in np.lexsort(order.T[::-1]).tolist())
    result.frames = len(sizes)
    return result


def _check(capture: Path, copy: Path, noise: Noise, share: float) -> None:
    if noise not in get_args(Noise):
        raise RareflowError(f"The noise must be one of {', '.join(get_args(Noise))}, not '{noise}'.")
    if not 0 <= share <= 1:
        raise RareflowError("The share of packets must be from 0 to 1.")
    if copy.suffix.lower() != ".pcapng" or not copy.absolute().parent.is_dir() or copy.is_dir():
        raise RareflowError(f"Cannot write {copy}: name a .pcapng file in a folder that exists.")
    if copy.exists() and capture.exists() and copy.samefile(capture):
        raise RareflowError("A capture is never changed: give the copy another name.")


def _sessions(
    data: Bytes,
    frames: Rows,
    packets: Ragged,
    noise: Noise,
    share: float,
    rng: np.random.Generator,
    result: Perturbation,
) -> Iterator[list[Written]]:
    values = packets.values
    gaps = np.diff(values["time"], prepend=values["time"][:1]) / 1e9 * (packets.positions > 0)
    changes = draw_changes(
        Ragged(gaps, packets.counts), values["flags"], values["direction"] > 0, noise, share, rng
    )
    numbers = np.searchsorted(frames["offset"], values["frame_offset"])
    # Packets that share a frame, or span several, cannot even be delayed one by one.
    fit = frames["ip"][numbers] > 0 if noise == "delay" else frames["plain"][numbers]
    fit &= values["length"] < MAX_IP_BYTES - 50 * MOST_BYTES
    for start, count, misfits in zip(packets.starts, packets.counts, packets.sums(~fit), strict=True):
        result.sessions, own = result.sessions + 1, slice(start, start + count)
        if misfits:
            result.untouched += 1
        elif noise == "delay":
            times = values["time"][own] + (changes.delay[own] * 1e9).astype(np.int64)
            yield [
                (number, time, None)
                for number, time in zip(numbers[own].tolist(), times.tolist(), strict=True)
            ]
        else:
            ports = (int(rng.integers(1, 2**16)), int(rng.integers(1, 2**16))) if noise == "ports" else None
            mine = Changes(*(each[own] for each in changes))
            yield list(
                _edited(data, frames, numbers[own], values["direction"][own], mine, SessionEditor(ports), rng)
            )


def _edited(
    data: Bytes,
    frames: Rows,
    numbers: Array,
    directions: Array,
    changes: Changes,
    editor: SessionEditor,
    rng: np.random.Generator,
) -> Iterator[Written]:
    letters, texts = (
        rng.choice(each, (len(numbers), MOST_BYTES)).tobytes() for each in (LETTERS, _ALPHANUMERIC)
    )
    columns = (each.tolist() for each in (numbers, frames[numbers], directions, *changes[1:]))
    for index, (number, frame, direction, dummy, lead, padding) in enumerate(zip(*columns, strict=True)):
        time, _, offset, _, _, ip, transport, payload, end, _ = frame
        view, at = data.data, index * MOST_BYTES
        packet = Packet(
            bytes(view[offset:ip]),
            bytearray(view[ip:transport]),
            bytearray(view[transport:payload]),
            bytes(view[payload:end]),
        )
        text = None if dummy == NO_DUMMY else texts[at : at + dummy]
        *dummies, edited = editor.edit(packet, direction > 0, text, letters[at : at + padding])
        yield from ((number, time - int(lead * 1e9), each.frame()) for each in dummies)
        yield number, time, edited.frame()
