"""The TCDM paper's two images of a session (sections 3.1.2 and 3.2), and their sharpening.

What takes `Pixels` works on numpy arrays and torch tensors alike, on one image or a stack of them.
"""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareflow.capture.model import HEAD_BYTES, HEAD_PACKETS, MAX_RECORD, Bytes, Rows
from rareflow.features.payloads import payload_rows
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS

Pixels = Any
Kind = Literal["gasf", "payload"]
KINDS: tuple[Kind, ...] = get_args(Kind)
RANGES: dict[Kind, tuple[int, int]] = {"gasf": (-1, 1), "payload": (0, 1)}
SIDE = MAX_STEPS


def gasf(lengths: ArrayLike) -> Array:
    """The Gramian angular summation field of the first 256 signed lengths, in float64."""
    kept = np.asarray(lengths, np.float64)[:SIDE]
    return np.asarray(summation_field(np.pad(kept, (0, SIDE - len(kept)))))


def summation_field(padded: Pixels) -> Pixels:
    cosines = (padded.clip(-MAX_RECORD, MAX_RECORD) + MAX_RECORD) / (2 * MAX_RECORD)
    sines = (1 - cosines**2) ** 0.5
    return cosines[..., None] * cosines[..., None, :] - sines[..., None] * sines[..., None, :]


def inverse_gasf(image: Array, count: int) -> Array:
    """The first `count` lengths, from the diagonal. Exact for a float64 image."""
    diagonal = np.diagonal(image, axis1=-2, axis2=-1)[..., :count].astype(np.float64).clip(-1, 1)
    return np.asarray(np.rint(2 * MAX_RECORD * np.sqrt((diagonal + 1) / 2) - MAX_RECORD), np.int32)


def payload_image(packets: Rows, heads: Bytes) -> Array:
    """A row for each packet and a column for each payload byte, from 0 to 1."""
    return filled_payload(payload_rows(Ragged.of([packets]), heads).values)


def filled_payload(rows: Bytes) -> Array:
    image = np.zeros((HEAD_PACKETS, HEAD_BYTES), np.float32)
    image[: len(rows)] = rows / np.float32(255)
    return image


def sharpen_gasf(image: Array) -> Array:
    return np.asarray(sharpened(image.astype(np.float32), "gasf"))


def sharpen_payload(image: Array) -> Array:
    return np.asarray(sharpened(image.astype(np.float32), "payload"))


def sharpened(images: Pixels, kind: Kind) -> Pixels:
    sharp = 5 * images
    for target, source in ((sharp, images), (sharp.swapaxes(-1, -2), images.swapaxes(-1, -2))):
        target[..., 1:] -= source[..., :-1]
        target[..., :-1] -= source[..., 1:]
        target[..., 0] -= source[..., 1]  # the edges are reflected
        target[..., -1] -= source[..., -2]
    sharp = sharp.clip(*RANGES[kind])
    if kind == "gasf":
        diagonal = np.s_[..., :: images.shape[-1] + 1]
        flat = (*images.shape[:-2], -1)
        sharp = sharp.reshape(flat)
        sharp[diagonal] = images.reshape(flat)[diagonal]
    return sharp.reshape(images.shape)
