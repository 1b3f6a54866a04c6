"""What an experiment may ask of a project."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rareflow.evaluation.comparison import Parts
from rareflow.evaluation.study import Study


class Entrant(NamedTuple):
    """One generator's newest set."""

    id: int
    title: str
    valid: float | None
    seconds: float | None
    hardware: str | None


class Bench(Protocol):
    @property
    def weights(self) -> Path | None:
        """Of the Inception network, if the user named a file."""

    def study(self, classifier: str, set_id: int | None = None, payloads: bool = False) -> Study:
        """By default of the newest set. It has payloads if asked, or if the classifier reads them."""

    def supply(self, parts: Parts, settings: Any) -> Parts:
        """With what a method with these settings reads besides: whole packets, or more traffic."""

    def entrants(self) -> list[Entrant]: ...

    def segments(self) -> Parts:
        """The newest set's split, with TCP payload lengths in the place of records."""

    def packets(self, payloads: bool, masked: bool, seed: int) -> tuple[Parts, list[str]]:
        """A split in the packets view, whatever was generated, and the classes that it cut by time."""

    def held_out_by(self, unit: str, payloads: bool) -> tuple[Parts, list[str]]:
        """A split that keeps these units whole, and the classes that have too few of them."""
