"""The Detect tab: score new files with a saved detector, and see why it says what it does."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFileDialog, QStackedWidget, QWidget

from rareflow.project.session_table import endpoint
from rareflow.workflows.detecting import detect_to_file
from rareflow.workflows.ranking import Finding, Ranking, rank
from rareflow_app.preferences import apart
from rareflow_app.state import ProjectState
from rareflow_app.training import SUFFIX, train_detector
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import Table, ask_where, button, column, pane, row, splitter, text

_HEADER = ("Rank", "", "Label", "Confidence", "Client", "Server", "Start or row", "File", "Reason")
_ALERT = QColor(230, 159, 0, 50)


class DetectPanel(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self._scored = state, ("", list[str]())
        self._name, self.summary, self.table = (
            text(wrap=False),
            text(),
            Table("Scored sessions", self._explain),
        )
        self.train = button("Train a detector…", lambda: train_detector(self, state, self.use))
        self.pick, self.save = button("Pick a detector…", self._pick), button("Save all results…", self._save)
        self.files, self.folder = (
            button("Score files…", self.score_files, "primary"),
            button("Score a folder…", self._score_folder),
        )
        self._titles, self._plots = (
            [text(role="heading") for _ in range(2)],
            [SequencePlot() for _ in range(2)],
        )
        self.values, self._detail = Table("The row beside its nearest known one"), QStackedWidget()
        sides = {
            pane(column(title, plot, grow=plot)): 1
            for title, plot in zip(self._titles, self._plots, strict=True)
        }
        self._detail.addWidget(splitter("reason", sides))
        self._detail.addWidget(self.values)
        self._results = splitter("detect", {self.table: 1, self._detail: 1}, vertical=True)
        self._name.setMinimumWidth(1)
        heading = row(self._name, self.train, self.pick, self.folder, self.files, self.save, grow=self._name)
        layout = column(heading, self.summary, self._results, grow=self._results)
        layout.addStretch()
        self.setLayout(layout)
        self._results.hide()
        self.save.setEnabled(False)
        self.summary.setText(
            "A detector labels the sessions of new captures, or the rows of new flow tables. Train one on "
            "this project or pick a saved one, then score files or drop them here."
        )
        self.use(Path(str(QSettings().value("detector", ""))))
        state.follow(lambda: self.train.setEnabled(bool(state.overview)))

    def use(self, detector: Path) -> None:
        self._detector = str(detector) if detector.is_file() else ""
        QSettings().setValue("detector", self._detector)
        self._name.setText(f"Detector: {detector.name if self._detector else 'none yet'}")

    def _pick(self) -> bool:
        kinds = f"Detectors (*{SUFFIX});;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Pick a detector", self._detector, kinds)[0]:
            self.use(Path(name))
        return bool(name)

    def score_files(self) -> None:
        if self._detector or self._pick():
            self.score(QFileDialog.getOpenFileNames(self, "Pick the captures or flow tables to score")[0])

    def _score_folder(self) -> None:
        if (self._detector or self._pick()) and (
            name := QFileDialog.getExistingDirectory(self, "Score a folder")
        ):
            self.score([name])

    def score(self, paths: list[str]) -> None:
        if paths and (self._detector or self._pick()):
            detector = self._detector
            self._state.start(
                "Scoring",
                apart(rank, detector, paths),
                lambda found: self._show(detector, paths, Ranking.from_json(found)),
            )

    def _show(self, detector: str, paths: list[str], ranking: Ranking) -> None:
        self._scored, self._ranking, findings, summary = (
            (detector, paths),
            ranking,
            ranking.findings,
            ranking.summary,
        )
        first, *rest = summary.lines()
        some = f" The {len(findings):,} most urgent are listed." * (
            len(findings) < sum(summary.labels.values())
        )
        self.summary.setText(
            f"{first}{some} Alerts come first, then sessions unlike any that the detector knows."
        )
        self._state.said.emit(
            "\n".join([first, *rest]), "warning" if summary.failed or summary.warnings else "good"
        )
        self.table.show_lazily(
            _HEADER,
            len(findings),
            lambda at: (at + 1, *_cells(findings[at])),
            lambda at, _: _ALERT if findings[at].detection["alert"] else None,
        )
        self._detail.setCurrentIndex(bool(ranking.columns))
        self._results.setVisible(bool(findings))
        self.save.setEnabled(True)
        self.table.selectRow(0)

    def _explain(self, index: int) -> None:
        found, columns = self._ranking.findings[index], self._ranking.columns
        if columns:
            known: Sequence[float | None] = found.nearest_values or [None] * len(columns)
            self.values.show_rows(
                ("Column", "This one", "Nearest known"), list(zip(columns, found.values, known, strict=True))
            )
            return
        titles = (
            f"The first lengths of rank {index + 1}, taken for {found.detection['label']}",
            found.reason,
        )
        for label, plot, title, lengths in zip(
            self._titles, self._plots, titles, (found.values, found.nearest_values), strict=True
        ):
            label.setText(title)
            plot.show_lengths(
                np.array(lengths or []), "records" if self._ranking.view == "records" else "packets"
            )

    def _save(self) -> None:
        detector, paths = self._scored
        if output := ask_where(self, "Save the results", "detections", [".csv", ".jsonl"]):
            self._state.start(
                "Saving the results",
                apart(detect_to_file, detector, paths, output),
                lambda _: self._state.said.emit(f"The results are in {output}.", "good"),
            )


def _cells(found: Finding) -> tuple[Any, ...]:
    each = found.detection
    ends = (
        each[f"{end}_ip"] and endpoint(str(each[f"{end}_ip"]), each[f"{end}_port"])
        for end in ("client", "server")
    )
    when = (
        each["row"]
        if "row" in each
        else f"{datetime.fromtimestamp(each['start'], UTC):%Y-%m-%d %H:%M:%S} UTC"
    )
    flags = ", ".join(name for name in ("alert", "unfamiliar") if each[name])
    return flags, each["label"], each["confidence"], *ends, when, PurePath(each["capture"]).name, found.reason
