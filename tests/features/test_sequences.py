import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rareflow.features.ragged import Ragged
from rareflow.features.sequences import packet_steps, record_steps
from rareflow.features.statistics import five_statistics
from rareflow.features.summary import length_summary
from tests.building import SERVER, Connection, conversation, pcap, read, record

SESSION = read(pcap(Connection().open().tls([200, -95]).segment(SERVER, 0, record(95)).packets)).only


def test_record_steps():
    steps = record_steps(Ragged.of([SESSION.records] * 2))[1]
    assert steps[["length", "type"]].tolist() == [(200, 22), (-95, 23)]
    assert np.allclose(steps["gap"], [0, 0.001])


def test_packet_steps_leave_out_retransmissions():
    assert packet_steps(Ragged.of([SESSION.packets]))[0]["length"].tolist() == [40, -40, 40, 245, -140]


def test_steps_end_at_256():
    session = read(pcap(conversation([200, *[-9] * 300]))).only
    assert record_steps(Ragged.of([session.records])).counts.tolist() == [256]


def test_the_five_statistics():
    payloads = np.array([0, 0, 0, 205, 100])
    expected = [payloads.mean(), payloads.std(), payloads.mean() + 40, payloads.std(), 0.004]
    assert np.allclose(five_statistics(Ragged.of([SESSION.packets])), [expected])


def test_length_summary():
    steps = record_steps(Ragged.of([read(pcap(conversation([200, -90, -3000, 60]))).only.records]))
    assert length_summary(steps).tolist() == [[200, -90, -3000, 60, *[0] * 28, 4, 2, 260, 200, 2, 3090, 3000]]


@given(st.lists(st.lists(st.integers(0, 99), max_size=5), min_size=1, max_size=6), st.data())
def test_ragged_behaves_as_a_list_of_lists(lists, data):
    ragged = Ragged.of([np.array(each, int) for each in lists])
    chosen = data.draw(st.lists(st.integers(0, len(lists) - 1)))
    assert [each.tolist() for each in ragged.take(np.array(chosen, int), 3)] == [lists[i][:3] for i in chosen]
    assert ragged.sums(ragged.values).tolist() == [sum(each) for each in lists]
    assert ragged.maxima(ragged.values).tolist() == [max(each, default=0) for each in lists]
    assert ragged.padded(ragged.values, 2).tolist() == [[*each, 0, 0][:2] for each in lists]


def test_ragged_rows_stay_rows():
    assert Ragged(np.arange(6).reshape(3, 2), np.array([1, 2])).take(np.array([1])).values.tolist() == [
        [2, 3],
        [4, 5],
    ]
