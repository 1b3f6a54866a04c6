"""What every project has, whether it holds captures or flow tables: labelled sessions, numbered from 0."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from rareflow.features.ragged import Array
from rareflow.project.captures import Capture


class Categories(NamedTuple):
    """A column of text: its distinct values, and each session's index into them."""

    values: list[str]
    codes: Array


@dataclass(frozen=True)
class Inventory(ABC):
    captures: list[Capture]  # the imported files
    capture_of: Array  # indices into `captures`
    classes: tuple[str, ...]
    labels: Array  # indices into `classes`, `UNLABELLED` or `IGNORED`

    def __len__(self) -> int:
        return len(self.capture_of)

    @property
    @abstractmethod
    def synthetic(self) -> Array:
        """Marks the sessions that Rareflow exported, which no model may take for real."""

    @cached_property
    def usable(self) -> Array:
        return np.asarray((self.labels >= 0) & ~self.synthetic)

    @cached_property
    def is_demo(self) -> bool:
        return any(
            PurePath(each.path).parts[-4:-2] == ("rareflow_resources", "demo") for each in self.captures
        )

    @cached_property
    def labels_hash(self) -> str:
        """Changes whenever a real labelled session is added, removed or relabelled."""
        ids = np.flatnonzero(self.usable)
        content = (json.dumps(self._meaning).encode(), np.array([ids, self.labels[ids]], "<i4").tobytes())
        return hashlib.sha256(b"".join(content)).hexdigest()

    @property
    def _meaning(self) -> object:
        """What the numbers that a model learns stand for."""
        return self.classes
