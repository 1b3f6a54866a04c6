import numpy as np
import pytest

import rareflow
from rareflow.project.split import SHARES, TEST, TRAINING, VALIDATION, capture_groups
from tests.building import EPOCH, conversation, datagram, downloads, pcap, uploads, write_class


def split_of(project):
    return rareflow.overview(project).table, rareflow.plan_generation(project).split


def test_whole_captures_are_dealt_near_the_shares(tmp_path):
    for name, sessions in (("a", 3), ("b", 1)):
        write_class(tmp_path / "in" / name, 50, downloads, sessions)
    rareflow.import_captures(tmp_path / "project", tmp_path / "in")
    table, split = split_of(tmp_path / "project")
    assert len(set(zip(table.capture_of, split.parts, strict=True))) == 100
    for label in range(2):
        parts = split.parts[table.labels == label]
        assert np.allclose(np.bincount(parts) / len(parts), SHARES)
    assert not len(split.by_time)


def test_a_class_of_one_capture_is_cut_into_blocks_of_time(tmp_path):
    write_class(tmp_path / "in" / "many", 10, downloads)
    write_class(tmp_path / "in" / "one", 1, uploads, sessions=50)
    rareflow.import_captures(tmp_path / "project", tmp_path / "in")
    table, split = split_of(tmp_path / "project")
    assert split.by_time.tolist() == [1]
    assert split.parts[table.labels == 1].tolist() == [TRAINING] * 28 + [VALIDATION] * 7 + [TEST] * 15


WHOLE = conversation()


@pytest.mark.parametrize(
    ("second", "delay", "used", "together"),
    [
        ([*WHOLE, datagram(b"x")], 0, [0, 1], True),  # a second tap
        ([*WHOLE, datagram(b"x")], 7200, [0, 1], True),  # whose clock is wrong
        (WHOLE[5:], 10, [0, 1], True),  # the next file of a ring buffer
        (WHOLE[5:], 10, [0], False),  # of which no model sees the second part
        (conversation(first=(5, 6)), 10, [0, 1], False),  # the same ports again
    ],
)
def test_captures_that_share_a_connection_are_one_group(tmp_path, second, delay, used, together):
    (tmp_path / "1.pcap").write_bytes(pcap(WHOLE[:5]))
    (tmp_path / "2.pcap").write_bytes(pcap(second, start=EPOCH + delay * 10**9))
    rareflow.import_captures(tmp_path / "project", tmp_path)
    first, other = capture_groups(rareflow.overview(tmp_path / "project").table, np.array(used))
    assert (first == other) == together
