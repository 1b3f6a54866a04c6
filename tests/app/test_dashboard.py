import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSplitter,
    QTabWidget,
    QWidget,
)

import rareflow
from rareflow.evaluation.experiments.report import Table
from rareflow_app.generated.panel import GeneratedPanel
from rareflow_app.plots import Plot, table_plot
from rareflow_app.window import MainWindow
from tests.app.test_window import LEFT, answer_files, choose, click_cell, column, press
from tests.conftest import QUICK

MARKUP = "<b>x</b> &amp;"


@pytest.fixture
def measured(project):
    """Two runs, of which the first is stale. A class's name is markup, and two sessions are mislabelled."""
    rareflow.generate(project, method="markov")
    rareflow.evaluate(project, classifier="knn")
    rareflow.apply_labels(project, rareflow.rename_label(project, "rare", MARKUP))
    rareflow.apply_labels(project, rareflow.label_sessions(project, range(48, 68, 2), "common"))
    rareflow.generate(project, settings=QUICK, purpose="realism")
    rareflow.evaluate(project, settings={"trees": 9})
    return project


def test_cells_runs_and_the_report(qtbot, opened, settle, measured, monkeypatch):
    window = opened(measured)
    dashboard, confusion = (
        window.dashboard,
        rareflow.overview(measured).evaluation.scores["real+generated"].confusion,
    )
    press(window, "Ctrl+4")
    dashboard.tabs.setCurrentWidget(dashboard.scores)
    click_cell(qtbot, dashboard.scores.matrix, 1, 2)
    settle(window)
    assert window.browser.isVisible() and column(window.browser.sessions, 1) == ["common"] * confusion[1][1]

    press(window, "Ctrl+4")
    dashboard.tabs.setCurrentWidget(runs := dashboard.runs)
    assert (column(runs.table, 4), column(runs.table, 9)) == (["forest", "knn"], ["", "stale"])
    qtbot.keyClick(runs.table, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    assert column(runs.compared, 0) == [MARKUP, "common", "rare"] and column(runs.compared, 2)[0] == ""
    click_cell(qtbot, runs.table, 1, 0)
    qtbot.mouseClick(runs.open, LEFT)
    assert dashboard.headline.text().endswith("(stale) (run 1)") and dashboard.verdict.isVisible()
    assert dashboard.classifier.currentText() == "knn"
    answer_files(monkeypatch, measured / "out")
    press(window, "Ctrl+R")
    settle(window)
    assert "--classifier=knn" in (measured / "out.html").read_text()


def test_the_box_names_the_verdicts_classifier_until_another_is_picked(opened, settle, generated):
    rareflow.evaluate(generated, classifier="knn")
    window = opened(generated)
    assert window.dashboard.classifier.currentText() == "knn"
    window.dashboard.classifier.setCurrentText("extra-trees")
    window.state.reload()
    settle(window)
    assert window.dashboard.classifier.currentText() == "extra-trees"


def test_every_screen_fits_has_names_and_shows_text_as_text(opened, settle, measured):
    window = opened(measured)
    window.state.said.emit("A message", "info")
    for tabs in window.findChildren(QTabWidget):
        for index in range(tabs.count()):
            tabs.setCurrentIndex(index)
            settle(window)
    assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 700
    assert window.toolbar.sizeHint().width() <= 1366
    labelled = {each.buddy() for each in window.findChildren(QLabel)}
    for widget in window.findChildren(QWidget):
        parent = widget.parent()
        inner = (
            isinstance(widget, QHeaderView)
            or isinstance(parent, QAbstractSpinBox)
            or isinstance(parent.parent(), QComboBox)
        )
        if isinstance(
            widget, QAbstractItemView | QLineEdit | QComboBox | QPlainTextEdit | QAbstractSpinBox | Plot
        ):
            assert inner or widget.accessibleName() or widget in labelled, widget
        if isinstance(widget, QLabel | QAbstractButton) and MARKUP in widget.text():
            assert widget.textFormat() == Qt.TextFormat.PlainText
    assert any(MARKUP in each.text() for each in window.findChildren(QLabel))


def test_the_theme_and_the_layout_are_remembered(new_window, settle, generated):
    def shades(window):
        plot = window.browser.classes
        colours = (plot.backgroundBrush().color(), plot.getAxis("left").textPen().color())
        return [
            each.lightness() > 128
            for each in (QApplication.palette().color(QPalette.ColorRole.Base), *colours)
        ]

    def sizes(window):
        window.commands.open(generated)
        settle(window)
        return window.browser.findChild(QSplitter).sizes()

    window = new_window()
    assert shades(window) == [True, True, False]
    choose(window.view_menu, "Dark")
    assert shades(window) == [False, False, True]
    usual = sizes(window)
    window.browser.findChild(QSplitter).moveSplitter(200, 1)
    window.close()
    again = new_window()
    assert sizes(again) == sizes(window) != usual and shades(again) == [False, False, True]


def test_another_project_is_picked_for_an_experiment(qtbot, opened, settle, project, monkeypatch):
    window = opened(project)
    panel = window.dashboard.experiments
    panel.names.setCurrentText("transfer")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(project))
    panel.forms["transfer"].fields["other"].findChildren(QAbstractButton)[-1].click()
    panel.run.click()
    settle(window)
    assert window.banner.message.text().startswith(f"{project} has no session")
    chart = table_plot(
        Table("t-SNE", ["Project", "x", "y"], [["a", 1, 2], ["b", 3, 4], ["a", 5, 6]], points=True)
    )
    qtbot.addWidget(chart)
    assert [each.getData()[1].tolist() for each in chart.listDataItems()] == [[2, 6], [4]]


def test_a_tab_that_is_built_late_shows_the_open_project(qtbot, new_window, settle, generated, monkeypatch):
    monkeypatch.setattr("rareflow_app.window._BUILDING_PAUSE", 100_000)
    qtbot.addWidget(window := MainWindow())
    window.show()
    window.commands.open(generated)
    settle(window)
    assert not window.findChild(GeneratedPanel)
    window.tabs.setCurrentIndex(2)
    settle(window)
    assert set(column(window.findChild(GeneratedPanel).samples.table, 0)) == {"rare"}
