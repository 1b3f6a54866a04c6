"""A method's registry entry and settings. Neither loads its implementation, and so neither loads torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.features.sequences import View

Weights = dict[str, Array]
Value = float | str
MAX_SEED = 2**31 - 2
PRESET = "preset"


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise RareflowError(f"The seed must be from 0 to {MAX_SEED}.")


def prefixed[Item](prefix: str, weights: Mapping[str, Item]) -> dict[str, Item]:
    return {prefix + name: array for name, array in weights.items()}


def unprefixed[Item](prefix: str, weights: Mapping[str, Item]) -> dict[str, Item]:
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


class Setting(NamedTuple):
    """One field of a settings class, as forms and command options show it."""

    name: str
    default: Value
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[Value, ...] = ()
    several: bool = False  # the value names any of the choices, with commas between
    project: bool = False  # the value is a project's folder, or empty

    def checked(self, value: Value) -> Value:
        kind = type(self.default)
        if self.project:
            return str(Path(str(value)).absolute()) if value else ""
        if self.several:
            if set(listed(str(value))) <= set(self.choices):
                return ",".join(listed(str(value)))
            wanted = f"any of {', '.join(map(str, self.choices))}, with commas between"
        elif self.choices:
            if value in self.choices:
                return kind(value)
            wanted = f"one of {', '.join(map(str, self.choices))}"
        elif not isinstance(value, str) and self.low <= value <= self.high and value == kind(value):
            return kind(value)
        else:
            wanted = f"{'a whole number' if kind is int else 'a number'} from {self.low} to {self.high}"
        raise RareflowError(f"The setting '{self.name}' must be {wanted}, not {value}.")


def setting[Number: (int, float)](default: Number, help: str, low: Number, high: Number) -> Number:
    return field(default=default, metadata={"help": help, "low": low, "high": high})


def choice[Item](help: str, default: Item, *others: Item) -> Item:
    return field(default=default, metadata={"help": help, "choices": (default, *others)})


def several(help: str, default: str, *choices: str) -> str:
    return field(default=default, metadata={"help": help, "choices": choices, "several": True})


def listed(names: str) -> list[str]:
    return list(dict.fromkeys(names.replace(",", " ").split()))


def switch(default: bool, help: str) -> bool:
    return choice(help, default, not default)


@dataclass(frozen=True)
class WithOther:
    """The settings of a method that can learn from a second project."""

    other: str = field(default="", metadata={"help": "Another project to learn from", "project": True})


@dataclass(frozen=True)
class Method[Implementation]:
    name: str
    summary: str
    views: tuple[View, ...]
    output: str
    settings_class: type[Any]
    implementation: str  # "module:name"
    presets: Mapping[Value, Mapping[str, Value]] = field(default_factory=dict)  # what each changes
    reads_payloads: bool = False
    needs_other: bool = False  # and so cannot run on its default settings

    @property
    def settings(self) -> list[Setting]:
        return [Setting(f.name, cast(Value, f.default), **f.metadata) for f in fields(self.settings_class)]

    def configure(self, values: Mapping[str, Value]) -> Any:
        """An instance of the settings class, with `values` in place of their preset's and the defaults."""
        known = {each.name: each for each in self.settings}
        if unknown := [name for name in values if name not in known]:
            raise RareflowError(
                f"{self.name} has no setting '{unknown[0]}'. It has: {', '.join(known) or 'none'}."
            )
        values = {**self.presets.get(values.get(PRESET, ""), {}), **values}
        return self.settings_class(**{name: known[name].checked(value) for name, value in values.items()})

    def changed(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """The fewest of these settings from which `configure` gives them all again."""
        preset = values.get(PRESET, "")
        usual = {each.name: each.default for each in self.settings} | dict(self.presets.get(preset, {}))
        return {name: value for name, value in values.items() if value != usual[name]}

    def check_view(self, view: View) -> None:
        if view not in self.views:
            raise RareflowError(f"{self.name} cannot read the {view} view, only {' or '.join(self.views)}.")

    def load(self) -> Implementation:
        module, _, name = self.implementation.partition(":")
        return cast(Implementation, getattr(import_module(module), name))


class Registry[Implementation](dict[str, Method[Implementation]]):
    def __init__(self, kind: str, *methods: Method[Implementation]) -> None:
        super().__init__((method.name, method) for method in methods)
        self._kind = kind

    def __missing__(self, name: str) -> Method[Implementation]:
        raise RareflowError(f"There is no {self._kind} '{name}'. Choose from: {', '.join(self)}.")
