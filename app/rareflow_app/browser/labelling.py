"""The Labels menu. Every change shows what it would do before it is applied, and can be undone."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QFontDatabase, QKeySequence
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QMenu, QPlainTextEdit, QTableView, QWidget

from rareflow.errors import RareflowError
from rareflow.project.labels import LabelEdit
from rareflow.project.servers import SharedServer, shared_servers
from rareflow.project.table import of_captures
from rareflow.workflows import labelling
from rareflow_app.browser.panel import Browser
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Table, button, column, row, text
from rareflow_app.workers import Worker

Proposal = Callable[[], LabelEdit]
_RULES_EXAMPLE = """sni matches "*.example.com" -> shop
ip in 10.2.0.0/16 and port == 8443 -> camera
time >= "2024-03-01 09:00" and time < "2024-03-01 09:30" -> scan
protocol == udp -> (ignore)"""


class LabelDialog(QDialog):
    def __init__(self, parent: QWidget, state: ProjectState, title: str, hint: str, *inputs: QWidget) -> None:
        super().__init__(parent)
        self._state, self._worker = state, Worker(parent)  # outlives the dialog, which may close mid-preview
        self.report, self.apply = QPlainTextEdit(readOnly=True), button("Apply", self._apply)
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.report.setAccessibleName("What would change")
        self.apply.setEnabled(False)
        self.apply.setDefault(True)
        buttons = row(None, button("Cancel", self.reject), self.apply)
        self.setLayout(
            column(text(hint), *inputs, text("Sessions that would change", "heading"), self.report, buttons)
        )
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 420)
        self._worker.failed.connect(self.report.setPlainText)
        self.finished.connect(self._worker.cancel)
        self.open()

    def preview(self, propose: Proposal) -> None:
        self.apply.setEnabled(False)
        self._worker.run(lambda _: propose(), self._show)

    def _show(self, edit: LabelEdit) -> None:
        self._edit = edit
        self.report.setPlainText("\n".join(edit.report))
        self.apply.setEnabled(len(edit.sessions) > 0)

    def _apply(self) -> None:
        state, folder, edit = self._state, self._state.folder, self._edit
        message = f"Labelled {len(edit.sessions):,} sessions."
        state.start(
            "Labelling", lambda _: labelling.apply_labels(folder, edit), lambda _: _announce(state, message)
        )
        self.accept()


def _announce(state: ProjectState, message: str) -> None:
    state.said.emit(message, "good")
    state.reload()


class LabelsMenu(QMenu):
    def __init__(self, window: QWidget, state: ProjectState, browser: Browser) -> None:
        super().__init__("&Labels", window)
        self._window, self._state, self._browser = window, state, browser
        selection = self.addAction("Label the selection…", QKeySequence("Ctrl+L"), self._selection)
        self.addAction("By rules…", self._rules)
        self.addAction("From a CSV file…", self._csv)
        self.addAction("From pcapng comments…", self._comments)
        self.addAction("By file name…", self._file_names)
        self.addAction("Rename or merge a class…", self._rename)
        self.addAction("Drop background traffic…", self._find_background)
        self.addSeparator()
        self.undo = self.addAction("Undo label change", QKeySequence.StandardKey.Undo, self._undo)
        browser.sessions.addAction(selection)
        browser.sessions.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def _dialog(self, title: str, hint: str, *inputs: QWidget) -> LabelDialog:
        return LabelDialog(self._window, self._state, title, hint, *inputs)

    def _class_box(self, name: str, editable: bool) -> QComboBox:
        box = QComboBox(editable=editable)
        box.setAccessibleName(name)
        box.addItems(self._state.overview.table.classes if self._state.overview else ())
        if editable:
            box.addItems([labelling.IGNORE, labelling.NO_LABEL])
            box.setCurrentText("")
        return box

    def _selection(self) -> None:
        folder, ids, box = (
            self._state.folder,
            self._browser.selected_sessions(),
            self._class_box("Label", True),
        )
        dialog = self._dialog("Label the selection", f"Pick or type a label for {len(ids):,} sessions.", box)
        box.currentTextChanged.connect(
            lambda name: dialog.preview(lambda: labelling.label_sessions(folder, ids, name))
        )

    def _rules(self) -> None:
        folder, editor = self._state.folder, QPlainTextEdit(placeholderText=_RULES_EXAMPLE)
        editor.setAccessibleName("Rules")
        dialog = self._dialog(
            "Label by rules", "One rule on each line, as FILTER -> LABEL. The first match wins.", editor
        )

        def preview() -> None:
            rules = editor.toPlainText()
            QSettings().setValue("rules", rules)
            dialog.preview(lambda: labelling.label_by_rules(folder, rules.splitlines()))

        editor.textChanged.connect(preview)
        editor.setPlainText(str(QSettings().value("rules", "")))

    def _csv(self) -> None:
        folder = self._state.folder
        if name := QFileDialog.getOpenFileName(self._window, "Labels from a CSV file")[0]:
            self._dialog("Labels from a CSV file", name).preview(
                lambda: labelling.label_from_csv(folder, Path(name))
            )

    def _comments(self) -> None:
        folder, hint = self._state.folder, "Each session takes the label in its first pcapng comment."
        self._dialog("Labels from comments", hint).preview(lambda: labelling.label_from_comments(folder))

    def _file_names(self) -> None:
        folder, hint = self._state.folder, "Each session takes its capture's name, without the extension."
        self._dialog("Labels from file names", hint).preview(lambda: labelling.label_by_file(folder))

    def _rename(self) -> None:
        folder, old, new = (
            self._state.folder,
            self._class_box("Class", False),
            self._class_box("New name", True),
        )
        dialog = self._dialog(
            "Rename or merge", "Pick a class, then a new name or the class to merge it into.", old, new
        )

        def preview() -> None:
            names = old.currentText(), new.currentText()
            dialog.preview(lambda: labelling.rename_label(folder, *names))

        old.currentTextChanged.connect(preview)
        new.currentTextChanged.connect(preview)

    def _find_background(self) -> None:
        if loaded := self._state.overview:
            self._state.ask(
                lambda _: shared_servers(of_captures(loaded.table, "Finding background traffic")),
                self._background,
            )

    def _background(self, servers: list[SharedServer]) -> None:
        folder, table = self._state.folder, Table("Shared servers")
        table.setSelectionMode(QTableView.SelectionMode.MultiSelection)
        table.show_rows(
            ("Server", "Sessions", "Classes"),
            [(s.name, len(s.sessions), ", ".join(f"{c} {n}" for c, n in s.classes.items())) for s in servers],
        )
        hint = (
            "A folder's label also lands on whatever else the device was doing. These servers turn up in "
            "several classes: select those to ignore."
        )
        dialog = self._dialog("Drop background traffic", hint, table)
        dialog.report.setMaximumHeight(60)

        def propose(chosen: list[SharedServer]) -> LabelEdit:
            if not chosen:
                raise RareflowError("No server is selected." if servers else "No two classes share a server.")
            return labelling.label_sessions(
                folder, np.concatenate([s.sessions for s in chosen]), labelling.IGNORE
            )

        def preview() -> None:
            chosen = [servers[index] for span in table.selected_rows() for index in span]
            dialog.preview(lambda: propose(chosen))

        table.selectionModel().selectionChanged.connect(preview)
        preview()

    def _undo(self) -> None:
        state, folder = self._state, self._state.folder
        state.start(
            "Undoing",
            lambda _: labelling.undo_labels(folder),
            lambda what: _announce(state, f"Undid: {what}"),
        )
