import shutil
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rareflow
from rareflow import RareflowError
from rareflow.capture.editing import Packet, SessionEditor
from rareflow.capture.model import ACK
from tests.building import CLIENT, SERVER, Connection, conversation, datagram, ip_packet, pcap, read

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
FAULTS = (
    "tcp.analysis.lost_segment || tcp.analysis.ack_lost_segment || tcp.analysis.out_of_order "
    "|| tcp.analysis.retransmission || ip.checksum.status != 1 || tcp.checksum.status != 1 "
    "|| udp.checksum.status != 1"
)
PING = ip_packet("10.0.0.1", "10.0.0.2", 1, bytes(8))


def tshark(path, *arguments):
    checks = [f"-o{layer}.check_checksum:TRUE" for layer in ("ip", "tcp", "udp")]
    command = ["tshark", "-n", *checks, "-r", path, *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()


def copy_of(tmp_path, frames, noise, share=0.5, **file):
    (tmp_path / "in.pcap").write_bytes(pcap(frames, **file))
    result = rareflow.perturb(tmp_path / "in.pcap", tmp_path / "out.pcapng", noise=noise, share=share)
    return result, read((tmp_path / "out.pcapng").read_bytes())


@needs_tshark
@pytest.mark.parametrize("noise", ["dummies", "padding", "ports"])
def test_tshark_finds_no_fault_in_the_copy(tmp_path, noise):
    six = {"client": ("fd00::1", 40000), "server": ("fd00::2", 443), "first": (2**32 - 300, 2**32 - 100)}
    frames = [*conversation(), *conversation(**six), *[datagram(b"abc", target=("10.0.0.2", 9))] * 9]
    result, after = copy_of(tmp_path, frames, noise)
    assert tshark(tmp_path / "out.pcapng", "-Y", FAULTS) == []
    assert (result.sessions, result.untouched, len(after.sessions)) == (3, 0, 3)
    for old, new in zip(read(pcap(frames)).sessions, after.sessions, strict=True):
        assert (len(new.packets) > len(old.packets)) == (noise == "dummies")
        assert (new.row["bytes"] > old.row["bytes"]) == (noise != "ports")
        assert (new.row["server_port"] != old.row["server_port"]) == (noise == "ports")


@needs_tshark
@pytest.mark.parametrize("noise", ["dummies", "padding"])
def test_a_real_connection_without_gaps_gains_none(real_captures, tmp_path, noise):
    capture = max((real_captures / "android-apps").rglob("*.pcap*"), key=lambda each: each.stat().st_size)
    rareflow.perturb(capture, tmp_path / "out.pcapng", noise=noise, share=0.5)
    gaps = "tcp.analysis.lost_segment || tcp.analysis.ack_lost_segment"
    before, after = (
        tshark(each, "-Y", gaps, "-Tfields", "-etcp.stream") for each in (capture, tmp_path / "out.pcapng")
    )
    assert set(after) <= set(before)
    assert tshark(tmp_path / "out.pcapng", "-Y", "tcp.checksum.status == 0 && !icmp") == []


def test_delays_keep_the_order_the_records_and_other_frames(tmp_path):
    result, after = copy_of(tmp_path, [PING, *conversation()], "delay", 1)
    before = read(pcap([PING, *conversation()])).only
    delays = after.only.packets["time"] - before.packets["time"]
    assert np.all(delays > 0) and np.all(delays[:-1] <= 10**6) and delays[-1] <= 10**9
    assert after.only.lengths == before.lengths
    assert result.frames == after.tally.packets == len(before.packets) + 1


def test_a_session_that_cannot_be_rewritten_is_copied_and_counted(tmp_path):
    tunnelled = [ip_packet("1.1.1.1", "2.2.2.2", 4, each) for each in conversation()]
    for frames, file in ((tunnelled, {}), (conversation(), {"snaplen": 100})):
        result, after = copy_of(tmp_path, frames, "padding", 1, **file)
        assert result.untouched == 1
        assert np.array_equal(after.only.packets["length"], read(pcap(frames, **file)).only.packets["length"])


def as_packet(frame):
    return Packet(b"", bytearray(frame[:20]), bytearray(frame[20:40]), frame[40:])


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9), st.integers(0, 9), st.none() | st.binary(max_size=3), st.binary(max_size=3)
        )
    )
)
def test_retransmissions_agree_with_the_new_stream(moves):
    """Each move sends some bytes, from a little way back."""
    text, connection, editor, stream = (
        bytes(range(256)) * 9,
        Connection(first=(2**32 - 20, 0)),
        SessionEditor(),
        {},
    )
    for back, size, dummy, padding in moves:
        start = max(connection.sent[CLIENT] - back * (back > 6), 0)
        frame = connection.segment(CLIENT, start, text[start : start + size]).packets[-1]
        for each in editor.edit(as_packet(frame), True, dummy, padding):
            place = (int.from_bytes(each.transport[4:8]) + 19) % 2**32
            for offset, byte in enumerate(each.payload):
                assert stream.setdefault(place + offset, byte) == byte
    (ack,) = editor.edit(as_packet(connection.ack(SERVER).packets[-1]), False, None, b"")
    assert sorted(stream) == list(range(len(stream)))
    assert (int.from_bytes(ack.transport[8:12]) + 19) % 2**32 == len(stream)


def test_selective_acknowledgements_move_with_the_stream():
    connection, editor = Connection(first=(999, 0)).send(CLIENT, bytes(30), size=10), SessionEditor()
    for frame in connection.packets:
        editor.edit(as_packet(frame), True, None, b"ab")
    ack = as_packet(connection.segment(SERVER, 0, flags=ACK).packets[-1])
    ack.transport += struct.pack(">BBBBII", 1, 1, 5, 10, 1010, 1020)
    assert struct.unpack(">II", editor.edit(ack, False, None, b"")[0].transport[24:]) == (1012, 1024)


def test_mistakes_are_refused_and_leave_no_file(tmp_path):
    capture = tmp_path / "in.pcapng"
    capture.write_bytes(b"no capture")
    for copy, options, cause in (
        (capture, {}, "never changed"),
        (tmp_path / "out.pcap", {}, "name a .pcapng"),
        (tmp_path / "out.pcapng", {"share": 30}, "from 0 to 1"),
        (tmp_path / "out.pcapng", {}, "is not a pcap"),
    ):
        with pytest.raises(RareflowError, match=cause):
            rareflow.perturb(capture, copy, noise="delay", **options)
    assert list(tmp_path.iterdir()) == [capture]
