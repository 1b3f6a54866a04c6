"""What menus, buttons and drops ask for: each picks its inputs, starts a workflow and reports on it."""

from functools import partial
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
from rareflow.workflows.evaluating import evaluate
from rareflow.workflows.experimenting import experiment
from rareflow.workflows.exporting import FORMATS, TABLE_FORMATS, export
from rareflow.workflows.generating import GenerationPlan, generate, plan_generation
from rareflow.workflows.importing import ImportSummary
from rareflow.workflows.isolated import run_isolated
from rareflow.workflows.table_importing import import_files
from rareflow_app.browser.columns import ColumnsDialog
from rareflow_app.forms import SettingsDialog
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where
from rareflow_app.wizard import GenerationWizard


class Commands(QObject):
    generated = Signal()
    evaluated = Signal()

    def __init__(self, window: QWidget, state: ProjectState) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self._target: Path | None = None
        self.classifier = DEFAULT_CLASSIFIER
        self._settings: dict[str, SettingsDialog] = {}
        state.jobs.busy_changed.connect(self._show_imported)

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
        if len(paths) == 1 and is_project(paths[0]):
            self.open(paths[0])
        elif loaded and not loaded.table.is_demo:
            self._import(self._state.folder, paths)
        else:
            name = (paths[0].stem if len(paths) == 1 else paths[0].parent.name) or "Project"
            folders = (_projects_home() / (name if n == 1 else f"{name} {n}") for n in count(1))
            self._import(next(folder for folder in folders if not folder.exists()), paths)

    def _import(self, project: Path, paths: list[Path]) -> None:
        def report(result: dict[str, Any]) -> None:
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

        if not self._state.jobs.busy:
            self._target = project
        self._state.start(
            "Importing", lambda task: run_isolated(import_files, project, paths, task=task), report
        )

    def _show_imported(self, busy: bool) -> None:
        """However an import ends, the captures that it finished are in the project."""
        if self._target and not busy:
            if is_project(self._target):
                self._state.load(self._target)
            self._target = None

    def abandon(self) -> None:
        """The window is closing: start nothing more."""
        self._target = None

    def choose_columns(self) -> None:
        if cleaning := self._state.overview and self._state.overview.cleaning:
            ColumnsDialog(self._window, self._state, cleaning).open()

    def generate(self) -> None:
        folder = self._state.folder

        def ask(plan: GenerationPlan) -> None:
            wizard = GenerationWizard(self._window, folder, plan)
            wizard.accepted.connect(lambda: self._generate(folder, wizard.choices(), wizard.evaluates))
            wizard.open()

        self._state.start("Splitting the sessions", lambda _: plan_generation(folder), ask)

    def _generate(self, folder: Path, options: dict[str, Any], then_evaluate: bool) -> None:
        def done(made: dict[str, Any]) -> None:
            self._state.reload()
            self.generated.emit()
            if then_evaluate:
                self.evaluate()
            else:
                self._state.said.emit(f"Generated {sum(made['counts'].values()):,} sessions.", "good")

        self._state.start("Starting", lambda task: run_isolated(generate, folder, task=task, **options), done)

    def evaluate(self) -> None:
        def done(_: object) -> None:
            self._state.reload()
            self.evaluated.emit()

        dialog = self._settings.get(self.classifier)
        options: dict[str, Any] = {
            "classifier": self.classifier,
            "settings": dialog.form.values() if dialog else {},
        }
        work = partial(run_isolated, evaluate, self._state.folder, **options)
        self._state.start("Evaluating", lambda task: work(task=task), done)

    def set_up_classifier(self) -> None:
        if self.classifier not in self._settings:
            self._settings[self.classifier] = SettingsDialog(self._window, CLASSIFIERS[self.classifier])
        self._settings[self.classifier].open()

    def experiment(self, name: str, settings: dict[str, Value], weights: Path | None) -> None:
        work = partial(run_isolated, experiment, self._state.folder, name, settings=settings, weights=weights)
        self._state.start("Starting", lambda task: work(task=task), lambda _: self._state.reload())

    def export(self) -> None:
        folder = self._state.folder
        made = self._state.overview and self._state.overview.synthetic_set
        formats = list(TABLE_FORMATS if made and made.columns else FORMATS)
        if path := ask_where(self._window, "Export the synthetic set", "synthetic", formats):
            self._state.start(
                "Exporting",
                lambda task: export(folder, path, task=task),
                lambda made: self._state.said.emit(
                    f"Wrote {sum(made.counts.values()):,} {made.noun} to {path}.", "good"
                ),
            )


def _projects_home() -> Path:
    return user_documents_path() / "Rareflow"
