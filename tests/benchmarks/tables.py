"""tabddpm against SMOTE and ctgan on six classes of CIC-IDS2017, and whether each target is met."""

import argparse
import re
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch

import rareflow
from rareflow.classifiers import CLASSIFIERS
from rareflow.evaluation.comparison import Contest, Parts
from rareflow.features.rows import as_steps
from rareflow.features.sequences import are_rare
from rareflow.generators import GENERATORS
from rareflow.generators.base import Samples
from rareflow.project.examples import load_examples, usable_sessions
from rareflow.project.split import TEST, TRAINING, VALIDATION, split_sessions
from rareflow.project.store import open_project
from rareflow.project.table import load_table
from tests.benchmarks.corpus import print_table

SAMPLE, IMPROVED = "cicids2017-sample", "cicids2017-improved"
STARVED, KEPT = re.compile("goldeneye|slow", re.I), 30
FEW = 300
JUDGES = ("ann", "forest")


def splits(corpus, seeds, starve):
    with tempfile.TemporaryDirectory() as folder:
        rareflow.import_tables(folder, corpus)
        others = rareflow.label_by_rules(folder, ["not (label == benign or label contains dos) -> (ignore)"])
        rareflow.apply_labels(folder, others)
        with open_project(folder) as opened:
            table = load_table(opened)
            for seed in seeds:
                split = split_sessions(table, usable_sessions(table, "table"), seed)
                parts = Parts(
                    *(load_examples(opened, table, "table", split, p) for p in (TRAINING, VALIDATION, TEST))
                )
                limits = [KEPT if starve and STARVED.search(name) else len(table) for name in table.classes]
                yield (
                    seed,
                    parts._replace(training=parts.training.at_most(limits, np.random.default_rng(seed))),
                )


def tabddpm(training, amounts, seed, most=None, **settings):
    method, task = GENERATORS["tabddpm"], rareflow.Task()
    model = method.load().fit(training, training.take(amounts[:0]), method.configure(settings), seed, task)
    return model.samples(amounts.clip(max=most), 1, seed, task)


def ctgan(training, amounts, seed):
    """A model for each class, with default settings. Columns of few values are declared discrete."""
    import pandas as pd
    from ctgan import CTGAN

    parts = []
    for label in np.flatnonzero(amounts):
        rows = pd.DataFrame(training.steps.values[training.labels == label]).add_prefix("c")
        model = CTGAN()
        model.set_random_state(seed)
        model.fit(rows, [name for name in rows if rows[name].nunique() <= 6])
        parts.append(model.sample(int(amounts[label])).to_numpy(float))
    return Samples(as_steps(np.vstack(parts)), np.repeat(np.arange(len(amounts)), amounts))


def valid_share(rows, training):
    """Finite, in the training range, whole where that is, and with min <= mean <= max."""
    real, names = training.steps.values, [" ".join(sorted(c.name.split())) for c in training.columns]
    whole = np.all(real == np.rint(real), axis=0)
    valid = (real.min(axis=0) <= rows) & (rows <= real.max(axis=0)) & (~whole | (rows == np.rint(rows)))
    for place, name in enumerate(names):
        if "Mean" in name:
            low, high = (
                names.index(" ".join(sorted(name.replace("Mean", w).split()))) for w in ("Min", "Max")
            )
            valid[:, place] &= (rows[:, low] <= rows[:, place]) & (rows[:, place] <= rows[:, high])
    return valid.all(axis=1).mean()


def measure(corpus, seeds, makers):
    """For each kind of training data, each figure's value on every split."""
    figures = defaultdict(lambda: defaultdict(list))
    for seed, parts in splits(corpus, seeds, starve=corpus.name == IMPROVED):
        counts, sets = parts.training.class_counts, {}
        for name, make in makers.items():
            started = time.perf_counter()
            sets[name] = make(parts.training, are_rare(counts) * (counts.max() - counts), seed)
            figures[name]["seconds"].append(time.perf_counter() - started)
            figures[name]["valid"].append(valid_share(sets[name].steps.values, parts.training))
            print(f"Split {seed}: {name} took {figures[name]['seconds'][-1]:.0f} s", file=sys.stderr)
        for judge in JUDGES:
            classifier = CLASSIFIERS[judge].load()(len(counts), CLASSIFIERS[judge].configure({}), seed)
            classifier.prepare(parts.training)
            contest = Contest(classifier, parts)
            arms = {name: contest.real._replace(remedy=name) for name in ("real", "class-weights", "smote")}
            for name, arm in (arms | {name: contest.augmented(each) for name, each in sets.items()}).items():
                figures[name][judge].append(contest.run(arm, rareflow.Task())[0].macro_f1)
    print(f"\n{corpus.name}, on {torch.get_num_threads()} threads")
    print_table(
        ["Training data", *JUDGES, "Valid rows", "Seconds"],
        [
            [
                name,
                *(f"{np.mean(each[judge]):.3f} ± {np.std(each[judge]):.3f}" for judge in JUDGES),
                *(
                    (f"{np.mean(each['valid']):.1%}", f"{np.mean(each['seconds']):.1f}")
                    if name in makers
                    else ("", "")
                ),
            ]
            for name, each in sorted(figures.items(), key=lambda item: item[0] in makers)
        ],
    )
    return {name: {what: np.mean(values) for what, values in each.items()} for name, each in figures.items()}


def targets(corpus, means):
    ours = means["tabddpm"]
    if corpus == SAMPLE:
        ratio = (1 - ours["ann"]) / (1 - means["smote"]["ann"])
        yield "ann's error over its error with SMOTE is at most 0.5", f"{ratio:.2f}", ratio <= 0.5
    else:
        yield from ((f"{j}'s macro-F1 is at least 0.989", f"{ours[j]:.4f}", ours[j] >= 0.989) for j in JUDGES)
    yield "every row is valid", f"{ours['valid']:.2%}", ours["valid"] == 1
    if rival := means.get("ctgan"):
        ratio, gain = ours["seconds"] / rival["seconds"], min(ours[j] - rival[j] for j in JUDGES)
        yield "at most half of ctgan's time", f"{ratio:.2f}", ratio <= 0.5
        yield "a better macro-F1 than ctgan's, with both classifiers", f"{gain:+.3f}", gain > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help=f"the folders {SAMPLE} and {IMPROVED}")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--ctgan", action="store_true", help="also run ctgan, which must be installed")
    arguments = parser.parse_args()
    makers = {
        "tabddpm": tabddpm,
        "tabddpm, caution 0": partial(tabddpm, caution=0),
        f"tabddpm, {FEW} rows a class": partial(tabddpm, most=FEW),
        f"tabddpm, paper, {FEW} rows a class": partial(tabddpm, most=FEW, preset="paper"),
    } | ({"ctgan": ctgan} if arguments.ctgan else {})
    GENERATORS["tabddpm"].load()  # no time includes loading a library
    if arguments.ctgan:
        __import__("ctgan")
    for corpus in arguments.corpora:
        for target, figure, met in targets(corpus.name, measure(corpus, arguments.seeds, makers)):
            print(f"{'met' if met else 'MISSED'}: {target}: {figure}", flush=True)


if __name__ == "__main__":
    main()
