from PySide6.QtCore import QObject

from rareflow_app.workers import Worker


def test_a_newer_request_cancels_the_pending_ones_which_never_deliver(qtbot):
    parent, delivered = QObject(), []
    worker = Worker(parent)
    worker.run(lambda task: task.wait(60), delivered.append)
    worker.run(lambda task: "skipped", delivered.append)
    worker.run(lambda task: "newest", delivered.append)
    qtbot.waitUntil(lambda: not worker.busy)
    assert delivered == ["newest"]
