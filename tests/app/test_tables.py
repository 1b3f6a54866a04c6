import csv

from PySide6.QtCore import Qt

import rareflow
from rareflow_app.browser.columns import ColumnsDialog
from tests.app.test_window import LEFT, answer_files, column, drop, run_wizard
from tests.flows import FEATURES, HEADER, changed, mixed, write


def test_from_a_csv_to_the_verdict_and_an_export(qtbot, window, settle, tmp_path, monkeypatch):
    drop(window, write(tmp_path / "flows.csv", changed(mixed(), "Bytes/s", {3: "Infinity"})))
    settle(window)
    assert "539 rows kept and 1 dropped; 10 features" in window.banner.message.text()
    assert window.browser.count.text() == "540 of 540 rows"
    qtbot.keyClicks(window.browser.filter, "label == rare")
    window.browser.sessions.horizontalHeader().setSortIndicator(7, Qt.SortOrder.DescendingOrder)
    settle(window)
    durations = sorted((row[5] for row in mixed()[500:]), reverse=True)
    assert column(window.browser.sessions, 7) == [f"{each:,}" for each in durations]
    assert column(window.browser.row.values, 2)[:4] == ["an identifier", "an address", "a port", "a time"]

    window.dashboard.classifier.setCurrentText("ann")
    run_wizard(qtbot, window, settle, epochs=4)
    settle(window)
    result, dashboard = rareflow.overview(window.state.folder).evaluation, window.dashboard
    assert (result.classifier, dashboard.sentence.text()) == ("ann", result.verdict.sentence)
    panels = zip(dashboard.side_by_side.scores, dashboard.side_by_side.matrices, strict=True)
    for arm, (scores, matrix) in zip(("real", "smote", "real+generated"), panels, strict=True):
        assert column(scores, 3) == [f"{each:.3f}" for each in result.scores[arm].f1]
        assert column(matrix, 3) == [str(row[2]) for row in result.scores[arm].confusion]
    assert [column(dashboard.balance.counts, place)[2] for place in (1, 3)] == ["22", "167"]
    others, generated, real = (len(item.data) for item in dashboard.balance.map.listDataItems())
    assert (generated, real) == (145, 22) and others > 200

    answer_files(monkeypatch, tmp_path / "out.csv")
    window.export_action.trigger()
    settle(window)
    with (tmp_path / "out.csv").open() as file:
        header, *rows = csv.reader(file)
    assert (header[2:-2], len(rows)) == (FEATURES, 145)


def test_the_label_and_the_features_are_picked_in_a_dialog(qtbot, window, settle, tmp_path):
    drop(window, write(tmp_path / "flows.csv", mixed(), [*HEADER[:-1], "Befund"]))
    settle(window)
    assert "pick one" in window.banner.message.text()
    qtbot.mouseClick(window.toolbar.widgetForAction(window.columns_action), LEFT)
    dialog = window.findChild(ColumnsDialog)
    dialog.label.setCurrentText("Befund")
    dialog.items["Dst Port"].setCheckState(0, Qt.CheckState.Checked)
    dialog.items["Urgent"].setCheckState(0, Qt.CheckState.Unchecked)
    qtbot.mouseClick(dialog.apply, LEFT)
    settle(window)
    assert window.state.overview.cleaning.features == ["Dst Port", *FEATURES[:-1]]
    assert window.state.overview.sessions_per_class == {"common": 300, "other": 200, "rare": 40}
