"""From a stored synthetic set to the study that the evaluation and the experiments work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rareflow.classifiers import CLASSIFIERS
from rareflow.errors import RareflowError
from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.experiments.bench import Entrant
from rareflow.evaluation.study import Study
from rareflow.features.ragged import Ragged
from rareflow.features.sequences import Sessions, View, segment_steps
from rareflow.generators import GENERATORS
from rareflow.generators.base import Samples
from rareflow.learning.method import PRESET
from rareflow.project import synthetic
from rareflow.project.captures import read_column
from rareflow.project.examples import load_examples, usable_sessions
from rareflow.project.payloads import unmasked_payloads
from rareflow.project.servers import units
from rareflow.project.split import TEST, TRAINING, VALIDATION, Split, split_sessions
from rareflow.project.store import Project
from rareflow.project.supplies import supplied
from rareflow.project.table import AnyTable, of_captures
from rareflow.workflows.evaluating import current_set

_PARTS = (TRAINING, VALIDATION, TEST)


@dataclass(frozen=True)
class ProjectBench:
    project: Project
    table: AnyTable
    weights: Path | None = None
    _loaded: dict[bool, Parts] = field(default_factory=dict)

    @cached_property
    def made(self) -> synthetic.SyntheticSet:
        return current_set(self.project, self.table)

    @cached_property
    def split(self) -> Split:
        return synthetic.read_split(self.project, self.made.id)

    def study(self, classifier: str, set_id: int | None = None, payloads: bool = False) -> Study:
        made = self._sets[set_id] if set_id else self.made
        recipe, judge = made.recipe, CLASSIFIERS[classifier]
        judge.check_view(recipe.view)
        method, payloads = GENERATORS[recipe.method], (payloads or judge.reads_payloads) and not made.columns
        generator = method.load()(
            synthetic.read_weights(self.project, made.id), method.configure(recipe.settings)
        )
        added: Sessions = (
            synthetic.read_paintings(self.project, made)
            if made.has_images
            else Samples.join(
                [Samples(*batch[:2]) for batch in synthetic.read_samples(self.project, made.id)]
            )
        )
        return Study(
            generator,
            recipe.purpose,
            recipe.variety,
            recipe.seed,
            self._own_parts(payloads),
            added,
            judge,
            self.supply,
        )

    def supply(self, parts: Parts, settings: Any) -> Parts:
        return Parts(*supplied(self.project, self.table, settings, *parts))

    def entrants(self) -> list[Entrant]:
        newest = {}
        for made in self._sets.values():
            recipe, making = made.recipe, made.making
            title = f"{recipe.method}, {recipe.settings.get(PRESET, recipe.purpose)}"
            newest[title] = Entrant(made.id, title, making.valid, making.seconds, making.hardware)
        return list(newest.values())

    def segments(self) -> Parts:
        split, parts, rows = self.split, [], of_captures(self.table, "The ablation").rows
        for number, part in zip(_PARTS, self._own_parts(False), strict=True):
            packets = read_column(self.project, rows, split.sessions[split.parts == number], "packets")
            steps = [part.steps.take(np.arange(0)), *map(segment_steps, packets)]
            parts.append(replace(part, steps=Ragged.join(steps)))
        return Parts(*parts)

    def packets(self, payloads: bool, masked: bool, seed: int) -> tuple[Parts, list[str]]:
        table = of_captures(self.table, "The packets view")
        split = split_sessions(table, usable_sessions(table, "packets"), seed)
        parts = self._parts(split, payloads, "packets")
        if payloads and not masked:
            rows = (unmasked_payloads(self.project, table, split.sessions[split.parts == p]) for p in _PARTS)
            parts = Parts(*(replace(part, payloads=each) for part, each in zip(parts, rows, strict=True)))
        return parts, [table.classes[label] for label in split.by_time]

    def held_out_by(self, unit: str, payloads: bool) -> tuple[Parts, list[str]]:
        ids, table = self.split.sessions, of_captures(self.table, f"Holding out {unit}s")
        split = split_sessions(table, ids, groups=units(table, unit)[ids])
        if len(split.by_time) == len(self.table.classes):
            raise RareflowError(f"No class has three {unit}s, so none can be held out: pick another unit.")
        return self._parts(split, payloads), [self.table.classes[label] for label in split.by_time]

    @cached_property
    def _sets(self) -> dict[int, synthetic.SyntheticSet]:
        """Those that can be compared with the newest."""
        sets = synthetic.sets_on_split(self.project, self.table, self.split)
        return {each.id: each for each in sets if each.recipe.view == self.made.recipe.view}

    def _own_parts(self, payloads: bool) -> Parts:
        if payloads not in self._loaded:
            self._loaded[payloads] = self._parts(self.split, payloads)
        return self._loaded[payloads]

    def _parts(self, split: Split, payloads: bool, view: View | None = None) -> Parts:
        place = (self.project, self.table, view or self.made.recipe.view, split)
        parts = Parts(*(load_examples(*place, part, payloads) for part in _PARTS))
        if not len(parts.test):
            raise RareflowError("There are too few sessions to hold any out for testing: import more.")
        return parts
