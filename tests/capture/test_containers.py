import gzip
import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.source import open_source
from rareflow.errors import CaptureError
from tests.building import EPOCH, ETHERNET, LENGTHS, Section, conversation, datagram, pcap, read

PACKETS = conversation()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nanoseconds", [False, True])
def test_pcap_in_each_byte_order_and_resolution(order, nanoseconds):
    session = read(pcap(PACKETS, order=order, nanoseconds=nanoseconds, start=EPOCH + 123_456_789)).only
    assert session.lengths == LENGTHS
    assert session.row["start"] == EPOCH + (123_456_789 if nanoseconds else 123_456_000)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("resolution", "ticks", "expected"),
    [(6, 1_500_000, 1.5e9), (9, 1_500_000, 1.5e6), (3, 1500, 1.5e9), (12, 4000, 4), (0x8A, 1536, 1.5e9)],
)
def test_pcapng_time_is_in_its_interfaces_units(order, resolution, ticks, expected):
    section = Section(order).interface().interface(resolution=resolution, offset=100)
    assert read(section.packet(datagram(b"x"), ticks, interface=1)).only.row["start"] == 100e9 + expected


def test_each_section_has_its_own_byte_order_and_interfaces():
    framed = [bytes(12) + b"\x08\x00" + packet for packet in conversation(client=("10.0.0.9", 1234))]
    first = Section("<").interface().block(0x0A, b"a secrets block").packets(PACKETS)
    second = Section(">").interface(ETHERNET).block(5, bytes(12)).packets(framed)
    assert [each.lengths for each in read(bytes(first) + bytes(second)).sessions] == [LENGTHS, LENGTHS]


def test_simple_and_obsolete_packet_blocks():
    section = Section().interface()
    for index, packet in enumerate(PACKETS):
        if index % 2:
            section.block(3, struct.pack("<I", len(packet)) + packet)
        else:
            section.block(2, struct.pack("<HHIIII", 0, 7, 0, index, len(packet), len(packet)) + packet)
    assert read(section).only.lengths == LENGTHS


def test_a_packet_comment_wins_over_the_sections():
    section = Section(comment="whole file").interface().packets(PACKETS, comment="this one")
    section.packets([datagram(b"x")])
    assert [each.text for each in read(section).sessions] == [b"example.testthis one", b"whole file"]


@given(st.data(), st.booleans())
def test_a_capture_cut_anywhere_keeps_the_whole_packets_before(data, next_generation):
    def build(packets):
        return bytes(Section().interface().packets(packets)) if next_generation else pcap(packets)

    whole = data.draw(st.integers(1, len(PACKETS) - 1))
    cut = data.draw(st.integers(len(build(PACKETS[:whole])) + 1, len(build(PACKETS[: whole + 1])) - 1))
    result = read(build(PACKETS)[:cut])
    assert result.tally.packets_kept == whole
    assert "cut off mid-packet" in result.warning


def test_damage_keeps_what_came_before():
    section = Section().interface().packets(PACKETS).packet(b"x", 0, interface=5).packets(PACKETS)
    result = read(section)
    assert result.only.lengths == LENGTHS
    assert "damaged" in result.warning


def test_a_header_alone_is_a_capture_without_packets():
    assert read(pcap([])).warning == "it holds no packets"


def test_gzip_is_told_from_content_and_hashes_as_the_plain_file(tmp_path):
    (tmp_path / "plain.gz").write_bytes(pcap(PACKETS))
    (tmp_path / "packed.pcap").write_bytes(gzip.compress(pcap(PACKETS)))
    plain, packed = open_source(tmp_path / "plain.gz"), open_source(tmp_path / "packed.pcap")
    assert plain.sha256 == packed.sha256
    assert read(packed.data).only.lengths == LENGTHS


def test_joined_gzip_members_are_one_capture(tmp_path):
    whole = pcap(PACKETS * 3000)
    (tmp_path / "joined").write_bytes(gzip.compress(whole[:99]) + gzip.compress(whole[99:], 1) + bytes(9))
    assert open_source(tmp_path / "joined").data.tobytes() == whole


def test_a_cut_gzip_stream_keeps_its_beginning(tmp_path):
    (tmp_path / "cut").write_bytes(gzip.compress(pcap(PACKETS))[:-1700])
    source = open_source(tmp_path / "cut")
    assert source.warning == "its gzip stream is cut off"
    assert read(source.data).only.lengths == LENGTHS[:2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"time,source\n", "not a pcap or pcapng capture"),
        (gzip.compress(b"time,source\n"), "not a pcap or pcapng capture"),
        (b"PK\3\4rest", "zip archive"),
        (b"\x1f\x8b" + bytes(40), "damaged gzip"),
    ],
)
def test_other_files_are_refused_by_cause(tmp_path, content, cause):
    (tmp_path / "file.pcap").write_bytes(content)
    with pytest.raises(CaptureError, match=cause):
        open_source(tmp_path / "file.pcap")


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CaptureError, match="pipe"):
        open_source(tmp_path / "pipe")
