"""Look at a project: its sessions, one session in depth, and what has been generated and measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from rareflow.capture.model import Bytes, Rows
from rareflow.errors import RareflowError
from rareflow.evaluation.experiments.report import Report
from rareflow.evaluation.results import Evaluation
from rareflow.features.flow_statistics import FLOW_COLUMNS, flow_statistics
from rareflow.features.ragged import Array, Ragged
from rareflow.features.sequences import packet_steps, record_steps
from rareflow.features.statistics import STATISTICS, five_statistics
from rareflow.project import results, synthetic
from rareflow.project.captures import Capture, read_column
from rareflow.project.examples import class_counts
from rareflow.project.filters import select
from rareflow.project.labels import IGNORED, UNLABELLED, last_edit
from rareflow.project.session_table import Session, SessionTable
from rareflow.project.store import AnyPath, open_project
from rareflow.project.table import AnyTable, load_table, of_captures
from rareflow.project.workspace import Unfinished, list_unfinished
from rareflow.workflows.columns import Cleaning

if TYPE_CHECKING:
    from rareflow.project.flow_table import Flow


@dataclass(frozen=True)
class Run:
    """An evaluation of a synthetic set."""

    id: int
    created: str
    synthetic_set: synthetic.SyntheticSet
    evaluation: Evaluation


@dataclass(frozen=True)
class Overview:
    table: AnyTable
    sessions_per_class: dict[str, int]
    tls_sessions_per_class: dict[str, int]
    unlabelled: int
    ignored: int
    last_label_edit: str | None
    synthetic_set: synthetic.SyntheticSet | None  # the newest
    runs: list[Run]  # of all sets, from the oldest
    reports: dict[str, Report]  # of that set, by experiment
    cleaning: Cleaning | None  # of a project of flow tables
    unfinished: list[Unfinished]

    @property
    def run(self) -> Run | None:
        """The newest of the newest set."""
        return next((each for each in reversed(self.runs) if each.synthetic_set == self.synthetic_set), None)

    @property
    def evaluation(self) -> Evaluation | None:
        return self.run.evaluation if self.run else None


@dataclass(frozen=True)
class SessionDetail:
    session: Session
    capture: Capture
    packets: Rows
    records: Rows
    heads: Bytes
    steps: Array  # of the records view, or else of the packets view
    statistics: dict[str, float]
    row: dict[str, float]  # the table view


def overview(project: AnyPath) -> Overview:
    with open_project(project) as opened, opened.snapshot():
        table = load_table(opened)
        sets = {each.id: each for each in synthetic.list_sets(opened, table)}
        newest = next(reversed(sets.values()), None)
        runs = [
            Run(id, created, sets[set_id], Evaluation.from_json(result))
            for id, created, set_id, result in results.list_evaluations(opened)
        ]
        reports = results.newest_reports(opened, newest.id if newest else None, table.labels_hash)
        return Overview(
            table,
            dict(zip(table.classes, class_counts(table).tolist(), strict=True)),
            dict(zip(table.classes, class_counts(table, "records").tolist(), strict=True)),
            int(np.sum(table.labels == UNLABELLED)),
            int(np.sum(table.labels == IGNORED)),
            last_edit(opened),
            newest,
            runs,
            {name: Report.from_json(each) for name, each in reports.items()},
            None if isinstance(table, SessionTable) else Cleaning.of(table),
            list_unfinished(opened, table.labels_hash),
        )


def sessions(project: AnyPath, where: str = "") -> Iterator[tuple["Session | Flow", list[int]]]:  # noqa: UP037
    """Each session that matches a filter, with its whole sequence of signed record lengths."""
    with open_project(project) as opened:
        table = load_table(opened)
        ids = np.flatnonzero(select(table, where))
        if not isinstance(table, SessionTable):
            yield from ((flow, []) for flow in table.flows(ids))
            return
        batches = read_column(opened, table.rows, ids, "records")
        lengths = chain.from_iterable(Ragged(each.values["length"], each.counts) for each in batches)
        for session, records in zip(table.sessions(ids), lengths, strict=True):
            yield session, records.tolist()


def session_detail(project: AnyPath, session_id: int, table: AnyTable | None = None) -> SessionDetail:
    """`table`, from an `overview`, saves loading it again."""
    with open_project(project) as opened:
        table = of_captures(table or load_table(opened), "A session's detail")
        if not 0 <= session_id < len(table):
            raise RareflowError(f"There is no session {session_id}: the project has {len(table):,}.")
        ids = np.array([session_id])
        (packets,), (records,), (heads,) = (
            read_column(opened, table.rows, ids, column) for column in ("packets", "records", "heads")
        )
    steps = record_steps(records) if len(records.values) else packet_steps(packets)
    statistics = dict(zip(STATISTICS, five_statistics(packets)[0].tolist(), strict=True))
    capture = table.captures[table.capture_of[session_id]]
    row = {c.name: value for c, value in zip(FLOW_COLUMNS, flow_statistics(packets)[0].tolist(), strict=True)}
    arrays = (packets.values, records.values, heads.values, steps[0])
    return SessionDetail(table.session(session_id), capture, *arrays, statistics, row)


def synthetic_sessions(project: AnyPath, set_id: int, per_class: int) -> synthetic.StoredSamples:
    """The first sessions of each class in a synthetic set."""
    with open_project(project) as opened:
        return synthetic.first_samples(opened, set_id, per_class)


def predicted_as(project: AnyPath, run_id: int, arm: str, true: int, predicted: int) -> Array:
    """The ids of the test sessions in one cell of a confusion matrix."""
    with open_project(project) as opened:
        tested = results.read_tested(opened, run_id)
    return np.asarray(tested["ids"][(tested["truth"] == true) & (tested[arm] == predicted)], np.int64)
