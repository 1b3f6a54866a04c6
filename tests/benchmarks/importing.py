"""Times `rareflow import` beside nfstream and tshark, as whole processes. Linux only."""

import argparse
import gzip
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rareflow.capture.model import SYN
from tests.building import CLIENT, Connection, conversation, pcap

NFSTREAM = """
import sys, nfstream
sum(1 for path in sys.argv[1:] for _ in nfstream.NFStreamer(path, n_dissections=0))
"""
TSHARK = ["tshark", "-n", "-Tfields", "-etcp.stream", "-etls.record.length", "-r"]
RAREFLOW = Path(sys.executable).with_name("rareflow")
TINY_FILES, PEER_SAMPLE = 5000, 50


def run(command):
    """Seconds, and the most private memory seen, in MB."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(max(0.004, (time.perf_counter() - start) / 1000))
    if process.returncode:
        sys.exit(f"{command[0]} failed with status {process.returncode}")
    return time.perf_counter() - start, peak / 1000


def inputs(capture, scratch):
    yield "pcap", capture
    subprocess.run(["editcap", "-F", "pcapng", capture, scratch / "large.pcapng"], check=True)
    yield "pcapng", scratch / "large.pcapng"
    with capture.open("rb") as plain, gzip.open(scratch / "large.pcap.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    yield "gzip", scratch / "large.pcap.gz"
    targets = ((f"10.1.{host}.1", port) for host in range(20) for port in range(1, 50_001))
    probes = (Connection(server=target).segment(CLIENT, -1, flags=SYN).packets[0] for target in targets)
    (scratch / "scan.pcap").write_bytes(pcap(probes))
    yield "a million one-packet flows", scratch / "scan.pcap"
    (scratch / "tiny").mkdir()
    for number in range(TINY_FILES):
        (scratch / "tiny" / f"{number}.pcap").write_bytes(pcap(conversation(first=(number, 0))))
    yield f"{TINY_FILES:,} tiny captures", scratch / "tiny"


def peers(path, nfstream):
    """Each peer's seconds. On a folder they read a sample of the files, and the time is scaled up."""
    files = sorted(path.iterdir())[:PEER_SAMPLE] if path.is_dir() else [path]
    scale = TINY_FILES / PEER_SAMPLE if path.is_dir() else 1
    times = {"tshark": scale * sum(run([*TSHARK, file])[0] for file in files)}
    if path.suffix != ".gz":  # which nfstream cannot read
        times["nfstream"] = scale * run([nfstream, "-c", NFSTREAM, *files])[0]
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="a large pcap")
    parser.add_argument("--nfstream", default=sys.executable, help="a Python that has nfstream")
    parser.add_argument("--larger", type=Path, help="a capture ten times the size, for Rareflow alone")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def ours(path):
            shutil.rmtree(scratch / "project", ignore_errors=True)
            return run([RAREFLOW, "import", scratch / "project", path])

        def row(title, path, with_peers=True):
            ours(path)  # fills the page cache, and compiles if need be
            rounds = [
                (*ours(path), peers(path, options.nfstream) if with_peers else {})
                for _ in range(options.repeats)
            ]
            seconds, memory, others = zip(*rounds, strict=True)
            median = statistics.median(seconds)
            cells = [title, f"{median:.2f} s", f"{max(memory):.0f} MB"]
            for peer in ("nfstream", "tshark"):
                theirs = peer in others[0] and statistics.median(each[peer] for each in others)
                cells.append(f"{theirs:.1f} s ({theirs / median:.1f}x)" if theirs else "")
            print("|", " | ".join(cells), "|", flush=True)

        print("| input | Rareflow | private memory | nfstream | tshark |\n|---|---|---|---|---|")
        for title, path in inputs(options.capture, scratch):
            row(title, path)
        if options.larger:
            row("the larger capture", options.larger, with_peers=False)


if __name__ == "__main__":
    main()
