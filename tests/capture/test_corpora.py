"""Every TLS session of two public corpora, against what tshark finds."""

import json
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

import rareflow

# tshark hands five connections to the dissectors of their client ports, and its list lacks two whose SYN
# was not captured.
UNSEEN_BY_TSHARK = {"android-apps": 0, "iot-devices": 7}


def merged_captures(project, folder):
    """tshark starts slowly, so it gets few files. A connection that two captures share would confuse it."""
    connections, groups = defaultdict(set), []
    for each, _ in rareflow.sessions(project, "protocol == tcp"):
        ends = {(each.client_ip, each.client_port), (each.server_ip, each.server_port)}
        connections[each.capture].add(frozenset(ends))
    while connections:
        groups.append(group := folder / f"{len(groups)}.pcapng")
        seen, paths = set(), []
        for path in list(connections):
            if seen.isdisjoint(connections[path]):
                seen |= connections.pop(path)
                paths.append(path)
        subprocess.run(["mergecap", "-a", "-w", group, *paths], check=True)
    return groups


@pytest.mark.parametrize(("corpus", "count"), [("android-apps", 928), ("iot-devices", 1302)])
def test_records_equal_tsharks(real_captures, tmp_path, corpus, count):
    folder = (real_captures / corpus).resolve()
    tool = folder.parents[2] / "tools" / "tshark_records.py"
    rareflow.import_captures(tmp_path / "project", folder)
    ours = Counter((s.client_port, *records) for s, records in rareflow.sessions(tmp_path / "project", "tls"))
    merged = merged_captures(tmp_path / "project", tmp_path)
    lines = subprocess.check_output([sys.executable, tool, *merged], text=True).splitlines()
    theirs = Counter((each["client_port"], *each["records"]) for each in map(json.loads, lines))
    assert theirs <= ours
    assert (ours.total(), (ours - theirs).total()) == (count, UNSEEN_BY_TSHARK[corpus])
