from unittest.mock import Mock

import numpy as np
import pytest

import rareflow
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.features.payloads import forged_payloads
from rareflow.generators.base import Samples
from rareflow.learning.images import ImageStack
from rareflow.project.examples import load_examples
from rareflow.project.store import open_project
from rareflow.project.table import load_table
from tests.generators.examples import examples


@pytest.mark.parametrize("sharpen", [False, True])
def test_images_built_in_torch_are_those_that_the_viewer_shows(project, sharpen):
    with open_project(project) as opened:
        real = load_examples(
            opened, load_table(opened), "records", rareflow.plan_generation(project).split, None, True
        )
    ids = np.array([67, 0, 30])
    stack = ImageStack.of(real.take(ids), sharpen)
    for at, id in enumerate(ids):
        detail = rareflow.session_detail(project, id)
        field, payload = (
            rareflow.gasf(detail.steps["length"]),
            rareflow.payload_image(detail.packets, detail.heads),
        )
        if sharpen:
            field, payload = rareflow.sharpen_gasf(field), rareflow.sharpen_payload(payload)
        assert np.allclose(stack.images("gasf")[at], field, atol=1e-5)
        assert np.allclose(stack.images("payload")[at], payload, atol=1e-6) and payload.any()


def test_generated_sessions_get_their_own_payloads_in_order():
    sizes = np.arange(100, 700)
    steps = examples([[200, -size] for size in sizes]).steps
    steps.values["gap"][1::2] = 4000
    payloads = forged_payloads(steps)
    assert [int.from_bytes(rows[rows[:, 0] == 23][0, 3:5]) for rows in payloads] == sizes.tolist()


def test_smote_blends_images_of_neighbours_in_one_class():
    real = examples([[9000, -100]] * 6, [[100, -100], [500, -100]])
    stack = ImageStack.of(real.take(np.arange(7)), True).join(
        ImageStack.of(Samples(real.steps, real.labels).take([7]), True)
    )
    classifier = Mock(seed=0)
    fit_with_remedy(classifier, "smote", stack, real.labels)
    (blended, labels), _ = classifier.fit.call_args
    firsts = rareflow.inverse_gasf(blended.images("gasf").numpy(), 1)[labels == 1, 0]
    assert firsts[:2].tolist() == [100, 500] and len(set(firsts)) == 6
    assert firsts == pytest.approx(blended.points[labels == 1, 0], abs=2)
