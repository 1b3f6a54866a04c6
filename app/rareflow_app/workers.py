"""Work off the event loop."""

import traceback
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal, Slot

from rareflow.errors import RareflowError
from rareflow.task import Task

Work = Callable[[Task], Any]


class _Thread(QThread):
    def __init__(self, work: Work, deliver: Callable[[Any], object], task: Task) -> None:
        super().__init__()
        self.work, self.deliver, self.task = work, deliver, task
        self.result: Any = None
        self.error: str | None = None

    def run(self) -> None:
        try:
            self.result = self.work(self.task)
        except RareflowError as error:
            self.error = str(error)
        except Exception as error:
            self.error = (
                f"Something unexpected went wrong ({type(error).__name__}). Try again, "
                f"and if it recurs, report it with the details.\n{traceback.format_exc()}"
            )


class Worker(QObject):
    """Runs one piece of work at a time. A newer request cancels the one before, which then never delivers."""

    progressed = Signal(str, float)
    noticed = Signal(str)
    shown = Signal(str, object)
    failed = Signal(str)
    busy_changed = Signal(bool)
    ended = Signal()  # after the result or the failure, and also after a cancel

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: _Thread | None = None
        self._waiting: _Thread | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def run(self, work: Work, deliver: Callable[[Any], object]) -> None:
        """Call `work` in a thread, then `deliver` here with what it returned."""
        self.cancel()
        self._waiting = _Thread(work, deliver, Task(self.progressed.emit, self.noticed.emit, self.shown.emit))
        if not self._running:
            self._start_next()

    def cancel(self) -> None:
        self._waiting = None
        if self._running:
            self._running.task.cancel()

    def shut_down(self) -> None:
        self.cancel()
        if self._running:
            self._running.wait()

    def _start_next(self) -> None:
        self._running, self._waiting = self._waiting, None
        if self._running:
            self._running.finished.connect(self._finish)
            self._running.start()
        self.busy_changed.emit(self.busy)

    @Slot()
    def _finish(self) -> None:
        done = self._running
        assert done
        done.wait()
        self._start_next()
        if not done.task.cancelled:
            if done.error is None:
                done.deliver(done.result)
            else:
                self.failed.emit(done.error)
        self.ended.emit()
