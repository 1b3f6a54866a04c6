"""Macro-F1 on held-out captures, when every second class keeps only ten sessions."""

from collections import defaultdict

import numpy as np

import rareflow
from rareflow.classifiers import CLASSIFIERS
from rareflow.evaluation.metrics import class_totals, confusion, macro_f1
from rareflow.evaluation.remedies import fit_with_remedy
from rareflow.evaluation.results import FREE_REMEDIES
from rareflow.evaluation.tuning import MULTIPLES, top_up, tune
from rareflow.features.sequences import are_rare
from rareflow.generators import GENERATORS, SEQUENCE_GENERATORS
from rareflow.generators.base import Samples, draw_members
from rareflow.generators.borrowing import borrowed, fit_critic
from rareflow.workflows.browsing import synthetic_sessions
from tests.benchmarks.corpus import argument_parser, examples_of, print_table, trials


def tuned_samples(method, real, seed):
    """As `generate` makes them, but from all of the project's sessions, which the free remedies get too."""
    entry, rare, task = GENERATORS[method], are_rare(real.class_counts), rareflow.Task()
    variety, multiple = tune(entry.load(), entry.configure({}), real, rare, None, seed, task)
    generator = entry.load().fit(real, real.take(np.arange(0)), entry.configure({}), seed, task)
    return generator.samples(top_up(real.class_counts, rare, multiple), variety, seed, task)


def borrowed_real_sessions(real, seed):
    """Borrowing and its critic with real sessions in place of the network's, to show what each part adds."""
    rng, critic, counts = np.random.default_rng(seed), fit_critic(real, seed), real.class_counts

    def draw(labels):
        return real.steps.take(draw_members(real.labels, labels, rng))

    amounts = enumerate(top_up(counts, are_rare(counts), max(MULTIPLES)))
    return Samples.join(
        [Samples(borrowed(draw, critic, c, n, 1, rng), np.full(n, c)) for c, n in amounts if n]
    )


def predictions(trial, alerting):
    """Each way of training, and what it predicts for the held-out sessions."""
    real, seed, entry = examples_of(trial.project), trial.seed, CLASSIFIERS["forest"]
    forest = entry.load()(len(real.classes), entry.configure({}), seed)

    def forest_with(remedy="real", added=None):
        steps, labels = Samples.join([Samples(real.steps, real.labels), *([added] if added else [])])
        fit_with_remedy(forest, remedy, forest.features(steps), labels)
        return forest.probabilities(forest.features(trial.held_out.steps)).argmax(axis=1)

    for remedy in FREE_REMEDIES:
        yield f"forest, {remedy}", forest_with(remedy)
    for method in SEQUENCE_GENERATORS:
        yield f"forest, {method}", forest_with(added=tuned_samples(method, real, seed))
    yield "forest, borrowing without diffusion", forest_with(added=borrowed_real_sessions(real, seed))
    for method in ("session-diffusion", "markov"):
        made = rareflow.generate(trial.project, method=method, seed=seed)
        added = Samples(*synthetic_sessions(trial.project, made.id, 10**6)[:2])
        yield f"forest, {method} by `generate`", forest_with(added=added)

    print("   ", rareflow.train(trial.project, trial.project / "detector", seed=seed).pipeline, flush=True)
    found = list(rareflow.detect(trial.project / "detector", trial.held_out_captures))
    predicted, truth = np.array([real.classes.index(each.label) for each in found]), trial.held_out.labels
    alerts, rare = np.array([each.alert for each in found]), are_rare(real.class_counts)[truth]
    alerting["wrong alerts, of all sessions"].append(np.mean(alerts & (predicted != truth)))
    alerting["right alerts, of rare sessions"].append(np.mean((alerts & (predicted == truth))[rare]))
    alerting["unfamiliar"].append(np.mean([each.unfamiliar for each in found]))
    yield "`train` and `detect`", predicted


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--from-first", action="store_true", help="starve the other classes instead")
    options, scores = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    for corpus in options.corpora:
        alerting = defaultdict(list)
        for trial in trials(corpus, options.seeds, slice(0 if options.from_first else 1, None, 2)):
            truth, classes = trial.held_out.labels, len(trial.held_out.classes)
            for name, predicted in predictions(trial, alerting):
                scores[name][corpus].append(macro_f1(class_totals(confusion(truth, predicted, classes))))
        print(f"{corpus.name}:", "; ".join(f"{name} {np.mean(v):.1%}" for name, v in alerting.items()))
    print_table(
        ["training", *(corpus.name for corpus in options.corpora)],
        [
            [name, *(f"{np.mean(v):.3f} ± {np.std(v):.3f}" for v in row.values())]
            for name, row in scores.items()
        ],
    )
    for corpus in options.corpora:
        rival = max(np.mean(scores[f"forest, {remedy}"][corpus]) for remedy in FREE_REMEDIES)
        ratio = (1 - np.mean(scores["`train` and `detect`"][corpus])) / (1 - rival)
        print(f"{corpus.name}: `train` has {ratio:.2f} of the error of the best free remedy")


if __name__ == "__main__":
    main()
