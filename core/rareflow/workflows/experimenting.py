"""Run an experiment on the newest synthetic set, or on the real sessions alone."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from rareflow.evaluation.experiments import EXPERIMENTS, NEED_NO_SET
from rareflow.evaluation.experiments.report import Report
from rareflow.learning.method import Value
from rareflow.project import results
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import load_table
from rareflow.task import Task
from rareflow.workflows.cluster import connected
from rareflow.workflows.demo import DEMO_NOTE
from rareflow.workflows.evaluating import current_set


def experiment(
    project: AnyPath,
    name: str,
    *,
    settings: Mapping[str, Value] | None = None,
    weights: AnyPath | None = None,
    cluster: str | None = None,
    task: Task | None = None,
) -> Report:
    """`weights` is a safetensors file of Inception-v3, for FID. Without it they are fetched, once."""
    entry = EXPERIMENTS[name]
    configured = entry.configure(settings or {})
    with open_project(project) as opened, connected(cluster, task) as task:
        task.report("Loading sessions", 0)
        table = load_table(opened)
        made = None if name in NEED_NO_SET else current_set(opened, table)
        if made:
            entry.check_view(made.recipe.view)

        from rareflow.workflows.studying import ProjectBench

        bench = ProjectBench(opened, table, Path(weights) if weights else None)
        tables, notes = entry.load()(bench, configured, task)
        subject = made.description if made else f"{int(table.usable.sum()):,} real sessions"
        report = Report(name, asdict(configured), subject, tables, notes + [DEMO_NOTE] * table.is_demo)
        results.add_report(opened, made.id if made else None, table.labels_hash, name, asdict(report))
        return report
