"""Write what has been measured as one HTML file, with all that it takes to measure it again."""

import shlex
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rareflow.errors import RareflowError
from rareflow.evaluation.experiments import EXPERIMENTS
from rareflow.evaluation.experiments.report import Report, Table
from rareflow.evaluation.page import Page
from rareflow.evaluation.results import AUGMENTED, CURVE_SHARES, TITLES, Evaluation
from rareflow.files import replacing
from rareflow.generators import GENERATORS
from rareflow.project.captures import refuse_to_overwrite
from rareflow.project.store import AnyPath
from rareflow.workflows.browsing import Overview, Run, overview
from rareflow.workflows.evaluating import STALE


def report(project: AnyPath, path: AnyPath, *, run: int | None = None) -> None:
    """Of the newest evaluation and the experiments, or of the evaluation whose id is `run`."""
    path, name, loaded = Path(path), Path(project).absolute().name, overview(project)
    if path.suffix.lower() not in (".html", ".htm"):
        raise RareflowError(f"Cannot write {path.name}: end the name in .html.")
    refuse_to_overwrite(loaded.table.captures, path)
    chosen = loaded.run if run is None else next((each for each in loaded.runs if each.id == run), None)
    if run is not None and not chosen:
        raise RareflowError(f"There is no run {run}: the project has {len(loaded.runs):,}.")
    reports = (
        list(loaded.reports.values()) if not chosen or chosen.synthetic_set == loaded.synthetic_set else []
    )
    if not chosen and not reports:
        raise RareflowError("There is nothing to report yet: evaluate the newest set, or run an experiment.")
    page = Page(f"Rareflow report: {name}")
    if chosen:
        _add_verdict(page, chosen)
        _add_audit(page, chosen.evaluation)
    for each in reports:
        _add_experiment(page, each)
    _add_provenance(page, name, loaded, chosen, reports)
    with replacing(path) as file:
        file.write(bytes(page))


def commands(project: str, loaded: Overview, run: Run | None, reports: list[Report]) -> list[list[str]]:
    """Those that repeat a run and the experiments, on a project that has the same files and labels."""
    lines, made = [], run.synthetic_set if run else loaded.synthetic_set
    if made:
        recipe = made.recipe
        asked = {
            name: getattr(recipe, name)
            for name in ("method", "purpose", "view", "seed", "per_class", "classes")
        }
        lines.append(["generate", *as_options(asked | GENERATORS[recipe.method].changed(recipe.settings))])
        lines += [["sample", *as_options(recipe.again)]] if recipe.again else []
    if run:
        lines.append(
            ["evaluate", *as_options({"classifier": run.evaluation.classifier} | run.evaluation.settings)]
        )
    lines += [
        ["experiment", each.name, *as_options(EXPERIMENTS[each.name].changed(each.settings))]
        for each in reports
    ]
    return [["rareflow", command, project, *rest] for command, *rest in lines]


def as_options(values: Mapping[str, Any]) -> list[str]:
    options = []
    for name, value in values.items():
        if name == "classes":
            options += [f"--class={each}" for each in value or ()]
        elif isinstance(value, bool):
            options.append(f"--{'no-' * (not value)}{name.replace('_', '-')}")
        elif value is not None:
            options.append(f"--{name.replace('_', '-')}={value}")
    return options


def _add_verdict(page: Page, run: Run) -> None:
    result, made = run.evaluation, run.synthetic_set
    page.add("h2", result.verdict.outcome.capitalize() + " (stale)" * made.stale)
    page.add(
        "p", *[STALE] * made.stale, result.verdict.sentence, *result.notes, f"Generated: {made.description}."
    )
    page.table(*result.class_table())
    page.add("h2", title := f"Macro-F1 of {result.classifier} on real test sessions")
    page.bars(title, result.bars())
    page.table(*result.arm_table())
    for arm in (AUGMENTED, result.verdict.rival):
        page.add("h3", f"{TITLES[arm]}: true classes in rows, predictions in columns")
        rows = zip(result.classes, result.scores[arm].confusion, strict=True)
        page.table(("", *result.classes), *((name, *row) for name, row in rows))


def _add_audit(page: Page, result: Evaluation) -> None:
    audit = result.audit
    page.add("h2", "Audit")
    page.add("p", *audit.findings)
    page.add("h3", "Generated against held-out real sessions, with real sessions' figures in brackets")
    page.table(*audit.realism_table())
    page.add("h3", "The real sessions")
    page.table(*audit.split_table())
    page.add("h3", title := "Learning curves: cross-validated F1")
    rows = [
        [share, *(each.learning_curve[at] for each in audit.classes.values())]
        for at, share in enumerate(CURVE_SHARES)
    ]
    page.plot(
        Table(title, ["Share of the sessions used", *audit.classes], [list(row) for row in rows], curves=True)
    )


def _add_experiment(page: Page, found: Report) -> None:
    page.add("h2", f"Experiment: {found.name}")
    page.add("p", f"{found.subject}.", *found.notes)
    for table in found.tables:
        page.add("h3", table.title)
        page.plot(table)
        if table.is_readable:
            page.table(table.header, *table.rows)


def _add_provenance(page: Page, name: str, loaded: Overview, run: Run | None, reports: list[Report]) -> None:
    page.add("h2", "To repeat this")
    page.add("pre", "\n".join(map(shlex.join, commands(name, loaded, run, reports))))
    facts: list[tuple[object, ...]] = [("Rareflow", version("rareflow"))]
    if run:
        recipe = run.synthetic_set.recipe
        facts += [("Evaluated", run.created), ("Generated on", run.synthetic_set.making.hardware)]
        facts += [("Seeds", f"training {recipe.seed}, sampling {recipe.sampling_seed}, split 0")]
    page.table(("Labels now, SHA-256", loaded.table.labels_hash), *facts)
    page.add("h3", "Inputs, as the project holds them now")
    files = ((Path(each.path).name, each.label, each.sha256) for each in loaded.table.captures)
    page.table(("File", "Label at import", "SHA-256"), *files)
