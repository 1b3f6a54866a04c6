"""The flow transformer paper's figure 4: KS distances of generated sessions, in each direction."""

from dataclasses import replace

import numpy as np

from rareflow.errors import RareflowError
from rareflow.evaluation.experiments import PaperSettings
from rareflow.evaluation.experiments.bench import Bench
from rareflow.evaluation.experiments.report import Cell, Findings, Table, split_notes
from rareflow.evaluation.realism import MIN_SESSIONS, ks_distance
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import Examples, Sessions, some_of
from rareflow.generators import GENERATORS
from rareflow.generators.base import Samples
from rareflow.generators.markov import walk
from rareflow.generators.repair import repaired
from rareflow.generators.transformer import Transformer
from rareflow.learning.transformer.settings import LONGEST
from rareflow.task import Task

_MOST = 500  # sessions of a class on each side
_MEASURES = [f"{name} {way}" for name in ("Size", "Gap", "Rate", "Packets") for way in ("out", "in")]


def likeness(bench: Bench, settings: PaperSettings, task: Task) -> Findings:
    parts, by_time = bench.packets(False, True, settings.seed)
    configured, seed = GENERATORS["transformer"].configure(settings.of_method), settings.seed
    training, validation, test = bench.supply(parts, configured)
    sizes = np.minimum(training.class_counts, test.class_counts).clip(max=_MOST)
    if not (sizes := sizes * (sizes >= MIN_SESSIONS)).any():
        raise RareflowError(f"No class has {MIN_SESSIONS} test sessions to compare with: import more.")
    lessons = {"transformer": replace(training, other=None)}
    if settings.other:
        lessons["transformer, with the other project"] = training
    made: dict[str, Sessions] = {}
    models = []
    for (title, lesson), step in zip(lessons.items(), task.parts(len(lessons)), strict=True):
        models.append(Transformer.fit(lesson, validation, configured, seed, step.part(0, 0.9), "realism"))
        made[title] = models[-1].samples(sizes, 0, seed, step.part(0.9, 1))
    made["Markov chain on its tokens"] = _chained(models[0], training, sizes, np.random.default_rng(seed))
    markov = GENERATORS["markov"]
    chains = markov.load().fit(training, validation, markov.configure({}), seed, task)
    made["markov"] = chains.samples(sizes, 0, seed, task.steady("Sampling", 1))
    tables = [
        _distances("KS distance to test sessions", test, made | {"real training sessions": training}, sizes),
        _distances(
            "KS distance to training sessions, as in the paper",
            training,
            made | {"real test sessions": test},
            sizes,
        ),
    ]
    note = (
        f"Means over {np.count_nonzero(sizes)} classes, each with as many sessions on both sides, cut to "
        f"{LONGEST} packets. Lower is better. Out is from the client, and a rate is a session's bytes over "
        "its duration."
    )
    return Findings(tables, [note, *split_notes(by_time)])


def _chained(model: Transformer, training: Examples, sizes: Array, rng: np.random.Generator) -> Samples:
    parts = []
    for label in np.flatnonzero(sizes).tolist():
        tokens = model.encode(training.steps.take(np.flatnonzero(training.labels == label), LONGEST))
        path = walk(tokens, sizes[label], rng)
        steps = model.decode(Ragged(tokens.values[path.values], path.counts), label, rng)
        parts.append(Samples(repaired(steps), np.full(len(steps), label)))
    return Samples.join(parts)


def _distances(title: str, reference: Examples, sides: dict[str, Sessions], sizes: Array) -> Table:
    def measured(sessions: Sessions) -> list[Array]:
        some = (some_of(sessions, label, sizes[label]) for label in np.flatnonzero(sizes).tolist())
        return [values for each in some for values in measures(each.steps.head(LONGEST))]

    known = measured(reference)
    rows: list[list[Cell]] = []
    for name, sessions in sides.items():
        means = np.reshape(
            list(map(_distance, known, measured(sessions), strict=True)), (-1, len(_MEASURES))
        ).mean(axis=0)
        rows.append([name, float(means.mean()), *means.tolist()])
    return Table(title, ["Sessions", "Mean", *_MEASURES], rows)


def _distance(first: Array, second: Array) -> float:
    """A direction that only one side has is as far off as can be."""
    return ks_distance(first, second) if len(first) and len(second) else float(len(first) + len(second) > 0)


def measures(steps: Ragged) -> list[Array]:
    """The values of each of `_MEASURES`. A gap is the time since the same side's last packet."""
    gaps = steps.values["gap"].astype(float)
    times, durations, ways = np.cumsum(gaps), steps.sums(gaps), []
    for chosen in (steps.values["length"] > 0, steps.values["length"] < 0):
        side = steps.where(chosen)
        sizes, timed = np.abs(side.values["length"]), durations > 0
        pauses = np.diff(times[chosen], prepend=0)[side.positions > 0].round(6)
        ways.append((sizes, pauses, side.sums(sizes)[timed] / durations[timed], side.counts))
    return [each for pair in zip(*ways, strict=True) for each in pair]
