"""TCDM beside its rivals, and its few-step samplers beside the 1,000-step one."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import rareflow
from rareflow.evaluation.inception import Inception, fid
from rareflow.features.images import KINDS
from rareflow.learning.images import ImageStack
from rareflow.project.store import open_project
from rareflow.project.synthetic import list_sets
from rareflow.project.table import load_table
from rareflow.workflows.studying import ProjectBench
from tests.benchmarks.corpus import print_table

METHODS = ("tcdm", "netdiffus", "wgan-gp", "netshare", "session-diffusion")
SAMPLERS = [("ancestral", 1000), ("ancestral", 50), ("ddim", 50), ("dpm-solver++", 50)]
SAMPLERS += [(name, 20) for name in ("ancestral", "ddim", "dpm-solver++")]


def generate(project, options):
    for method in options.methods:
        for purpose in ("realism", "training") if method == "session-diffusion" else ("training",):
            made = rareflow.generate(project, method=method, purpose=purpose)
            print(f"{made.description}: {made.making}", flush=True)


def compare(project, options):
    for classifier in options.classifiers:
        report = rareflow.experiment(project, "methods", settings={"classifier": classifier})
        for table in report.tables:
            print(table.title)
            print_table(
                table.header, [[f"{c:.3f}" if isinstance(c, float) else c for c in row] for row in table.rows]
            )
        print(*report.notes, sep="\n")


def samplers(project, options):
    """Every sampler starts from the same noise and conditions. FID is over all classes together."""
    task = rareflow.Task()
    with open_project(project) as opened:
        table = load_table(opened)
        made = next(each for each in reversed(list_sets(opened, table)) if each.recipe.method == "tcdm")
        study = ProjectBench(opened, table, made).study("forest", payloads=True)
    trained, inception = study.generator, Inception(None, task)

    def features(sessions):
        stack = ImageStack.of(sessions, study.sharpen)
        return [inception.features(stack, kind, task) for kind in KINDS]

    real = study.parts.training.at_most(options.per_class, np.random.default_rng(0))
    reference, first = features(real), None
    print_table(("sampler", "steps", "seconds", *(f"FID, {kind}" for kind in KINDS)), [])
    for sampler, steps in SAMPLERS:
        generator = type(trained)(
            trained.weights, replace(trained.settings, sampler=sampler, sampling_steps=steps)
        )
        started = time.perf_counter()
        images = generator.illustrated(real.class_counts, 0, 0, task)
        seconds, scores = (
            time.perf_counter() - started,
            list(map(fid, reference, features(images), strict=True)),
        )
        first = first or scores
        cells = (f"{score:.1f} ({score / base - 1:+.0%})" for score, base in zip(scores, first, strict=True))
        print("|", " | ".join([sampler, str(steps), f"{seconds:.0f}", *cells]), "|", flush=True)


def main():
    parser, stages = (
        argparse.ArgumentParser(description=__doc__),
        {f.__name__: f for f in (generate, compare, samplers)},
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("project", type=Path, help="a folder to keep the trained generators in")
    parser.add_argument("--stages", nargs="+", choices=stages, default=stages)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--classifiers", nargs="+", default=("forest", "tfgnn"))
    parser.add_argument("--per-class", type=int, default=16, help="images for each sampler")
    options = parser.parse_args()
    rareflow.import_captures(options.project, options.corpus)
    for name in options.stages:
        stages[name](options.project, options)


if __name__ == "__main__":
    main()
