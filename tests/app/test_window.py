import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QLineEdit, QPlainTextEdit, QWizard

import rareflow
from rareflow_app.browser.labelling import LabelDialog
from rareflow_app.training import TrainingDialog
from rareflow_app.wizard import GenerationWizard
from tests.building import read

LEFT = Qt.MouseButton.LeftButton


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(300, 300), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(window, event)


def column(table, index):
    return [table.model().index(row, index).data() for row in range(table.model().rowCount())]


def click_cell(qtbot, table, row, place):
    table.scrollTo(cell := table.model().index(row, place))
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(cell).center())


def press(window, keys):
    QTest.keySequence(window, QKeySequence(keys))


def choose(menu, title):
    next(action for action in menu.actions() if action.text().startswith(title)).trigger()


def answer_files(monkeypatch, saved):
    def type_the_name(dialog):
        dialog.findChild(QLineEdit).setText(str(saved))
        return True

    monkeypatch.setattr(QFileDialog, "exec", type_the_name)


def run_wizard(qtbot, window, settle, **settings):
    qtbot.mouseClick(window.toolbar.widgetForAction(window.generate_action), LEFT)
    settle(window)
    wizard = window.findChild(GenerationWizard)
    qtbot.mouseClick(wizard.button(QWizard.WizardButton.NextButton), LEFT)
    for name, value in settings.items():
        wizard.method.forms.currentWidget().fields[name].setValue(value)
    qtbot.mouseClick(wizard.button(QWizard.WizardButton.FinishButton), LEFT)


def test_from_the_demo_to_a_verdict_and_back_after_a_restart(qtbot, new_window, settle):
    window = new_window()
    qtbot.mouseClick(window.start_page.demo, LEFT)
    settle(window)
    assert "(demo)" in window.windowTitle()
    assert window.browser.count.text() == "634 of 634 sessions"
    run_wizard(qtbot, window, settle, training_steps=60)
    settle(window)
    result = rareflow.overview(window.state.folder).evaluation
    assert window.dashboard.isVisible()
    assert window.dashboard.sentence.text() == result.verdict.sentence
    assert "demo" in window.dashboard.notes.text()
    scores = [f"{each.macro_f1:.3f}" for each in result.scores.values()]
    assert column(window.dashboard.scores.arms, 2) == scores
    assert column(window.dashboard.verdict.table, 4) == [
        f"{each:.3f}" for each in result.scores["real+generated"].f1
    ]
    assert window.generated.live.curve.getOriginalDataset()[0][-1] > 20
    assert column(window.dashboard.audit.realism, 0) == ["beacon", "exfiltration"]
    generated = column(window.generated.samples.table, 0)
    assert set(generated) == {"beacon", "exfiltration"}
    window.close()

    again = new_window()
    again.reopen()
    settle(again)
    assert again.dashboard.isVisible()
    assert again.dashboard.sentence.text() == result.verdict.sentence
    assert column(again.generated.samples.table, 0) == generated


def test_a_dropped_folder_can_be_browsed(qtbot, window, settle, captures):
    drop(window, captures)
    settle(window)
    assert "Imported 22 captures" in window.banner.message.text()
    browser, viewer = window.browser, window.browser.viewer
    qtbot.keyClicks(browser.filter, "label == rare")
    settle(window)
    assert column(browser.sessions, 1) == ["rare"] * 20
    _, records = next(rareflow.sessions(window.state.folder, "label == rare"))
    assert column(viewer.records, 4) == [f"{length:,}" for length in records]
    assert np.array_equal(viewer.gasf.image.image, rareflow.gasf(records))
    assert viewer.payload.image.image.any()
    viewer.packets.selectRow(0)
    settle(window)
    assert "dport     = https" in viewer.dissection.toPlainText()
    qtbot.keyClicks(browser.filter, " and colour")
    settle(window)
    assert browser.problem.isVisible() and "no field 'colour'" in browser.problem.text()


def test_bad_input_gets_a_message_with_its_cause(window, settle, captures, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.pcap").write_text("notes")
    for name, cause in (("empty", "folder with no captures"), ("notes.pcap", "not a pcap or pcapng capture")):
        drop(window, tmp_path / name)
        settle(window)
        assert window.banner.isVisible() and cause in window.banner.message.text()
    drop(window, captures / "rare")
    settle(window)
    window.generate_action.trigger()
    settle(window)
    assert "only one class" in window.banner.message.text()


def test_labelling_by_rules_by_hand_and_undo(qtbot, window, settle, project):
    def apply(title, kind, text):
        choose(window.labels, title)
        dialog = window.findChildren(LabelDialog)[-1]
        qtbot.keyClicks(dialog.findChild(kind), text)
        settle(window)
        report = dialog.report.toPlainText()
        qtbot.mouseClick(dialog.apply, LEFT)
        settle(window)
        return report.split()[0]

    drop(window, project)
    settle(window)
    assert apply("By rules", QPlainTextEdit, "id < 3 -> first") == "3"
    window.browser.sessions.selectRow(1)
    assert apply("Label the selection", QComboBox, "<b>x") == "1"
    assert column(window.browser.sessions, 1)[:4] == ["first", "<b>x", "first", "common"]
    window.labels.undo.trigger()
    settle(window)
    assert column(window.browser.sessions, 1)[:4] == ["first", "first", "first", "common"]


def test_export(window, settle, generated, monkeypatch):
    drop(window, generated)
    settle(window)
    answer_files(monkeypatch, saved=generated / "out")
    window.export_action.trigger()
    settle(window)
    assert len(read((generated / "out.pcapng").read_bytes()).sessions) == len(
        column(window.generated.samples.table, 0)
    )


def test_training_a_detector_and_scoring_captures(qtbot, window, settle, project, captures, monkeypatch):
    rareflow.apply_labels(project, rareflow.label_sessions(project, range(20), rareflow.IGNORE))
    drop(window, project)
    settle(window)
    window.train_action.trigger()
    settle(window)
    answer_files(monkeypatch, saved=project / "mine")
    qtbot.mouseClick(window.findChild(TrainingDialog).train, LEFT)
    settle(window)
    assert window.banner.message.text().startswith("Trained")

    window.state.close()
    names = [str(captures / name / "00.pcap") for name in ("common", "rare")]
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
    window.detect_action.trigger()
    settle(window)
    assert window.detect.isVisible() and window.banner.message.text().startswith(
        "Scored 6 sessions in 2 captures"
    )
    ranking = rareflow.rank(project / "mine.detector", names)
    assert column(window.detect.table, 8) == [each.reason for each in ranking.findings]
    answer_files(monkeypatch, saved=project / "results")
    qtbot.mouseClick(window.detect.save, LEFT)
    settle(window)
    assert (project / "results.csv").read_text().count(",rare,") == 2
    drop(window, captures / "rare")
    settle(window)
    assert column(window.detect.table, 2) == ["rare"] * 20 and not window.state.overview
