"""The main window."""

import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QMenu,
    QStackedWidget,
    QTabWidget,
    QToolButton,
    QWidget,
)

from rareflow.workflows.demo import DEMO_NOTE
from rareflow_app.browser.labelling import LabelsMenu
from rareflow_app.browser.panel import Browser
from rareflow_app.browser.session_menu import SessionMenu
from rareflow_app.commands import Commands
from rareflow_app.dashboard.panel import Dashboard
from rareflow_app.detecting import DetectPanel
from rareflow_app.feedback import Banner, JobBar, JobsDialog
from rareflow_app.gallery import GalleryPanel
from rareflow_app.generated.panel import GeneratedPanel
from rareflow_app.perturbing import PerturbDialog
from rareflow_app.preferences import PreferencesDialog
from rareflow_app.start import StartPage, recent_projects, remember_project
from rareflow_app.state import ProjectState
from rareflow_app.theme import FILES, THEMES, apply_theme, chosen_theme, icon
from rareflow_app.widgets import Deferred, column, named, pane, text
from rareflow_app.workers import Worker

_BUILDING_PAUSE = 200  # milliseconds
_SWITCH_INTERVAL = 0.0002  # seconds: one repaint asks for the interpreter hundreds of times


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.state = state = ProjectState(self)
        self.commands = commands = Commands(self, state)
        self.jobs, self._icons = JobsDialog(self, state.jobs), dict[QAction, str]()
        self.banner, self.job_bar, self._place = (
            Banner(state),
            JobBar(state, self.jobs.show),
            text(wrap=False),
        )
        self.start_page, self.browser = StartPage(commands), Browser(state)
        self._gallery, self._detect = (
            Deferred(lambda: GalleryPanel(state)),
            Deferred(lambda: DetectPanel(state)),
        )
        self._generated = Deferred(lambda: GeneratedPanel(state, commands))
        self._dashboard = Deferred(lambda: Dashboard(state, commands))
        self._tabs: dict[QWidget, tuple[str, str]] = {
            self.browser: ("Captures", "sessions"),
            self._gallery: ("Gallery", "gallery"),
            self._generated: ("Generated", "generate"),
            self._dashboard: ("Evaluation", "evaluate"),
            self._detect: ("Detect", "detect"),
        }
        self.tabs, self.pages = named(QTabWidget(), "Parts of the project"), QStackedWidget()
        for panel, (title, _) in self._tabs.items():
            self.tabs.addTab(panel, title)
        self.pages.addWidget(self.start_page)
        self.pages.addWidget(self.tabs)
        self.setCentralWidget(pane(column(self.banner, self.pages, grow=self.pages)))
        self._place.setMinimumWidth(1)
        self.statusBar().addWidget(self._place, 1)
        self.statusBar().addPermanentWidget(self.job_bar)
        self._build_menus()
        self._draw_icons()
        self.setAcceptDrops(True)
        self.resize(1340, 720)
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

        self._folder, self._first_tab = state.folder, 0
        state.changed.connect(self._refresh)
        state.jobs.changed.connect(self._enable_actions)
        state.listed.connect(lambda: self.tabs.setCurrentWidget(self.browser))
        commands.generating.connect(self._follow_generation)
        commands.evaluated.connect(lambda: self.tabs.setCurrentWidget(self._dashboard))
        self._refresh()
        # The window appears first, and its other tabs are built in the moments after.
        for turn, deferred in enumerate(self.findChildren(Deferred), 1):
            QTimer.singleShot(turn * _BUILDING_PAUSE, deferred, deferred.panel)

    @property
    def gallery(self) -> GalleryPanel:
        return self._gallery.panel()

    @property
    def generated(self) -> GeneratedPanel:
        return self._generated.panel()

    @property
    def dashboard(self) -> Dashboard:
        return self._dashboard.panel()

    @property
    def detect(self) -> DetectPanel:
        return self._detect.panel()

    def show_tab(self, panel: QWidget) -> None:
        self.tabs.setCurrentWidget(next(each for each in self._tabs if each.isAncestorOf(panel)))

    def _build_menus(self) -> None:
        commands, self.labels = self.commands, LabelsMenu(self, self.state, self.browser)
        self.session_menu = SessionMenu(self, self.state, self.browser)
        files, models, self.view_menu = QMenu("&File", self), QMenu("&Model", self), QMenu("&View", self)
        for menu in (files, self.session_menu, self.labels, models, self.view_menu):
            self.menuBar().addMenu(menu)

        def add(
            menu: QMenu, title: str, keys: str, action: Callable[[], object], picture: str = ""
        ) -> QAction:
            added = menu.addAction(title, QKeySequence(keys), lambda: action())
            added.setToolTip(f"{title.rstrip('…')} ({keys})" if keys else title)
            self._icons |= {added: picture} if picture else {}
            return added

        self.import_action = add(files, "Import a folder…", "Ctrl+I", commands.choose_folder, "import")
        add(files, "Import files…", "Ctrl+Shift+I", commands.choose_files)
        files.addSeparator()
        self._switching = [
            add(files, "New project…", "Ctrl+N", commands.new_project, "new"),
            add(files, "Open a project…", "Ctrl+O", commands.choose_project, "open"),
            add(files, "Open the demo", "", commands.open_demo),
            add(files, "Close the project", "Ctrl+W", self.state.close),
        ]
        files.addSeparator()
        add(files, "Preferences…", "Ctrl+,", lambda: PreferencesDialog(self).open())
        add(files, "About this installation", "", commands.examine)
        add(files, "Quit", "Ctrl+Q", self.close)
        self.columns_action = add(models, "Columns…", "Ctrl+K", commands.choose_columns, "columns")
        self.generate_action = add(models, "Generate…", "Ctrl+G", commands.generate, "generate")
        self.evaluate_action = add(models, "Evaluate", "Ctrl+E", commands.evaluate, "evaluate")
        self.report_action = add(models, "Report…", "Ctrl+R", self._report, "report")
        self.export_action = add(models, "Export…", "Ctrl+S", commands.export, "export")
        self.train_action = add(models, "Train a detector…", "Ctrl+T", self._train, "train")
        self.detect_action = add(models, "Score files…", "Ctrl+D", self._score, "detect")
        self._icons[self.labels.menuAction()] = "labels"
        steps = [self.import_action, self.labels.menuAction(), *models.actions()]
        self.perturb_action = add(
            models, "Perturb a capture…", "", lambda: PerturbDialog(self, self.state).open()
        )
        for number, (title, _) in enumerate(self._tabs.values()):
            add(self.view_menu, title, f"Ctrl+{number + 1}", partial(self.tabs.setCurrentIndex, number))
        self.view_menu.addSeparator()
        add(self.view_menu, "Filter the sessions", "Ctrl+F", self._go_to_filter)
        steps.append(add(self.view_menu, "Jobs", "Ctrl+J", self.jobs.show, "jobs"))
        self.view_menu.addSeparator()
        themes = QActionGroup(self)
        for theme in THEMES:
            action = themes.addAction(
                add(self.view_menu, f"{theme.capitalize()} theme", "", partial(self.set_theme, theme))
            )
            action.setCheckable(True)
            action.setChecked(theme == chosen_theme())
        self._build_toolbar(steps)

    def _build_toolbar(self, actions: list[QAction]) -> None:
        self.toolbar = self.addToolBar("Steps")
        self.toolbar.setMovable(False)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.setIconSize(QSize(18, 18))
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.addActions(actions)
        labels_button = self.toolbar.widgetForAction(self.labels.menuAction())
        assert isinstance(labels_button, QToolButton)
        labels_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

    def set_theme(self, theme: str) -> None:
        apply_theme(theme)
        self._draw_icons()

    def _draw_icons(self) -> None:
        for action, name in self._icons.items():
            (self.toolbar.widgetForAction(action) if action.menu() else action).setIcon(icon(name))  # type: ignore[union-attr]
        for index, (_, name) in enumerate(self._tabs.values()):
            self.tabs.setTabIcon(index, icon(name))

    def _follow_generation(self, running: bool) -> None:
        self.generated.follow(running)
        if running:
            self.show_tab(self.generated)

    def _go_to_filter(self) -> None:
        self.tabs.setCurrentWidget(self.browser)
        self.browser.filter.setFocus()
        self.browser.filter.selectAll()

    def _report(self) -> None:
        self.commands.report(self.dashboard.shown.id if self.dashboard.shown else None)

    def _train(self) -> None:
        self.tabs.setCurrentWidget(self._detect)
        self.detect.train.click()

    def _score(self) -> None:
        """This needs no project."""
        self.pages.setCurrentWidget(self.tabs)
        self.tabs.setCurrentWidget(self._detect)
        self.detect.score_files()

    def _refresh(self) -> None:
        loaded, folder = self.state.overview, self.state.folder
        is_demo, of_tables = bool(loaded and loaded.table.is_demo), bool(loaded and loaded.cleaning)
        self.pages.setCurrentWidget(self.tabs if loaded else self.start_page)
        self.toolbar.setVisible(bool(loaded))
        self.columns_action.setVisible(of_tables)
        self.tabs.setTabText(0, "Tables" if of_tables else "Captures")
        for index, panel in enumerate(self._tabs):
            self.tabs.setTabEnabled(
                index, panel is self._detect or bool(loaded and not (of_tables and panel is self._gallery))
            )
        self.setWindowTitle(f"{folder.name}{' (demo)' * is_demo} - Rareflow" if loaded else "Rareflow")
        self._place.setText(DEMO_NOTE if is_demo else str(folder) if loaded else "")
        if folder != self._folder:
            stopped = loaded and loaded.unfinished
            self.tabs.setCurrentIndex(self.tabs.indexOf(self._generated) if stopped else self._first_tab)
            self._folder, self._first_tab = folder, 0
            QSettings().setValue("open", str(folder) if loaded else "")
            if loaded:
                remember_project(folder)
        self.start_page.refresh()
        self._enable_actions()

    def _enable_actions(self) -> None:
        idle, loaded = not self.state.jobs.current, self.state.overview
        self.start_page.setEnabled(idle)
        for action in self._switching:  # the queued jobs belong to this project
            action.setEnabled(idle)
        for action in (self.columns_action, self.generate_action, self.train_action, *self.labels.actions()):
            action.setEnabled(bool(loaded))
        for action in (self.evaluate_action, self.export_action):
            action.setEnabled(bool(loaded and loaded.synthetic_set))
        self.report_action.setEnabled(bool(loaded and (loaded.runs or loaded.reports)))
        self.labels.undo.setEnabled(idle and bool(loaded and loaded.last_label_edit))

    def reopen(self) -> None:
        """Open the project that was open when the window last closed, at the same tab."""
        if (folder := Path(str(QSettings().value("open", "")))) in recent_projects():
            self._first_tab = int(str(QSettings().value("tab", 0)))
            self.commands.open(folder)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if self._detect.isVisible():
            self.detect.score(paths)
        else:
            self.commands.take(list(map(Path, paths)))

    def closeEvent(self, event: QCloseEvent) -> None:
        QSettings().setValue("geometry", self.saveGeometry())
        QSettings().setValue("tab", self.tabs.currentIndex())
        for worker in self.findChildren(Worker):
            worker.shut_down()
        super().closeEvent(event)


def set_up(application: QApplication) -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    application.setOrganizationName("Rareflow")
    application.setApplicationName("Rareflow")
    application.setWindowIcon(QIcon(str(FILES / "icon.svg")))
    application.setDesktopFileName("rareflow")
    application.setStyle("Fusion")
    apply_theme(chosen_theme())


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
