import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication, QImage

import rareflow
from tests.app.test_window import LEFT, answer_files, click_cell, column, press
from tests.building import read


def test_cells_become_filters(qtbot, opened, settle, project):
    window = opened(project)
    browser = window.browser
    for row, place, keys, count in (
        (50, 1, "Ctrl+Return", 20),
        (0, 8, "Ctrl+H", 18),
        (0, 5, "Ctrl+Shift+Return", 2),
    ):
        click_cell(qtbot, browser.sessions, row, place)
        press(window, keys)
        settle(window)
        assert browser.count.text() == f"{count} of 68 sessions"
    assert browser.filter.text().startswith(
        'label == "rare" and not (file == "00.pcap") and client_ip == 10.'
    )
    press(window, "Ctrl+4")
    press(window, "Ctrl+F")
    assert browser.filter.hasFocus()


def test_similar_sessions_are_listed_in_order_until_the_list_is_closed(qtbot, opened, settle, project):
    window = opened(project)
    browser = window.browser
    click_cell(qtbot, browser.sessions, 55, 1)
    press(window, "Ctrl+M")
    settle(window)
    assert column(browser.sessions, 0) == list(map(str, rareflow.similar_sessions(project, 55)))
    assert browser.viewer.summary.text().startswith("Session 55,")
    qtbot.mouseClick(browser.scope, LEFT)
    settle(window)
    assert column(browser.sessions, 0) == list(map(str, range(68))) and not browser.scope.isVisible()


def test_from_the_ladder_to_a_packet_and_out_to_wireshark(qtbot, opened, settle, project, monkeypatch):
    window = opened(project)
    viewer = window.browser.viewer
    assert column(viewer.ladder, 1)[:2] == ["client: handshake, 200 B", "server: application data, 90 B"]
    assert column(viewer.records, 5)[:2] == ["4", "5"] and column(viewer.packets, 7)[2:5] == ["", "1", "2"]
    click_cell(qtbot, viewer.ladder, 1, 0)
    qtbot.mouseDClick(
        viewer.ladder.viewport(), LEFT, pos=viewer.ladder.visualRect(viewer.ladder.currentIndex()).center()
    )
    settle(window)
    assert viewer.packets.isVisible() and "sport     = https" in viewer.dissection.toPlainText()
    press(window, "Ctrl+Shift+C")
    assert "tcp.port == 40000 && tcp.port == 443" in QGuiApplication.clipboard().text()
    answer_files(monkeypatch, project / "one")
    press(window, "Ctrl+Shift+S")
    settle(window)
    assert read((project / "one.pcapng").read_bytes()).only.lengths == next(rareflow.sessions(project))[1]


def test_images_name_what_is_pointed_at_and_can_be_saved(qtbot, opened, project, monkeypatch):
    viewer = opened(project).browser.viewer
    viewer.tabs.setCurrentIndex(3)
    for panel, (x, y), expected in (
        (viewer.gasf, (0, 1), "Record 2 (-90 bytes) and record 1 (+200 bytes): "),
        (viewer.payload, (0, 3), "Packet 4, payload byte 1: 22 (0x16)"),
    ):
        qtbot.wait(50)
        panel.plot.scene().sigMouseMoved.emit(panel.image.mapToScene(QPointF(x + 0.5, y + 0.5)))
        assert panel.note.text().startswith(expected)
    fitted = viewer.gasf.plot.viewRange()
    viewer.gasf.plot.setRange(xRange=(1, 2))
    qtbot.mouseClick(viewer.gasf.fit, LEFT)
    assert viewer.gasf.plot.viewRange() == fitted
    answer_files(monkeypatch, project / "picture")
    qtbot.mouseClick(viewer.gasf.save, LEFT)
    assert QImage(str(project / "picture.png")).size() == viewer.gasf.plot.size()


def test_the_gallery_and_the_nearest_real_session(qtbot, opened, settle, generated):
    window = opened(generated)
    press(window, "Ctrl+2")
    settle(window)
    gallery = window.gallery
    assert (gallery.real.count(), gallery.generated.count()) == (20, 0)
    qtbot.keyClick(gallery.classes, "r")
    settle(window)
    assert gallery.generated.count() > 10
    gallery.real.itemActivated.emit(gallery.real.item(2))
    settle(window)
    assert column(window.browser.sessions, 0) == ["50"] and window.browser.isVisible()

    press(window, "Ctrl+3")
    samples = window.generated.samples
    click_cell(qtbot, samples.table, 2, 0)
    samples.kinds.setCurrentIndex(2)
    settle(window)
    nearest = int(column(samples.table, 2)[2])
    assert np.array_equal(
        samples.real.gasf.image.image, rareflow.gasf(list(rareflow.sessions(generated))[nearest][1])
    )
    assert samples.synthetic.payload.image.image.any()
    qtbot.mouseClick(samples.open_real, LEFT)
    settle(window)
    assert column(window.browser.sessions, 0) == [str(nearest)]
