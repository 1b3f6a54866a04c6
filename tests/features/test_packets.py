"""Whatever a generator emits becomes, once repaired, a capture that reads back exactly."""

import shutil
import subprocess
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareflow.capture.writing import PCAPNG
from rareflow.features.packets import session_frames
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import STEP, packet_steps, record_steps
from rareflow.generators.repair import repaired
from tests.building import read

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
FAULTS = (
    "_ws.malformed || _ws.expert.severity >= warning || (tcp.analysis.flags && !tcp.analysis.window_update) "
    "|| ip.checksum.status != 1 || tcp.checksum.status != 1 || udp.checksum.status != 1"
)


def arbitrary_sessions(view, count, seed):
    rng = np.random.default_rng(seed)
    steps = Ragged(np.empty((counts := rng.integers(1, 30, count)).sum(), STEP), counts)
    size = len(steps.values)
    steps.values["length"] = rng.choice([-1, 1], size) * np.exp(rng.uniform(0, 10, size))
    steps.values["gap"] = rng.exponential(0.1, size) * rng.integers(2, size=size)
    if view == "records":
        steps.values["type"], steps.values["header"] = rng.choice([20, 21, 22, 22, 23, 23, 23, 24], size), 5
    else:
        flags = rng.choice([2, 18, 16, 16, 24, 24, 17, 25, 4, 0], size)
        steps.values["type"] = flags * (rng.random(count) < 0.8)[steps.owners]
        steps.values["header"] = rng.choice([28, 40, 44, 52, 61, 92], size)
    return repaired(steps)


def capture_of(steps):
    blocks = [
        PCAPNG.frame(number * 10**7 + time // 1000, frame, "")
        for number, (packets, frames) in enumerate(session_frames(steps, 16_300, Random(0).randbytes))
        for time, frame in zip(packets["time"].tolist(), frames, strict=True)
    ]
    return PCAPNG.header + b"".join(blocks)


def tshark(path, *options):
    checks = [f"-o{layer}.check_checksum:TRUE" for layer in ("ip", "tcp", "udp")]
    return subprocess.check_output(["tshark", "-nr", path, *checks, *options], text=True).splitlines()


@given(st.sampled_from(["records", "packets"]), st.integers(0, 2**32))
def test_import_reads_back_every_step(view, seed):
    steps = arbitrary_sessions(view, 8, seed)
    found = Ragged.of([getattr(each, view) for each in read(capture_of(steps)).sessions])
    again = record_steps(found) if view == "records" else packet_steps(found)
    assert again.counts.tolist() == steps.counts.tolist()
    assert again.values.tolist() == steps.values.tolist() == repaired(steps).values.tolist()


@needs_tshark
@pytest.mark.parametrize("view", ["records", "packets"])
def test_tshark_finds_no_fault(tmp_path, view):
    (tmp_path / "file").write_bytes(capture_of(arbitrary_sessions(view, 300, 0)))
    assert tshark(tmp_path / "file", "-Y", FAULTS, "-Tfields", "-eframe.number", "-e_ws.expert.message") == []


@needs_tshark
def test_tshark_reads_back_every_record(tmp_path):
    steps, found = arbitrary_sessions("records", 300, 1), [[] for _ in range(300)]
    (tmp_path / "file").write_bytes(capture_of(steps))
    for line in tshark(
        tmp_path / "file", "-Ytls", "-Tfields", "-etcp.stream", "-etcp.dstport", "-etls.record.length"
    ):
        stream, port, lengths = line.split("\t")
        found[int(stream)] += [
            int(each) * (1 if port == "443" else -1) for each in lengths.split(",") if each
        ]
    assert found == [each["length"].tolist() for each in steps]
