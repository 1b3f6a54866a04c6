import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.model import ACK, PACKET, PSH, SYN
from rareflow.features.flow_statistics import FLOW_COLUMNS, flow_statistics
from rareflow.features.ragged import Ragged
from rareflow.features.rows import one_hot, row_hashes, seen_categories


def session(*packets):
    rows = np.zeros(len(packets), PACKET)
    for field, values in zip(
        ("time", "direction", "payload", "flags", "window"), zip(*packets, strict=True), strict=True
    ):
        rows[field] = values
    rows["time"] *= 1000
    rows["length"] = rows["payload"] + 40
    return rows


def test_flow_statistics_have_their_defined_values():
    talk = session(
        (10, 1, 0, SYN, 900), (30, -1, 0, SYN | ACK, 700), (40, 1, 100, ACK | PSH, 5), (100, 1, 200, ACK, 5)
    )
    rows = flow_statistics(Ragged.of([talk, session((500, 1, 7, 0, 0))]))
    first, alone = (
        {c.name: value for c, value in zip(FLOW_COLUMNS, row, strict=True) if value} for row in rows
    )
    assert first == {
        **{"duration": 90, "gap_min": 10, "gap_mean": 30, "gap_max": 60, "gap_std": np.std([20, 10, 60])},
        **{"fwd_packets": 3, "fwd_data_packets": 2, "fwd_header_bytes": 120, "fwd_first_window": 900},
        **{"fwd_payload_total": 300, "fwd_payload_mean": 100, "fwd_payload_max": 200},
        **{"fwd_payload_std": np.std([0, 100, 200]), "fwd_gap_std": 15},
        **{"fwd_gap_total": 90, "fwd_gap_min": 30, "fwd_gap_mean": 45, "fwd_gap_max": 60},
        **{
            "fwd_syn_count": 1,
            "fwd_psh_count": 1,
            "fwd_ack_count": 2,
            "bwd_syn_count": 1,
            "bwd_ack_count": 1,
        },
        **{"bwd_packets": 1, "bwd_header_bytes": 40, "bwd_first_window": 700},
    }
    assert alone == {"fwd_packets": 1, "fwd_data_packets": 1, "fwd_header_bytes": 40} | {
        f"fwd_payload_{figure}": 7 for figure in ("total", "min", "mean", "max")
    }


@given(
    st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 2.0, -1.0, 1e9])] * 3), min_size=1, max_size=200)
)
def test_hashes_are_equal_just_for_equal_rows(rows):
    assert len(set(zip(rows, row_hashes(np.array(rows).T).tolist(), strict=True))) == len(set(rows))
    assert len(set(row_hashes(np.array(rows).T).tolist())) == len(set(rows))


def test_only_categories_seen_in_training_get_a_flag():
    seen = seen_categories(np.array([[5.0, 2], [6, 2], [7, 0]]), np.array([False, True]))
    assert one_hot(np.array([[9.0, 0], [8, 1], [7, 2]]), seen).tolist() == [[9, 0, 1], [8, 0, 0], [7, 1, 0]]
