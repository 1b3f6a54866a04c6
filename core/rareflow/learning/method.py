"""A method's registry entry and settings. Neither loads its implementation, and so neither loads torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar, cast

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import View

Implementation = TypeVar("Implementation")
Number = TypeVar("Number", int, float)
Weights = dict[str, Array]
MAX_SEED = 2**31 - 2


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise RareflowError(f"The seed must be from 0 to {MAX_SEED}.")


def prefixed(prefix: str, weights: Weights) -> Weights:
    return {prefix + name: array for name, array in weights.items()}


def unprefixed(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


class Setting(NamedTuple):
    """One field of a settings class, as forms and command options show it."""

    name: str
    default: float
    help: str
    low: float
    high: float


def setting(default: Number, help: str, low: Number, high: Number) -> Number:
    return field(default=default, metadata={"help": help, "low": low, "high": high})


@dataclass(frozen=True)
class Method(Generic[Implementation]):
    name: str
    summary: str
    views: tuple[View, ...]
    output: str
    settings_class: type[Any]
    implementation: str  # "module:class"

    @property
    def settings(self) -> list[Setting]:
        return [Setting(f.name, cast(float, f.default), **f.metadata) for f in fields(self.settings_class)]

    def configure(self, values: Mapping[str, float]) -> Any:
        """An instance of the settings class, with `values` in place of the defaults."""
        known = {each.name: each for each in self.settings}
        for name, value in values.items():
            if name not in known:
                raise RareflowError(
                    f"{self.name} has no setting '{name}'. It has: {', '.join(known) or 'none'}."
                )
            _, default, _, low, high = known[name]
            if not low <= value <= high or value != type(default)(value):
                kind = "a whole number" if isinstance(default, int) else "a number"
                raise RareflowError(f"The setting '{name}' must be {kind} from {low} to {high}, not {value}.")
        return self.settings_class(**{name: type(known[name].default)(v) for name, v in values.items()})

    def load(self) -> type[Implementation]:
        module, _, name = self.implementation.partition(":")
        return cast(type[Implementation], getattr(import_module(module), name))


class Registry(dict[str, Method[Implementation]]):
    def __init__(self, kind: str, *methods: Method[Implementation]) -> None:
        super().__init__((method.name, method) for method in methods)
        self._kind = kind

    def __missing__(self, name: str) -> Method[Implementation]:
        raise RareflowError(f"There is no {self._kind} '{name}'. Choose from: {', '.join(self)}.")
