"""Times `rareflow import` of a large flow table beside `pandas.read_csv`, as whole processes. Linux only."""

import argparse
import shutil
import statistics
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from tests.benchmarks.corpus import print_table
from tests.benchmarks.importing import RAREFLOW, run

PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file, whose rows are repeated")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--pandas", default=sys.executable, metavar="PYTHON", help="a Python that has pandas")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    header, *lines = arguments.table.read_bytes().splitlines(keepends=True)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        path, project = Path(scratch) / "flows.csv", Path(scratch) / "project"
        for count in arguments.rows:
            with path.open("wb") as file:
                file.writelines([header, *islice(cycle(lines), count)])
            ours, theirs = [], []
            for _ in range(arguments.repeats):
                shutil.rmtree(project, ignore_errors=True)
                ours.append(run([RAREFLOW, "import", project, path]))
                theirs.append(run([arguments.pandas, "-c", PANDAS, path]))
            medians = [tuple(map(statistics.median, zip(*side, strict=True))) for side in (ours, theirs)]
            ratio = medians[0][0] / medians[1][0]
            cells = (f"{seconds:.2f} s, {memory:,.0f} MB" for seconds, memory in medians)
            results.append([f"{count:,}", *cells, f"{ratio:.2f}", "met" if ratio <= 2 else "MISSED"])
    print_table(["Rows", "Rareflow", "pandas", "Ratio of times", "At most 2"], results)


if __name__ == "__main__":
    main()
