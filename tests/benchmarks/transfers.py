"""The flow transformer and DA-Transfer, as means over splits. Each corpus learns from the next one too."""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

import rareflow
from tests.benchmarks.corpus import argument_parser, print_table


def mean_cell(cells):
    if isinstance(cells[0], float):
        return f"{np.mean(cells):.3f}"
    return (
        ", ".join(f"{each} ({cells.count(each)})" for each in dict.fromkeys(cells))
        if len(set(cells)) > 1
        else cells[0]
    )


def print_tests(tables):
    """A paired t-test of macro-F1 over the splits, of the first row against each other one."""
    first, *others = np.array([[row[2] for row in table.rows] for table in tables]).T
    for row, scores in zip(tables[0].rows[1:], others, strict=True):
        lead, chance = np.mean(first - scores), ttest_rel(first, scores).pvalue
        print(f"{tables[0].rows[0][0]} minus {row[0]}: {lead:+.3f}, p {chance:.3f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--experiments", nargs="+", default=["likeness", "pretraining", "transfer"])
    parser.add_argument("--unmasked", action="store_true", help="for transfer")
    parser.add_argument("--paper", action="store_true", help="the published sizes, which want a GPU")
    arguments = parser.parse_args()
    chosen = {name: True for name in ("unmasked", "paper") if getattr(arguments, name)}
    with tempfile.TemporaryDirectory() as folder:
        projects = [Path(folder, corpus.name) for corpus in arguments.corpora]
        for project, corpus in zip(projects, arguments.corpora, strict=True):
            rareflow.import_captures(project, corpus)
        for name in arguments.experiments:
            for project, other in zip(projects, np.roll(projects, -1), strict=True):
                settings, started = {"other": other} | chosen, time.monotonic()
                reports = [
                    rareflow.experiment(project, name, settings=settings | {"seed": seed})
                    for seed in arguments.seeds
                ]
                seconds = (time.monotonic() - started) / len(reports)
                print(f"\n# {name} on {project.name}, {seconds:.0f} s a split")
                for tables in zip(*(report.tables for report in reports), strict=True):
                    if not tables[0].points and len(tables[0].rows) < 20:
                        print(f"\n{tables[0].title}")
                        rows = zip(*(table.rows for table in tables), strict=True)
                        print_table(
                            tables[0].header, [map(mean_cell, zip(*each, strict=True)) for each in rows]
                        )
                print(*(report.notes[0] for report in reports), sep="\n")
                if name != "likeness" and len(reports) > 1:
                    print_tests([report.tables[0] for report in reports])


if __name__ == "__main__":
    main()
