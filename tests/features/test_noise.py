from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.model import ACK, FIN, PSH, SYN
from rareflow.features.flow_bytes import first_bytes
from rareflow.features.noise import FELT, LETTERS, perturbed, perturbed_steps
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import STEP, Examples, payload_sizes

TALK = np.array(
    [
        (44, 0, SYN, 44),
        (-44, 0.1, SYN | ACK, 44),
        (43, 0.2, ACK | PSH, 40),
        (-540, 0.3, ACK | PSH, 40),
        (40, 0.4, FIN | ACK, 40),
        (-40, 0.5, FIN | ACK, 40),
        (40, 0.6, ACK, 40),
    ],
    STEP,
)
MANY = Ragged.of([TALK] * 2000)


def noisy(noise, share, steps=MANY, seed=0):
    return perturbed_steps(steps, noise, share, np.random.default_rng(seed))[0]


def with_payloads():
    rows = np.zeros((len(TALK), 256), np.uint8)
    rows[2, :3], rows[3] = (23, 3, 1), 7
    examples = Examples("packets", ("a",), Ragged.of([TALK]), np.zeros(1, int), np.ones((1, 5)), np.zeros(1))
    return replace(examples, payloads=Ragged.of([rows]), windows=Ragged.of([np.arange(7) + 0x0100]))


@given(st.sampled_from([*FELT, "ports"]), st.integers(0, 99))
def test_no_noise_changes_nothing(noise, seed):
    after = noisy(noise, float(noise == "ports"), Ragged.of([TALK, TALK[:1]]), seed).values
    assert np.array_equal(after[["length", "type"]], np.append(TALK, TALK[:1])[["length", "type"]])
    assert after["gap"] == pytest.approx([*TALK["gap"], 0])


def test_a_delayed_packet_never_passes_the_next_and_the_last_waits_a_second_at_most():
    times = np.cumsum(
        noisy("delay", 1, Ragged.of([TALK[[0, 0, *range(2, 7)]]] * 2000)).values["gap"].reshape(-1, 7), 1
    )
    before = np.cumsum(TALK["gap"][[0, 0, *range(2, 7)]])
    assert times.min(axis=0) == pytest.approx(before, abs=0.01)
    assert times.max(axis=0) == pytest.approx([*before[1:], before[-1] + 1], abs=0.01)


def test_padding_adds_up_to_20_bytes_to_its_share_of_the_open_packets():
    added = np.abs(noisy("padding", 0.3).values["length"]).reshape(-1, 7) - np.abs(TALK["length"])
    assert set(added.ravel()) == set(range(21))
    assert np.mean(added > 0, axis=0) == pytest.approx([0, 0, *[0.3 * 20 / 21] * 4, 0], abs=0.03)


def test_a_dummy_comes_from_the_same_side_just_before_its_packet():
    after = noisy("dummies", 1)
    table = after.values.reshape(2000, 11)
    assert np.all(table[:, [0, 1, 3, 5, 7, 9, 10]]["length"] == TALK["length"])
    assert np.all(np.sign(table[:, [2, 4, 6, 8]]["length"]) == [1, -1, 1, -1])
    assert set(payload_sizes(table[:, 2])) == set(range(21))
    assert after.sums(after.values["gap"]) == pytest.approx(np.full(2000, TALK["gap"].sum()), rel=1e-4)
    assert noisy("dummies", 0.5).counts.mean() == pytest.approx(9, abs=0.1)
    assert noisy("dummies", 1, Ragged.of([TALK[[3] * 200]])).counts == [256]


def test_first_bytes_lay_packets_end_to_end():
    with_headers, without = (np.rint(255 * first_bytes(with_payloads(), each)[0]) for each in (True, False))
    assert without[:5].tolist() == [23, 3, 1, 7, 7] and without[3:].sum() == 7 * 256
    third = with_headers[88:131]
    assert {place: third[place] for place in np.flatnonzero(third)} == {
        3: 43,
        33: ACK | PSH,
        34: 1,
        35: 2,
        40: 23,
        41: 3,
        42: 1,
    }


@pytest.mark.parametrize("masked", [True, False])
def test_added_bytes_are_letters_unless_payloads_are_masked(masked):
    after = perturbed(with_payloads(), "padding", 1, np.random.default_rng(1), masked)
    row, size = after.payloads.values[2], payload_sizes(after.steps.values)[2]
    assert row[:3].tolist() == [23, 3, 1] and size > 3 and not row[size:].any()
    assert set(row[3:size]) <= ({0} if masked else set(LETTERS))
