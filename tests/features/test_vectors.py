import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.source import Source
from rareflow.features.ragged import Ragged
from rareflow.features.vectors import VectorReader, unmasked, voters
from tests.building import LENGTHS, Connection, conversation, datagram, pcap, read, record
from tests.generators.examples import examples

READER = VectorReader()


def vectors(frames, masked=True, count=8):
    capture = pcap(frames)
    data, session = np.frombuffer(capture, np.uint8), read(capture).only
    packets = voters(Ragged.of([session.packets]), count).values
    return READER.masked(Source(data, ""), packets) if masked else unmasked(data, packets)


def test_ciphertext_shows_in_full_and_the_hello_does_not():
    hello, _, first, *_ = vectors(conversation(LENGTHS, "secret.test"))
    assert hello[:40].nonzero()[0].tolist() == [3, 33, 34, 35] and hello[3] == 245
    assert hello[40] == 22 and not hello[45:].any()
    assert first[40:].tobytes() == record(3000)[:1400].ljust(1460, b"\0") and first[1000:1440].any()


@given(st.lists(st.integers(-4000, 4000).filter(bool), max_size=5), st.integers(1024, 65535))
def test_ends_and_names_change_no_masked_vector(lengths, port):
    first = vectors(conversation([200, *lengths], "first.test"))
    assert np.array_equal(
        first, vectors(conversation([200, *lengths], "other.name", client=("10.9.8.7", port)))
    )
    assert len(first) == min(1 + sum(-(-(abs(each) + 5) // 1400) for each in lengths), 8)


def test_the_papers_vector_hides_only_the_addresses_and_pads_udp():
    frame = bytes(datagram(b"clear text" * 200, ("10.0.0.1", 5000)))
    (vector,) = vectors([frame], masked=False)
    assert vector.tobytes() == (frame[:12] + bytes(8) + frame[20:28] + bytes(12) + frame[28:])[:1500]
    assert not vectors([frame])[0][4:].any()


def test_a_session_without_payload_still_has_a_vote():
    (vector,) = vectors(Connection().open().packets)
    assert vector[33] == 2


def test_generated_sessions_are_blanked_like_real_ones():
    made = READER.forged(examples([[200, -900], [300]]).steps, 8)
    assert made.counts.tolist() == [2, 1]
    assert [each[45:].any() for each in made.values] == [False, True, False]
