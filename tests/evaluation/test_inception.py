import numpy as np
import pytest
from scipy.linalg import sqrtm

from rareflow import RareflowError, Task
from rareflow.evaluation.inception import Inception, fid, kid
from rareflow.files import pack_arrays
from rareflow.learning.images import ImageStack
from tests.generators.examples import examples


@pytest.mark.parametrize(("count", "width"), [(50, 6), (5, 40)])
def test_fid_and_kid_follow_their_definitions(count, width):
    first, second = np.random.default_rng(0).normal(size=(2, count, width)) * [[[1]], [[2]]] + [
        [[0]],
        [[0.5]],
    ]
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert fid(first, second) == pytest.approx(expected, rel=1e-5)
    assert fid(first, first) == pytest.approx(0, abs=1e-4)

    def kernel(x, y):
        return (x @ y.T / width + 1) ** 3

    apart = ~np.eye(count, dtype=bool)
    within = kernel(first, first)[apart].mean() + kernel(second, second)[apart].mean()
    assert kid(first, second) == pytest.approx(within - 2 * kernel(first, second).mean())


def test_features_are_of_8_bit_images(inception_weights):
    stack = ImageStack.of(examples([[0, 0], [3, 0], [9000, -9000]]), sharpen=False)
    blank, faint, strong = Inception(inception_weights, Task()).features(stack, "gasf", Task())
    assert (
        blank.shape == (2048,)
        and np.allclose(blank, faint, atol=1e-4)
        and not np.allclose(blank, strong, atol=0.1)
    )


@pytest.mark.parametrize(
    "content", [None, b"not weights", pack_arrays({"fc.bias": np.zeros(1000, np.float32)})]
)
def test_nothing_is_scored_with_random_weights(tmp_path, content):
    if content:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(RareflowError, match="not the weights of an Inception-v3"):
        Inception(tmp_path / "file", Task())
