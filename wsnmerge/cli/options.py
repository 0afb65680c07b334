"""The arguments that several commands share."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from typer import Option

Command: TypeAlias = Callable[..., None]


def _load(files: list[Path] | None) -> None:
    from wsnmerge.api.scenarios import load_plugins

    load_plugins(files or ())


Force = Annotated[bool, Option("--force", help="Overwrite what --out holds already.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", callback=_load, help="A Python file that defines your own kinds."),
]
"""A command that takes this finds the plugins loaded, those of installed packages too."""


def out_option(metavar: str, about: str) -> Any:
    return Option("--out", "-o", metavar=metavar, help=about)


def option(metavar: str, about: str, kind: Any = str, *names: str, **limits: float) -> Any:
    """An entry of a table for `takes`."""
    declare: Callable[..., Any] = Option
    return Annotated[kind | None, declare(*names, metavar=metavar, help=about, **limits)]


def takes(options: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Gives a command the options that it only passes on. It gets those that were given as its last `**`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if value is not None})

        *own, _ = signature(command).parameters.values()
        added = (
            Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=options[key]) for key in options
        )
        with_options.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
        with_options.__annotations__ |= options
        return with_options

    return decorate
