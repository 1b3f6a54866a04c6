"""The TCDM paper's two images of a session (sections 3.1.2 and 3.2), and their sharpening."""

import numpy as np
from numpy.typing import ArrayLike

from rareflow.capture.model import HEAD_BYTES, HEAD_PACKETS, MAX_RECORD, Bytes, Rows
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import MAX_STEPS


def gasf(lengths: ArrayLike) -> Array:
    """The Gramian angular summation field of the first 256 signed lengths, in float64."""
    kept = np.asarray(lengths, np.float64)[:MAX_STEPS].clip(-MAX_RECORD, MAX_RECORD)
    cosines = (np.pad(kept, (0, MAX_STEPS - len(kept))) + MAX_RECORD) / (2 * MAX_RECORD)
    sines = np.sqrt(1 - cosines**2)
    return np.asarray(np.outer(cosines, cosines) - np.outer(sines, sines))


def inverse_gasf(image: Array, count: int) -> Array:
    """The first `count` lengths, from the diagonal. Exact for a float64 image."""
    diagonal = np.diagonal(image)[:count].astype(np.float64).clip(-1, 1)
    return np.asarray(np.rint(2 * MAX_RECORD * np.sqrt((diagonal + 1) / 2) - MAX_RECORD), np.int32)


def payload_image(packets: Rows, heads: Bytes) -> Array:
    """A row for each packet and a column for each payload byte, from 0 to 1."""
    rows = Ragged(heads, packets["head_bytes"][~packets["redundant"]][:HEAD_PACKETS].astype(np.int64))
    image = np.zeros((HEAD_PACKETS, HEAD_BYTES), np.float32)
    image[: len(rows)] = rows.padded(heads, HEAD_BYTES) / np.float32(255)
    return image


def sharpen_gasf(image: Array) -> Array:
    sharp = _sharpen(image).clip(-1, 1)
    np.fill_diagonal(sharp, np.diagonal(image))
    return sharp


def sharpen_payload(image: Array) -> Array:
    return _sharpen(image).clip(0, 1)


def _sharpen(image: Array) -> Array:
    x = np.pad(image.astype(np.float32), 1, mode="reflect")
    return np.asarray(5 * x[1:-1, 1:-1] - x[:-2, 1:-1] - x[2:, 1:-1] - x[1:-1, :-2] - x[1:-1, 2:])
