import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from rareflow.features.distances import nearest


@given(st.integers(0, 2**32))
def test_nearest_equals_a_full_search(seed):
    rng = np.random.default_rng(seed)
    queries, known, groups = rng.integers(0, 3, (20, 9)), rng.integers(0, 3, (30, 9)), np.arange(30) % 4
    barred = rng.integers(0, 4, (20, 2))
    penalty = 99 * (barred[:, :, None] == groups).any(axis=1)
    distances, found = cdist(queries, known, "cityblock") + penalty, nearest(queries, known, barred, groups)
    assert np.array_equal(found.which, distances.argmin(axis=1))
    assert np.array_equal(found.distance, distances.min(axis=1))
    assert np.allclose(found.changes, (9 * cdist(queries, known, "hamming") + penalty).min(axis=1))
