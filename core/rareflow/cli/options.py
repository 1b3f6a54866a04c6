"""Command options that are built from a registry's settings."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from rareflow.learning.method import Registry, Setting, Value


def with_settings(registry: Registry[Any]) -> Callable[[Any], Any]:
    """Replaces a command's `**settings` with an option for each setting in the registry."""
    uses: dict[str, dict[str, Setting]] = defaultdict(dict)
    for method in registry.values():
        for each in method.settings:
            uses[each.name][method.name] = each

    def decorate(command: Any) -> Any:
        *fixed, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*fixed, *map(_parameter, uses.values())])
        return command

    return decorate


def given(settings: Mapping[str, Value | None]) -> dict[str, Value]:
    return {name: value for name, value in settings.items() if value is not None}


def _parameter(by_method: dict[str, Setting]) -> inspect.Parameter:
    defaults: dict[str, dict[Value, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method, each in by_method.items():
        listed = each.choices and not isinstance(each.default, bool)
        text = each.help + f" [{'|'.join(map(str, sorted(each.choices)))}]" * bool(listed)
        defaults[text][each.default].append(method)
    sentences = (
        "{} ({}).".format(
            text,
            "; ".join(
                ", ".join(methods) + f": {default}" * (default != "") for default, methods in groups.items()
            ),
        )
        for text, groups in defaults.items()
    )
    annotation = Annotated[type(each.default) | None, typer.Option(help=" ".join(sentences))]  # type: ignore[valid-type]
    return inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
