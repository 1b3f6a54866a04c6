"""What some methods' settings ask for beside the labelled sessions: whole packets, and more traffic."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareflow.classifiers.settings import TransferSettings
from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, View, capped
from rareflow.learning.method import WithOther
from rareflow.learning.transformer.settings import GptSettings
from rareflow.project.examples import in_view, load_examples
from rareflow.project.labels import UNLABELLED
from rareflow.project.session_table import SessionTable
from rareflow.project.split import Split, capture_groups
from rareflow.project.store import Project, open_project
from rareflow.project.table import AnyTable, load_table, of_captures


def supplied(
    project: Project, table: AnyTable, settings: Any, training: Examples, *others: Examples
) -> list[Examples]:
    """The parts of a split, with whatever else a method with these settings reads."""
    if not isinstance(table, SessionTable) or not isinstance(settings, WithOther):
        return [training, *others]
    if isinstance(settings, GptSettings) and settings.unlabelled:
        held_out, groups = in_view(table, training.view).copy(), capture_groups(table, np.arange(len(table)))
        held_out[training.ids] = False
        free = ~np.isin(groups, groups[table.capture_of[held_out]])[table.capture_of]
        training = _with_unlabelled(project, table, free, training)
    if settings.other:
        training = replace(training, other=_other(table, training.view, settings))
    return [_with_vectors(project, table, each, settings) for each in (training, *others)]


def _other(own: SessionTable, view: View, settings: WithOther) -> Examples:
    """A capture that both projects hold is left out, since its sessions may be test sessions here."""
    with open_project(settings.other) as project:
        table = of_captures(load_table(project), f"Learning from {settings.other}")
        known = {capture.sha256 for capture in own.captures}
        free = np.array([each.sha256 not in known for each in table.captures], bool)[table.capture_of]
        if not (free & _real(table, view)).any():
            raise RareflowError(
                f"{settings.other} has no session in the {view} view, apart from captures that this project "
                "holds too: pick another project."
            )
        ids = np.flatnonzero(free & _real(table, view) & table.usable)
        if isinstance(settings, TransferSettings):
            limits = np.full(len(table.classes), settings.source_packets)
            ids = ids[capped(table.labels[ids], limits, np.random.default_rng(0))]
        examples = _with_vectors(project, table, _loaded(project, table, view, ids), settings)
        wanted = isinstance(settings, GptSettings) and settings.unlabelled
        return _with_unlabelled(project, table, free, examples) if wanted else examples


def _with_vectors(project: Project, table: SessionTable, examples: Examples, settings: Any) -> Examples:
    if not isinstance(settings, TransferSettings):
        return examples
    from rareflow.project.payloads import read_vectors  # loads numba

    assert examples.ids is not None
    return replace(
        examples, vectors=read_vectors(project, table, examples.ids, settings.packets, not settings.unmasked)
    )


def _with_unlabelled(project: Project, table: SessionTable, free: Array, examples: Examples) -> Examples:
    ids = np.flatnonzero(free & _real(table, examples.view) & (table.labels == UNLABELLED))
    return replace(examples, unlabelled=_loaded(project, table, examples.view, ids).steps)


def _real(table: SessionTable, view: View) -> Array:
    return np.asarray(~table.synthetic & ((view != "records") | (table.rows["records"] > 0)))


def _loaded(project: Project, table: SessionTable, view: View, ids: Array) -> Examples:
    return load_examples(project, table, view, Split(ids, np.zeros_like(ids), table.capture_of[ids], ids[:0]))
