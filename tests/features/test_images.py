import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve

from rareflow import gasf, inverse_gasf, payload_image, sharpen_gasf, sharpen_payload
from rareflow.capture.model import MAX_RECORD
from rareflow.features.images import sharpened
from tests.building import CLIENT, SERVER, Connection, pcap, read, record

lengths = st.integers(-MAX_RECORD, MAX_RECORD) | st.sampled_from([-MAX_RECORD, 1 - MAX_RECORD, MAX_RECORD])


@given(st.lists(lengths, max_size=20), st.integers(1, 30))
def test_the_inverse_returns_the_first_256_records_exactly(part, repeats):
    sequence = part * repeats
    assert inverse_gasf(gasf(sequence), len(sequence)).tolist() == sequence[:256]


def test_the_inverse_is_exact_for_every_length():
    every = np.arange(-MAX_RECORD, MAX_RECORD + 1)
    for part in np.array_split(every, 150):
        assert np.array_equal(inverse_gasf(gasf(part), len(part)), part)


def test_gasf_is_the_cosine_of_summed_angles():
    angles = np.arccos((np.pad([517, -9000], (0, 254)) + 18_432) / 36_864)
    assert np.allclose(gasf([517, -9000]), np.cos(angles[:, None] + angles))


def test_sharpening_a_gasf_keeps_its_diagonal():
    image = gasf([517, -9000, 40])
    sharp = sharpen_gasf(image)
    assert np.allclose(np.diagonal(sharp), np.diagonal(image))
    expected = 5 * image[2, 5] - image[1, 5] - image[3, 5] - image[2, 4] - image[2, 6]
    assert np.isclose(sharp[2, 5], expected, atol=1e-6)


def test_sharpening_a_payload_stays_in_range():
    image = np.full((4, 4), 0.1)
    image[1, 1] = 0.5
    assert np.allclose(sharpen_payload(image)[1], [0, 1, 0, 0.1])


def test_the_payload_image_has_a_row_for_each_packet_but_retransmissions():
    connection = Connection().open().tls([200, -400]).segment(SERVER, 0, record(400)).send(CLIENT, record(9))
    session = read(pcap(connection.packets)).only
    image = np.rint(payload_image(session.packets, session.heads) * 255).astype(np.uint8)
    assert image.shape == (256, 256)
    assert image[4].tobytes() == record(400)[:256]
    assert image[5].tobytes() == record(9).ljust(256, b"\0")
    assert not image[:3].any() and not image[3, 5:].any() and not image[6:].any()


@given(st.integers(0, 99), st.integers(2, 9))
def test_sharpening_is_the_papers_kernel_with_reflected_edges(seed, side):
    images = np.random.default_rng(seed).uniform(0, 0.4, (2, side, side))
    expected = convolve(images, [[[0, -1, 0], [-1, 5, -1], [0, -1, 0]]], mode="mirror")
    for stack in (images, torch.tensor(images)):
        assert np.allclose(sharpened(stack, "payload"), expected.clip(0, 1))
        assert np.allclose(sharpened(stack, "gasf"), np.where(np.eye(side), images, expected.clip(-1, 1)))
