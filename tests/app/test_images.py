import numpy as np
from PySide6.QtWidgets import QFileDialog, QWizard

import rareflow
from rareflow_app.widgets import Table
from rareflow_app.wizard import GenerationWizard
from tests.app.test_window import LEFT, column
from tests.conftest import TINY_DIFFUSION

NEXT, FINISH = QWizard.WizardButton.NextButton, QWizard.WizardButton.FinishButton


def wizard_on_tcdm(qtbot, window, settle, project):
    window.commands.open(project)
    settle(window)
    window.generate_action.trigger()
    settle(window)
    wizard = window.findChild(GenerationWizard)
    qtbot.mouseClick(wizard.button(NEXT), LEFT)
    assert wizard.button(FINISH).isVisible() and not wizard.method.preset.isVisible()
    wizard.method.choice.setCurrentText("tcdm")
    assert not wizard.button(FINISH).isVisible() and wizard.method.preset.isVisible()
    return wizard


def test_tcdm_from_its_estimate_to_its_own_images(qtbot, window, settle, project):
    wizard = wizard_on_tcdm(qtbot, window, settle, project)
    for preset, width in (("paper", 64), ("compact", 16)):
        wizard.method.preset.setCurrentText(preset)
        assert {"preset": preset, "width": width}.items() <= wizard.choices()["settings"].items()
    for name, value in TINY_DIFFUSION.items():
        wizard.method.forms.currentWidget().fields[name].setValue(value)
    wizard.method.evaluate.setChecked(False)
    qtbot.mouseClick(wizard.button(NEXT), LEFT)
    assert not wizard.button(FINISH).isEnabled()
    settle(window)
    assert "Memory: about" in wizard.cost.figures.text()
    qtbot.mouseClick(wizard.button(FINISH), LEFT)
    settle(window)
    assert "valid without repair" in window.generated.samples.summary.text()
    samples = window.generated.samples
    samples.table.selectRow(3)
    settle(window)
    stored = np.fromfile(project / "models" / "set-1.images", np.float32).reshape(-1, 2, 256, 256)
    assert np.array_equal(
        [samples.synthetic.gasf.image.image, samples.synthetic.payload.image.image], stored[3]
    )


def test_the_wizard_can_be_closed_during_its_trial(qtbot, window, settle, project):
    wizard = wizard_on_tcdm(qtbot, window, settle, project)
    qtbot.mouseClick(wizard.button(NEXT), LEFT)
    qtbot.mouseClick(wizard.button(QWizard.WizardButton.CancelButton), LEFT)
    qtbot.waitUntil(lambda: not window.findChild(GenerationWizard))
    assert rareflow.overview(project).synthetic_set is None


def test_experiments_and_another_classifier_from_the_dashboard(qtbot, window, settle, painted, monkeypatch):
    window.commands.open(painted)
    settle(window)
    dashboard, panel = window.dashboard, window.dashboard.experiments
    window.show_tab(dashboard)
    assert dashboard.tabs.currentWidget() is panel
    panel.names.setCurrentText("sweep")
    panel.forms["sweep"].fields["per_class"].setValue(2)
    qtbot.mouseClick(panel.run, LEFT)
    settle(window)
    assert column(panel.page.widget().findChild(Table), 0) == ["0", "1", "2"]

    panel.names.setCurrentText("fid")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(painted / "project.sqlite"), ""))
    qtbot.mouseClick(panel.pick_weights, LEFT)
    with qtbot.waitSignal(window.state.jobs.failed, timeout=120_000) as failure:
        qtbot.mouseClick(panel.run, LEFT)
    assert "not the weights" in failure.args[0]

    dashboard.classifier.setCurrentText("extra-trees")
    qtbot.mouseClick(dashboard.run, LEFT)
    settle(window)
    assert rareflow.overview(painted).evaluation.classifier == "extra-trees"
    assert dashboard.tabs.currentIndex() == 0
