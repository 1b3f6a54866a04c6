"""The main window."""

import signal
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget, QTabWidget, QToolButton

from rareflow.workflows.demo import DEMO_NOTE
from rareflow_app.browser.labelling import LabelsMenu
from rareflow_app.browser.panel import Browser
from rareflow_app.commands import Commands
from rareflow_app.dashboard import Dashboard
from rareflow_app.detector import DetectorCommands
from rareflow_app.feedback import Banner, JobBar
from rareflow_app.perturbing import PerturbDialog
from rareflow_app.samples import SamplesPanel
from rareflow_app.start import StartPage, recent_projects, remember_project
from rareflow_app.state import ProjectState
from rareflow_app.widgets import column, pane, text
from rareflow_app.workers import Worker


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.state = state = ProjectState(self)
        self.commands = commands = Commands(self, state)
        self.detectors = DetectorCommands(self, state)
        self.banner, self.job_bar, self._place = Banner(state), JobBar(state), text(wrap=False)
        self.start_page, self.browser = StartPage(commands), Browser(state)
        self.samples, self.dashboard = SamplesPanel(state, commands), Dashboard(state, commands)
        self.tabs, self.pages = QTabWidget(), QStackedWidget()
        self.tabs.addTab(self.browser, "Captures")
        self.tabs.addTab(self.samples, "Generated")
        self.tabs.addTab(self.dashboard, "Evaluation")
        self.pages.addWidget(self.start_page)
        self.pages.addWidget(self.tabs)
        self.setCentralWidget(pane(column(self.banner, self.pages, grow=self.pages)))
        self.statusBar().addWidget(self._place)
        self.statusBar().addPermanentWidget(self.job_bar)
        self._build_menus()
        self.setAcceptDrops(True)
        self.resize(1320, 740)
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

        self._folder = state.folder
        state.changed.connect(self._refresh)
        state.jobs.busy_changed.connect(self._enable_actions)
        commands.generated.connect(lambda: self.tabs.setCurrentWidget(self.samples))
        commands.evaluated.connect(lambda: self.tabs.setCurrentWidget(self.dashboard))
        self._refresh()

    def _build_menus(self) -> None:
        commands, self.labels = self.commands, LabelsMenu(self, self.state, self.browser)
        files, models = QMenu("&File", self), QMenu("&Model", self)
        for menu in (files, self.labels, models):
            self.menuBar().addMenu(menu)

        def add(menu: QMenu, title: str, keys: str, action: Callable[[], object]) -> QAction:
            return menu.addAction(title, QKeySequence(keys), action)

        self.import_action = add(files, "Import a folder…", "Ctrl+I", commands.choose_folder)
        self._idle_actions = [
            self.import_action,
            add(files, "Import files…", "Ctrl+Shift+I", commands.choose_files),
            files.addSeparator(),
            add(files, "New project…", "Ctrl+N", commands.new_project),
            add(files, "Open a project…", "Ctrl+O", commands.choose_project),
            add(files, "Open the demo", "", commands.open_demo),
            add(files, "Close the project", "Ctrl+W", self.state.close),
            files.addSeparator(),
        ]
        add(files, "Quit", "Ctrl+Q", self.close)
        self.columns_action = add(models, "Columns…", "Ctrl+K", commands.choose_columns)
        self.generate_action = add(models, "Generate…", "Ctrl+G", commands.generate)
        self.evaluate_action = add(models, "Evaluate", "Ctrl+E", commands.evaluate)
        self.export_action = add(models, "Export…", "Ctrl+S", commands.export)
        self.train_action = add(models, "Train a detector…", "Ctrl+T", self.detectors.train)
        self.detect_action = add(models, "Score files…", "Ctrl+D", self.detectors.detect)
        self.perturb_action = add(
            models, "Perturb a capture…", "", lambda: PerturbDialog(self, self.state).open()
        )
        self._idle_actions += [self.detect_action, self.perturb_action]
        self.toolbar = self.addToolBar("Steps")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.addActions([self.import_action, self.labels.menuAction(), *models.actions()[:-1]])
        labels_button = self.toolbar.widgetForAction(self.labels.menuAction())
        assert isinstance(labels_button, QToolButton)
        labels_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

    def _refresh(self) -> None:
        loaded, folder = self.state.overview, self.state.folder
        is_demo = bool(loaded and loaded.table.is_demo)
        self.pages.setCurrentWidget(self.tabs if loaded else self.start_page)
        self.toolbar.setVisible(bool(loaded))
        self.columns_action.setVisible(bool(loaded and loaded.cleaning))
        self.tabs.setTabText(0, "Tables" if loaded and loaded.cleaning else "Captures")
        self.setWindowTitle(f"{folder.name}{' (demo)' * is_demo} - Rareflow" if loaded else "Rareflow")
        self._place.setText(DEMO_NOTE if is_demo else str(folder) if loaded else "")
        if folder != self._folder:
            self._folder = folder
            self.tabs.setCurrentWidget(self.browser)
            QSettings().setValue("open", str(folder) if loaded else "")
            if loaded:
                remember_project(folder)
        self.start_page.refresh()
        self._enable_actions()

    def _enable_actions(self) -> None:
        idle, loaded = not self.state.jobs.busy, self.state.overview
        self.start_page.setEnabled(idle)
        for action in self._idle_actions:
            action.setEnabled(idle)
        for action in (self.columns_action, self.generate_action, self.train_action, *self.labels.actions()):
            action.setEnabled(idle and bool(loaded))
        for action in (self.evaluate_action, self.export_action):
            action.setEnabled(idle and bool(loaded and loaded.synthetic_set))
        self.labels.undo.setEnabled(idle and bool(loaded and loaded.last_label_edit))

    def reopen(self) -> None:
        """Open the project that was open when the window last closed."""
        if (folder := Path(str(QSettings().value("open", "")))) in recent_projects():
            self.commands.open(folder)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.commands.take([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        QSettings().setValue("geometry", self.saveGeometry())
        self.commands.abandon()
        for worker in self.findChildren(Worker):
            worker.shut_down()
        super().closeEvent(event)


def set_up(application: QApplication) -> None:
    files = resources.files("rareflow_resources")
    application.setOrganizationName("Rareflow")
    application.setApplicationName("Rareflow")
    application.setWindowIcon(QIcon(str(files / "icon.svg")))
    application.setStyle("Fusion")
    application.setStyleSheet((files / "theme.qss").read_text(encoding="utf-8"))
    palette = application.palette()
    pg.setConfigOptions(background=palette.base().color(), foreground=palette.text().color())


def run(project: Path | None) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on Ctrl+C
    application = QApplication([])
    set_up(application)
    window = MainWindow()
    window.show()
    if project:
        window.commands.open(project)
    else:
        window.reopen()
    return application.exec()
