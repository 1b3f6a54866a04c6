"""Whether a forest can tell generated sessions from held-out real ones, and how near to training they are."""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import rareflow
from rareflow.evaluation.realism import Closeness, detection_auc
from rareflow.features.sequences import pack_steps, ranks_in_class, unpack_steps
from rareflow.generators import SEQUENCE_GENERATORS
from rareflow.generators.base import Samples
from rareflow.project.split import TRAINING
from rareflow.workflows.browsing import synthetic_sessions
from tests.benchmarks.corpus import argument_parser, examples_of, print_table, trials

SESSIONS, TREES = 4096, 100


def timed(*command):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def generated_sets(trial, training, mostly):
    """Each generator's name, its 4,096 sessions, and the seconds that its whole process took."""
    per_class, project = -(-SESSIONS // len(training.classes)), trial.project
    for method, purpose in [(name, "realism") for name in SEQUENCE_GENERATORS] + [
        ("session-diffusion", "training")
    ]:
        options = (
            f"--method={method}",
            f"--purpose={purpose}",
            f"--per-class={per_class}",
            f"--seed={trial.seed}",
        )
        seconds = timed(sys.executable, "-m", "rareflow", "generate", project, *options)
        made = synthetic_sessions(project, rareflow.overview(project).synthetic_set.id, per_class)
        yield method if purpose == "realism" else f"{method}, for training", Samples(*made[:2]), seconds
    if mostly:
        wanted = np.repeat(np.arange(len(training.classes)), per_class)
        np.savez(
            project / "in.npz",
            labels=training.labels,
            wanted=wanted,
            seed=trial.seed,
            **pack_steps(training.steps),
        )
        seconds = timed(
            mostly, Path(__file__).with_name("mostly.py"), project / "in.npz", project / "out.npz"
        )
        arrays = dict(np.load(project / "out.npz"))
        yield "mostlyai-engine", Samples(unpack_steps(arrays), arrays["labels"]), seconds


def measure(trial, mostly):
    """Both sides of each comparison have the same number of sessions of each class."""
    rng, training = np.random.default_rng(trial.seed), examples_of(trial.project, TRAINING)
    sizes, closeness = (
        np.minimum(training.class_counts, trial.held_out.class_counts),
        Closeness(training.steps),
    )
    held_out = trial.held_out.at_most(sizes, rng).steps

    def first(samples):
        return samples.steps.take(np.flatnonzero(ranks_in_class(samples.labels) < sizes[samples.labels]))

    def auc(steps):
        return detection_auc(steps, held_out, trial.seed, TREES)

    def nearness(steps):
        distances = closeness.distances(steps)
        return closeness.copies(steps), np.median(distances), np.mean(distances)

    floor = auc(training.at_most(sizes, rng).steps)
    yield "real sessions", (floor, floor, *nearness(held_out), np.nan)
    for name, samples, seconds in generated_sets(trial, training, mostly):
        shuffled = samples.take(rng.permutation(len(samples.labels)))
        yield name, (auc(first(samples)), auc(first(shuffled)), *nearness(first(samples)), seconds)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--mostly", help="a Python that has mostlyai-engine")
    parser.add_argument("--mostly-seeds", type=int, nargs="+", default=range(5), help="it is slow")
    options = parser.parse_args()
    for corpus in options.corpora:
        figures = defaultdict(list)
        for trial in trials(corpus, options.seeds):
            for name, values in measure(trial, trial.seed in options.mostly_seeds and options.mostly):
                figures[name].append(values)
                print(corpus.name, trial.seed, name, np.round(values, 3), file=sys.stderr, flush=True)
        formats = ("{:.3f}", "{:.3f}", "{:.1%}", "{:.3f}", "{:.2f}", "{:.1f}")
        print_table(
            [corpus.name, "AUC", "AUC, random draw", "copies", "median distance", "mean distance", "seconds"],
            [
                [name, *map(str.format, formats, np.mean(rows, axis=0), strict=True)]
                for name, rows in figures.items()
            ],
        )


if __name__ == "__main__":
    main()
