"""Time and private memory of each command, as projects and sessions grow. Linux only."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.corpus import print_table
from tests.benchmarks.importing import RAREFLOW, run
from tests.building import write_class

PROJECTS = {  # captures of the common class, of 40 sessions each, and records in a session
    "1,100 sessions of 20 records": (25, 20),
    "11,000 sessions of 20 records": (250, 20),
    "1,100 sessions of 200 records": (25, 200),
}


def measure(folder, captures, records):
    for name, count, largest in (("common", captures, 400), ("rare", -(-captures // 10), 300)):

        def shape(rng, largest=largest):
            return [200, *(rng.choice([1, -1, -1]) * rng.randrange(20, largest) for _ in range(records - 1))]

        write_class(folder / "in" / name, count, shape, sessions=40 if name == "common" else 33)
    project = folder / "project"
    for title, *arguments in (
        ("import", "import", project, folder / "in"),
        ("generate, for training", "generate", project),
        ("evaluate", "evaluate", project),
        ("generate 1,000, for realism", "generate", project, "--purpose=realism", "--per-class=500"),
        ("generate 10,000, for realism", "generate", project, "--purpose=realism", "--per-class=5000"),
        ("export 10,000 to .pcapng", "export", project, folder / "out.pcapng"),
        ("export 10,000 to .parquet", "export", project, folder / "out.parquet"),
        ("train", "train", project, folder / "detector"),
    ):
        figures = "{:.1f} s, {:.0f} MB".format(*run([RAREFLOW, *arguments]))
        print(f"{folder.name}, {title}: {figures}", file=sys.stderr)
        yield title, figures


def detect_beside_import(scratch, detector, capture):
    rounds = [
        (
            run([RAREFLOW, "import", scratch / f"project-{turn}", capture])[0],
            run([RAREFLOW, "detect", detector, capture, "--json"])[0],
        )
        for turn in range(5)
    ]
    importing, detecting = map(statistics.median, zip(*rounds, strict=True))
    print(f"import {importing:.2f} s, detect {detecting:.2f} s: {importing / detecting:.2f} of the speed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--detect", nargs=2, metavar=("DETECTOR", "CAPTURE"), help="time only detect, beside import"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.detect:
            return detect_beside_import(Path(name), *options.detect)
        columns = [dict(measure(Path(name) / title, *size)) for title, size in PROJECTS.items()]
    print_table(["command", *PROJECTS], [[title, *(each[title] for each in columns)] for title in columns[0]])


if __name__ == "__main__":
    main()
