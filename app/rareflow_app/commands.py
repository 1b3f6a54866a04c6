"""What menus, buttons and drops ask for: each picks its inputs, starts a workflow and reports on it."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_documents_path
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.learning.method import Value
from rareflow.project.store import is_project, open_project
from rareflow.task import Task
from rareflow.workflows.demo import demo_captures, demo_folder
from rareflow.workflows.doctor import examine
from rareflow.workflows.evaluating import evaluate
from rareflow.workflows.experimenting import experiment
from rareflow.workflows.exporting import FORMATS, TABLE_FORMATS, export
from rareflow.workflows.generating import discard_unfinished, generate, sample
from rareflow.workflows.importing import ImportSummary
from rareflow.workflows.ordering import GenerationPlan, plan_generation
from rareflow.workflows.reporting import report
from rareflow.workflows.table_importing import import_files
from rareflow_app.browser.columns import ColumnsDialog
from rareflow_app.feedback import show_report
from rareflow_app.forms import SettingsDialog
from rareflow_app.preferences import apart
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where
from rareflow_app.wizard import GenerationWizard, SamplingWizard


class Commands(QObject):
    generating = Signal(bool)
    evaluated = Signal()

    def __init__(self, window: QWidget, state: ProjectState) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self.classifier = DEFAULT_CLASSIFIER
        self._settings: dict[str, SettingsDialog] = {}

    def open(self, folder: Path) -> None:
        self._state.said.emit("", "info")
        self._state.load(folder.absolute())

    def choose_project(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a project", str(_projects_home())):
            self.open(Path(folder))

    def new_project(self) -> None:
        if name := QFileDialog.getSaveFileName(
            self._window, "Name the project's folder", str(_projects_home())
        )[0]:

            def create(_: Task) -> None:
                with open_project(name, create=True):
                    pass

            self._state.start("Creating", create, lambda _: self.open(Path(name)))

    def open_demo(self) -> None:
        self._import(demo_folder(), [demo_captures()])

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self._window, "Import a folder of captures or flow tables"
        ):
            self.take([Path(folder)])

    def choose_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self._window, "Import captures or flow tables")[0]:
            self.take([Path(name) for name in names])

    def take(self, paths: list[Path]) -> None:
        """Open a project, or import files: into the open project, or else into a new one."""
        loaded = self._state.overview
        opens = len(paths) == 1 and is_project(paths[0])
        if self._state.jobs.busy and (opens or not loaded or loaded.table.is_demo):
            self._state.said.emit(
                "That needs another project: wait for the running job, or stop it first.", "warning"
            )
        elif opens:
            self.open(paths[0])
        elif loaded and not loaded.table.is_demo:
            self._import(self._state.folder, paths)
        else:
            name = (paths[0].stem if len(paths) == 1 else paths[0].parent.name) or "Project"
            folders = (_projects_home() / (name if n == 1 else f"{name} {n}") for n in count(1))
            self._import(next(folder for folder in folders if not folder.exists()), paths)

    def _import(self, project: Path, paths: list[Path]) -> None:
        def tell(result: dict[str, Any]) -> None:
            summary = ImportSummary.from_json(result)
            tally, troubled = summary.tally, len(summary.failed) + len(summary.warnings)
            count = len(summary.imported)
            if not count:
                headline = f"These files are already in {project}."
            elif summary.cleaning:
                headline = f"Imported {count:,} table{'s' * (count > 1)}: {summary.cleaning.headline}"
            else:
                headline = (
                    f"Imported {count:,} captures into {project}: {tally.sessions:,} sessions, "
                    f"{tally.tls_sessions:,} with TLS records."
                )
            headline += f" Files that were skipped or incomplete: {troubled:,}." * bool(troubled)
            troubled += bool(summary.cleaning and not summary.cleaning.label)
            self._state.said.emit("\n".join([headline, *summary.lines()]), "warning" if troubled else "good")

        def show() -> None:
            """However an import ends, the captures that it finished are in the project."""
            if is_project(project):
                self._state.load(project)

        self._state.start("Importing", apart(import_files, project, paths), tell, show)

    def choose_columns(self) -> None:
        if cleaning := self._state.overview and self._state.overview.cleaning:
            ColumnsDialog(self._window, self._state, cleaning).open()

    def generate(self) -> None:
        folder = self._state.folder

        def ask(plan: GenerationPlan) -> None:
            wizard = GenerationWizard(self._window, folder, plan)
            wizard.accepted.connect(lambda: self._make(generate, wizard.choices(), wizard.evaluates))
            wizard.open()

        self._state.ask(lambda _: plan_generation(folder), ask)

    def resume(self) -> None:
        if unfinished := self._state.unfinished:
            self._make(generate, unfinished.options, then_evaluate=True)

    def discard(self) -> None:
        folder, state = self._state.folder, self._state
        if unfinished := state.unfinished:
            state.start(
                "Discarding", lambda _: discard_unfinished(folder, unfinished.name), lambda _: state.reload()
            )

    def sample(self) -> None:
        folder, made = self._state.folder, self._state.overview and self._state.overview.synthetic_set

        def ask(plan: GenerationPlan) -> None:
            wizard = SamplingWizard(self._window, plan)
            wizard.accepted.connect(lambda: self._make(sample, wizard.classes.choices(), then_evaluate=False))
            wizard.open()

        if made:
            self._state.ask(lambda _: plan_generation(folder, made.recipe.view), ask)

    def _make(self, workflow: Callable[..., object], options: dict[str, Any], then_evaluate: bool) -> None:
        def work(task: Task) -> Any:
            self.generating.emit(True)
            return run(task)

        def done(made: dict[str, Any]) -> None:
            if then_evaluate:
                self.evaluate(first=True)
            else:
                self._state.said.emit(f"Generated {sum(made['counts'].values()):,} sessions.", "good")

        def ended() -> None:
            self.generating.emit(False)
            self._state.reload()

        run = apart(workflow, self._state.folder, **options)
        self._state.start("Generating", work, done, ended)

    def evaluate(self, first: bool = False) -> None:
        def done(_: object) -> None:
            self._state.reload()
            self.evaluated.emit()

        dialog = self._settings.get(self.classifier)
        options: dict[str, Any] = {
            "classifier": self.classifier,
            "settings": dialog.form.values() if dialog else {},
        }
        work = apart(evaluate, self._state.folder, **options)
        self._state.start(f"Evaluating with {self.classifier}", work, done, first=first)

    def set_up_classifier(self) -> None:
        if self.classifier not in self._settings:
            self._settings[self.classifier] = SettingsDialog(self._window, CLASSIFIERS[self.classifier])
        self._settings[self.classifier].open()

    def experiment(self, name: str, settings: dict[str, Value], weights: Path | None) -> None:
        work = apart(experiment, self._state.folder, name, settings=settings, weights=weights)
        self._state.start(
            f"Experiment: {name}",
            work,
            lambda _: self._state.reload(),
        )

    def report(self, run: int | None) -> None:
        folder = self._state.folder
        if path := ask_where(self._window, "Save the report", f"{folder.name}-report", [".html"]):
            self._state.start(
                "Writing the report",
                lambda _: report(folder, path, run=run),
                lambda _: self._state.said.emit(f"Wrote {path}. It opens in any browser.", "good"),
            )

    def examine(self) -> None:
        def show(result: dict[str, Any]) -> None:
            facts = result["facts"]
            show_report(
                self._window, f"Work runs on {facts['Device']}.", "\n".join(map(": ".join, facts.items()))
            )

        self._state.ask(apart(examine), show)

    def export(self) -> None:
        folder = self._state.folder
        made = self._state.overview and self._state.overview.synthetic_set
        formats = list(TABLE_FORMATS if made and made.columns else FORMATS)
        if path := ask_where(self._window, "Export the synthetic set", "synthetic", formats):

            def tell(wrote: dict[str, Any]) -> None:
                count, noun = sum(wrote["counts"].values()), "rows" if wrote["columns"] else "sessions"
                self._state.said.emit(f"Wrote {count:,} {noun} to {path}.", "good")

            self._state.start("Exporting", apart(export, folder, path), tell)


def _projects_home() -> Path:
    return user_documents_path() / "Rareflow"
