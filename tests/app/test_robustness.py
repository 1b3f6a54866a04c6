from PySide6.QtWidgets import QFileDialog

import rareflow
from rareflow_app.forms import SettingsDialog
from rareflow_app.perturbing import PerturbDialog
from rareflow_app.widgets import Table
from tests.app.test_window import LEFT, answer_files, column
from tests.building import read


def test_the_robustness_page_needs_no_synthetic_set(qtbot, window, settle, project):
    window.commands.open(project)
    settle(window)
    window.show_tab(window.dashboard)
    panel = window.dashboard.experiments
    assert not panel.run.isEnabled()
    panel.names.setCurrentText("robustness")
    fields = panel.forms["robustness"].fields
    fields["classifiers"].boxes["robust"].click()
    fields["harden"].setValue("")
    qtbot.mouseClick(panel.run, LEFT)
    settle(window)
    summary, *curves = panel.page.findChildren(Table)
    assert column(summary, 0) == ["forest", "knn"]
    assert [column(each, 0) for each in curves] == [["0", "10", "20", "30", "50"]] * 3


def test_a_classifiers_settings_reach_the_evaluation(qtbot, window, settle, generated):
    window.commands.open(generated)
    settle(window)
    window.dashboard.classifier.setCurrentText("knn")
    window.dashboard.settings.click()
    dialog = window.findChild(SettingsDialog)
    dialog.form.fields["neighbours"].setValue(2)
    dialog.accept()
    window.dashboard.run.click()
    settle(window)
    assert "knn ran with neighbours 2." in rareflow.overview(generated).evaluation.notes


def test_a_capture_is_perturbed_from_the_menu(qtbot, window, settle, captures, tmp_path, monkeypatch):
    capture = captures / "rare" / "00.pcap"
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(capture), ""))
    answer_files(monkeypatch, tmp_path / "copy.pcapng")
    window.perturb_action.trigger()
    qtbot.mouseClick(window.findChild(PerturbDialog).pick, LEFT)
    settle(window)
    assert "Perturbed 2 of 2 sessions" in window.banner.message.text()
    assert (
        read((tmp_path / "copy.pcapng").read_bytes()).tally.packets > read(capture.read_bytes()).tally.packets
    )
