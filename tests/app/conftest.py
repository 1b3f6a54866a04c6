import pytest
from PySide6.QtCore import QSettings

from rareflow_app.widgets import Deferred
from rareflow_app.window import MainWindow, set_up
from rareflow_app.workers import Worker


@pytest.fixture
def new_window(qapp, qtbot, tmp_path, monkeypatch):
    """Makes windows whose settings, documents and demo stay in the test's own folder."""
    monkeypatch.setattr("rareflow_app.commands.user_documents_path", lambda: tmp_path / "documents")
    monkeypatch.setattr("rareflow_app.commands.demo_folder", lambda: tmp_path / "Demo")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))
    set_up(qapp)

    def make():
        window = MainWindow()
        qtbot.addWidget(window, before_close_func=_assert_idle)
        window.show()
        for each in window.findChildren(Deferred):  # or else their timers would race the test
            each.panel()
        return window

    return make


def _assert_idle(window):
    assert not any(worker.busy for worker in window.findChildren(Worker))


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def settle(qtbot):
    """Waits until a window has nothing left to do."""

    def wait(window):
        qtbot.waitUntil(lambda: not any(w.busy for w in window.findChildren(Worker)), timeout=240_000)

    return wait


@pytest.fixture
def opened(qtbot, window, settle):
    """Opens a project in the window, which then takes keys."""

    def open_in_window(project):
        window.commands.open(project)
        settle(window)
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    return open_in_window
