"""K-Means clusters of (size, gap), each of which is a token."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from rareflow.features.profile import signed_log
from rareflow.features.ragged import Array
from rareflow.learning.transformer.settings import GptSettings

_LARGEST_PACKET = 1500
_SIZE_WEIGHT = 64  # sizes say more of a class than gaps do
_PER_ROOT = 2  # clusters for each root of the number of steps: 67 million would get the paper's 16,384
_MOST_CLUSTERS, _SAMPLE_EACH = 16_384, 100


def points(steps: Array, log_sizes: bool) -> Array:
    """A row for each step: its scaled, signed size, and the logarithm of its gap in microseconds."""
    sizes = _SIZE_WEIGHT * signed_log(steps["length"]) if log_sizes else steps["length"] / _LARGEST_PACKET
    return np.column_stack([sizes, np.log10(np.maximum(steps["gap"] * 1e6, 1))]).astype(np.float32)


@dataclass(frozen=True)
class Clusters:
    centres: Array

    @classmethod
    def fit(cls, known: Array, settings: GptSettings, seed: int) -> Clusters:
        from sklearn.cluster import MiniBatchKMeans

        count = settings.clusters or min(round(_PER_ROOT * math.sqrt(len(known))), _MOST_CLUSTERS)
        some = np.random.default_rng(seed).permutation(known)[: _SAMPLE_EACH * count]
        count = min(count, len(np.unique(some, axis=0)))
        means = MiniBatchKMeans(count, max_iter=10, reassignment_ratio=0, random_state=seed).fit(some)
        return cls(means.cluster_centers_[np.unique(cls(means.cluster_centers_).tokens(some))])

    def __len__(self) -> int:
        return len(self.centres)

    def tokens(self, some: Array) -> Array:
        return np.asarray(self._tree.query(some)[1])

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.centres)
