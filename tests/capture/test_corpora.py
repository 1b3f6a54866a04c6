"""Every TLS session of two public corpora, against what tshark finds."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import rareflow

# tshark hands five connections to the dissectors of their client ports, and its list lacks two whose SYN
# was not captured.
UNSEEN_BY_TSHARK = {"android-apps": 0, "iot-devices": 7}


@pytest.mark.parametrize(("corpus", "count"), [("android-apps", 928), ("iot-devices", 1302)])
def test_records_equal_tsharks(real_captures, tmp_path, corpus, count):
    folder = (real_captures / corpus).resolve()
    tool = folder.parents[2] / "tools" / "tshark_records.py"
    rareflow.import_captures(tmp_path, folder)
    ours = {(s.capture, s.client_port, *records) for s, records in rareflow.sessions(tmp_path, "tls")}

    def ask(capture):
        return subprocess.check_output([sys.executable, tool, capture.path], text=True).splitlines()

    with ThreadPoolExecutor(2) as pool:
        lines = [line for each in pool.map(ask, rareflow.overview(tmp_path).table.captures) for line in each]
    theirs = {(each["capture"], each["client_port"], *each["records"]) for each in map(json.loads, lines)}
    assert theirs <= ours
    assert (len(ours), len(ours - theirs)) == (count, UNSEEN_BY_TSHARK[corpus])
