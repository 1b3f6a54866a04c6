"""A tiny job through every method and file format, to find what an installation lacks."""

import pkgutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import rareflow
from rareflow.classifiers import CLASSIFIERS
from rareflow.errors import RareflowError
from rareflow.generators import GENERATORS, IMAGES
from rareflow.learning.method import Method, Value
from rareflow.project.store import open_project
from rareflow.project.table import load_table
from rareflow.task import Task
from rareflow.workflows.demo import demo_captures
from rareflow.workflows.dissecting import dissect_packet
from rareflow.workflows.isolated import run_isolated
from rareflow.workflows.studying import ProjectBench

_TINY: dict[str, Value] = {
    **dict.fromkeys(("training_steps", "least_steps", "mapper_steps", "sampling_steps", "trees"), 2),
    **{"epochs": 1, "source_epochs": 1, "width": 8, "patch": 16, "batch_steps": 256},
}
_CLASSES, _CAPTURES = ("chat", "telemetry"), 5  # of the demo, for each project


def run_self_test(task: Task) -> list[str]:
    """Returns the checks that failed. Each one's outcome is a notice."""
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        checks = dict(_checks(Path(folder)))
        for done, (name, check) in enumerate(checks.items()):
            task.report(f"Trying {name}", done / len(checks))
            started = time.monotonic()
            try:
                check()
                task.notify(f"ok      {name}, {time.monotonic() - started:.1f} s")
            except Exception as error:  # whatever it is, the other checks should still run
                failures.append(name)
                task.notify(f"FAILED  {name}: {type(error).__name__}: {error}")
    return failures


def _checks(folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    project, other = folder / "project", folder / "other"
    yield "every module", import_everything
    yield "import", partial(_import, project, other)
    yield "dissection", lambda: _expect("0020  " in dissect_packet(rareflow.session_detail(project, 0), 0))
    for name, generator in GENERATORS.items():
        yield f"generator {name}", partial(_generate, project, generator)
    for name, classifier in CLASSIFIERS.items():
        yield f"classifier {name}", partial(_classify, project, other, classifier)
    yield "evaluation and report", partial(_evaluate, project, folder)
    yield "detector", partial(_detect, project, folder / "detector")
    yield "tables, in a child process", partial(_tables, project, folder)


def _expect(holds: object) -> None:
    if not holds:
        raise RareflowError("The result is wrong.")


def _tiny(method: Method[Any]) -> dict[str, Value]:
    tiny = {each.name: _TINY[each.name] for each in method.settings if each.name in _TINY}
    return tiny | {"batch_size": 2} if method.output == IMAGES else tiny


def import_everything() -> None:
    for module in pkgutil.walk_packages(rareflow.__path__, "rareflow."):
        if not module.name.endswith("__main__"):
            import_module(module.name)


def _import(*projects: Path) -> None:
    for number, project in enumerate(projects):
        for name in _CLASSES:
            files = sorted((demo_captures() / name).iterdir())[number * _CAPTURES :][:_CAPTURES]
            _expect(rareflow.import_captures(project, files, label=name).tally.tls_sessions)


def _generate(project: Path, method: Method[Any]) -> None:
    made = rareflow.generate(
        project, method=method.name, purpose="realism", per_class=2, settings=_tiny(method)
    )
    _expect(made.counts == dict.fromkeys(_CLASSES, 2))


def _classify(project: Path, other: Path, method: Method[Any]) -> None:
    settings = method.configure(_tiny(method) | ({"other": str(other)} if method.needs_other else {}))
    with open_project(project) as opened:
        bench = ProjectBench(opened, load_table(opened))
        training, _, test = bench.supply(bench.packets(True, True, 0)[0], settings)
    classifier = method.load()(len(_CLASSES), settings, 0)
    classifier.prepare(training)
    classifier.fit(classifier.inputs(training), training.labels)
    _expect(np.allclose(classifier.probabilities(classifier.inputs(test)).sum(axis=1), 1, atol=1e-3))


def _evaluate(project: Path, folder: Path) -> None:
    rareflow.generate(project, method="markov", purpose="realism", per_class=9)
    result = rareflow.evaluate(project, settings={"trees": 9})
    rareflow.report(project, folder / "report.html")
    _expect(result.scores["real"].macro_f1 > 0.5)


def _detect(project: Path, detector: Path) -> None:
    rareflow.train(project, detector, generate=False)
    found = rareflow.rank(detector, demo_captures() / _CLASSES[0]).summary.labels
    _expect(max(found, key=found.__getitem__) == _CLASSES[0])


def _tables(project: Path, folder: Path) -> None:
    _generate(project, GENERATORS["tabddpm"])
    rareflow.export(project, folder / "rows.parquet")
    summary = run_isolated(rareflow.import_tables, folder / "tables", folder / "rows.parquet", task=Task())
    _expect(summary["tally"]["sessions"] == 2 * len(_CLASSES))
