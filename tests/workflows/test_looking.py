import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rareflow
from rareflow import RareflowError
from rareflow.features.carriers import are_in_order, carriers
from rareflow.project.filters import cell_filter, select
from rareflow.workflows.dissecting import record_carriers
from rareflow_app.browser.listings import listing
from tests.building import CLIENT, SERVER, Connection, conversation, hello, pcap, read, record
from tests.features.test_packets import needs_tshark
from tests.flows import changed, mixed, write


def imported(folder, frames):
    (folder / "in.pcap").write_bytes(pcap(frames))
    rareflow.import_captures(folder / "project", folder / "in.pcap")
    return folder / "project"


@given(st.lists(st.integers(1, 900), min_size=1, max_size=6), st.integers(20, 700), st.randoms())
def test_carriers_are_the_segments_that_overlap_a_record_in_any_order(lengths, size, rng):
    stream, ends = b"".join(map(record, lengths)), np.cumsum(np.add(lengths, 5))
    starts = list(range(0, len(stream), size))
    rng.shuffle(starts)
    connection = Connection().open().send(CLIENT, hello("a.test", 200))
    for start in starts:
        connection.segment(SERVER, start, stream[start : start + size])
    found = read(pcap(connection.packets)).only
    numbers = np.array([0] * 4 + [(start - 100) % 2**32 for start in starts])
    expected = [[3]] + [
        [4 + at for at, start in enumerate(starts) if start < end and start + size > end - length - 5]
        for length, end in zip(lengths, ends, strict=True)
    ]
    stored = found.packets, found.records, found.heads
    assert [each.tolist() for each in carriers(*stored, numbers)] == expected
    assert starts != sorted(starts) or are_in_order(*stored)


def test_only_segments_out_of_order_need_the_capture(tmp_path):
    first, second = record(100), record(100)
    swapped = (
        Connection()
        .open()
        .send(CLIENT, hello("a.test", 200))
        .segment(SERVER, 105, second)
        .segment(SERVER, 0, first)
    )
    proxied = Connection(client=("10.0.0.9", 9)).open().send(CLIENT, b"CONNECT a.test:443 HTTP/1.1\r\n\r\n")
    proxied.send(SERVER, b"HTTP/1.1 200 OK\r\n\r\n").tls([200, -2000])
    project = imported(tmp_path, swapped.packets + proxied.packets)
    assert [each.tolist() for each in record_carriers(rareflow.session_detail(project, 0))] == [[3], [5], [4]]
    (tmp_path / "in.pcap").unlink()
    assert [each.tolist() for each in record_carriers(rareflow.session_detail(project, 1))] == [[5], [6, 7]]


@needs_tshark
def test_wireshark_finds_just_the_session_and_its_capture_holds_just_that(tmp_path):
    ipv6 = conversation(client=("fd00::1", 40000), server=("fd00::2", 443))
    project = imported(tmp_path, conversation() + ipv6 + conversation(client=("10.0.0.1", 41)))
    for session, lengths in rareflow.sessions(project):
        command = ["tshark", "-r", tmp_path / "in.pcap", "-Y", rareflow.wireshark_filter(session)]
        assert (
            len(subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
            == session.packets
        )
        rareflow.save_session(project, session.id, tmp_path / "one.pcapng")
        saved = read((tmp_path / "one.pcapng").read_bytes()).only
        assert (saved.lengths, saved.row["start"] / 1e9) == (lengths, session.start)


def test_saving_a_session_never_replaces_an_imported_capture(tmp_path):
    rareflow.save_session(imported(tmp_path, conversation()), 0, tmp_path / "one.pcapng")
    rareflow.import_captures(tmp_path / "other", tmp_path / "one.pcapng")
    with pytest.raises(RareflowError, match="never changed"):
        rareflow.save_session(tmp_path / "other", 0, tmp_path / "one.pcapng")


def test_similar_sessions_come_by_their_distance(tmp_path):
    shapes = ([200, -90, 900], [200, -5000], [200, -90, 60], [200, -90, 70], [200, -90, 60])
    project = imported(
        tmp_path,
        [f for at, each in enumerate(shapes) for f in conversation(each, client=("10.0.0.1", 50 + at))],
    )
    assert rareflow.similar_sessions(project, 4, 4) == [4, 2, 3, 0]


def test_every_cell_gives_a_filter_that_finds_its_equals(project, tmp_path):
    rareflow.apply_labels(project, rareflow.label_sessions(project, [0], 'say "hi" or not'))
    rareflow.apply_labels(project, rareflow.label_sessions(project, [1], rareflow.IGNORE))
    flows = write(tmp_path / "flows.csv", changed(mixed(), "Bytes/s", {0: "NaN", 1: "Infinity"})[:60])
    rareflow.import_tables(tmp_path / "flows", flows)
    assert rareflow.similar_sessions(tmp_path / "flows", 7, 1) == [7]
    for table in (rareflow.overview(each).table for each in (project, tmp_path / "flows")):
        titles, cells, *_ = listing(table)
        shown = [cells(index) for index in range(len(table))]
        for place, field in enumerate(titles):
            for index in range(3):
                found = select(table, cell_filter(table, field, index))
                equal = [each[place] == shown[index][place] for each in shown]
                assert found[index] and (
                    field.endswith("_ip") or shown[index][place] is None or found.tolist() == equal
                )
