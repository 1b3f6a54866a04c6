import psutil
from PySide6.QtWidgets import QWizard

import rareflow
from rareflow_app.jobs import Job
from rareflow_app.preferences import PreferencesDialog
from rareflow_app.wizard import GenerationWizard, SamplingWizard
from tests.app.test_window import LEFT, click_cell, column, press, run_wizard
from tests.conftest import QUICK

NEXT, FINISH = QWizard.WizardButton.NextButton, QWizard.WizardButton.FinishButton


def test_jobs_wait_their_turn_whatever_becomes_of_those_before(qtbot, opened, settle, project):
    window, delivered = opened(project), []
    for title, work in {
        "long": lambda task: task.wait(60),
        "dropped": id,
        "broken": lambda _: 1 / 0,
        "last": lambda _: 4,
    }.items():
        window.state.start(title, work, delivered.append)
    assert window.job_bar.queued.text() == "3 waiting"
    qtbot.mouseClick(window.job_bar.queued, LEFT)
    click_cell(qtbot, window.jobs.table, 1, 0)
    qtbot.mouseClick(window.jobs.stop, LEFT)
    qtbot.mouseClick(window.job_bar.stop, LEFT)
    settle(window)
    assert column(window.jobs.table, 1) == ["stopped", "stopped", "failed", "done"] and delivered == [4]
    assert "ZeroDivisionError" in window.banner.message.text() and not window.job_bar.isVisible()


def test_the_time_left_follows_the_pace(monkeypatch):
    monkeypatch.setattr("rareflow_app.jobs.time.monotonic", lambda: 130)
    assert (
        Job("", id, id, status="running", done=0.2, pace_from=(100, 0.1)).time_left == "about 4 minutes left"
    )


def test_closing_during_a_generation_ends_it_and_the_next_window_offers_it(
    qtbot, opened, new_window, settle, project
):
    window = opened(project)
    run_wizard(qtbot, window, settle, **QUICK | {"training_steps": 1_000_000})
    live = window.generated.live
    qtbot.waitUntil(lambda: live.titles[0].text() == "rare", timeout=120_000)
    assert live.isVisible() and len(live.curve.getOriginalDataset()[0]) > 2
    window.state.start("never", id, id)
    window.close()
    settle(window)
    assert not [each for each in psutil.Process().children() if "isolated" in " ".join(each.cmdline())]

    again = new_window()
    again.reopen()
    settle(again)
    assert again.generated.stopped.isVisible() and not again.state.overview.synthetic_set
    qtbot.mouseClick(again.generated.resume, LEFT)
    qtbot.waitUntil(lambda: again.job_bar.stage.text().startswith("Choosing"), timeout=120_000)
    qtbot.mouseClick(again.job_bar.stop, LEFT)
    settle(again)
    assert len(again.state.overview.unfinished) == 1
    qtbot.mouseClick(again.generated.discard, LEFT)
    settle(again)
    assert again.generated.start.isVisible() and not again.generated.stopped.isVisible()


def test_a_budget_shortens_the_training(qtbot, opened, settle, project):
    window = opened(project)
    press(window, "Ctrl+G")
    settle(window)
    wizard = window.findChild(GenerationWizard)
    qtbot.mouseClick(wizard.button(NEXT), LEFT)
    for name, value in (QUICK | {"training_steps": 1_000_000}).items():
        wizard.method.forms.currentWidget().fields[name].setValue(value)
    qtbot.mouseClick(wizard.button(NEXT), LEFT)
    settle(window)
    assert wizard.choices()["settings"]["training_steps"] == 1_000_000
    wizard.cost.budget.setValue(5)
    assert (
        100 < wizard.choices()["settings"]["training_steps"] < 100_000
        and "cut to" in wizard.cost.outcome.text()
    )
    qtbot.mouseClick(wizard.button(QWizard.WizardButton.CancelButton), LEFT)


def test_sampling_more_from_the_saved_generator(qtbot, opened, settle, generated):
    window = opened(generated)
    press(window, "Ctrl+3")
    qtbot.mouseClick(window.generated.samples.more, LEFT)
    settle(window)
    wizard = window.findChild(SamplingWizard)
    wizard.classes.fixed.click()
    wizard.classes.amount.setValue(7)
    qtbot.mouseClick(wizard.button(FINISH), LEFT)
    settle(window)
    assert column(window.generated.samples.table, 0) == ["rare"] * 7 and window.generated.samples.isVisible()
    assert rareflow.overview(generated).synthetic_set.recipe.again["per_class"] == 7


def test_the_preferred_cluster_reaches_the_jobs(qtbot, opened, settle, generated):
    window = opened(generated)
    press(window, "Ctrl+,")
    qtbot.keyClicks(window.findChild(PreferencesDialog).cluster, "nonsense://127.0.0.1")
    window.findChild(PreferencesDialog).accept()
    window.evaluate_action.trigger()
    settle(window)
    assert window.banner.message.text().startswith("Cannot reach a Dask scheduler at nonsense")
