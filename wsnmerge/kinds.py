"""Validated settings, and the registry of pluggable kinds.

A *family* is a place in a scenario, such as the radio. A *kind* is one choice for it:

    class Radio(Kind, family="radio"): ...
    class FirstOrder(Radio, kind="first-order"): ...

A setting of type `Radio` then accepts `first-order` or `{kind: first-order, ...}`. Defining the class is all
the registration there is, for plugins too. Docstrings of kinds and fields become the scenario reference.
"""

import ast
import inspect
import os
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationInfo,
    WrapValidator,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from wsnmerge.contracts import check_class
from wsnmerge.errors import suggest

FAMILIES: dict[str, dict[str, type["Kind"]]] = {}


class Settings(BaseModel):
    """A block of a scenario. It is immutable, and an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def dump(self) -> dict[str, Any]:
        """Every setting as a scenario would write it; validating that gives an equal object."""
        return self.model_dump(mode="json")


def summary(model: type[Settings]) -> str:
    """The first paragraph of a class's own docstring."""
    return " ".join((model.__doc__ or "").strip().partition("\n\n")[0].split())


def meanings(model: type[Settings]) -> dict[str, str]:
    """Each key's docstring, or a base's. pydantic would read all at import, which slows every command."""
    bases = (base for base in reversed(model.__mro__) if issubclass(base, Settings))
    texts = {name: text for base in bases for name, text in _docstrings(base).items()}
    fields = model.model_fields.items()
    return {field.alias or name: field.description or texts.get(name, "") for name, field in fields}


@cache
def _docstrings(model: type[Settings]) -> dict[str, str]:
    try:
        definition: Any = ast.parse(dedent(inspect.getsource(model))).body[0]
    except (OSError, TypeError, SyntaxError):  # As in a notebook.
        return {}
    return {
        ast.unparse(field.target): inspect.cleandoc(str(text.value.value))
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(text, ast.Expr)
        and isinstance(text.value, ast.Constant)
    }


def changed(settings: Settings, among: Iterable[str] | None = None) -> list[str]:
    """The settings that differ from their defaults, written or not: a resolved scenario writes them all."""
    fields = type(settings).model_fields
    return [
        name
        for name in (fields if among is None else among)
        if getattr(settings, name) != fields[name].get_default(call_default_factory=True, validated_data={})
    ]


class Kind(Settings):
    """Base of every pluggable part."""

    family: ClassVar[str]
    kind: ClassVar[str]

    def __init_subclass__(cls, family: str | None = None, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if family is not None:
            cls.family = family
            FAMILIES[family] = {}
        if kind is not None:
            cls.kind = kind

    @classmethod
    def __pydantic_init_subclass__(cls, kind: str | None = None, **_: Any) -> None:
        # A plugin's author learns of a mistake at the class, and not in the middle of a run.
        check_class(cls)
        if kind is None:
            return
        if missing := ", ".join(sorted(cls.__abstractmethods__)):
            raise TypeError(f"The {cls.family} '{kind}' must define {missing}.")
        if FAMILIES[cls.family].get(kind, cls).__module__ != cls.__module__:
            raise ValueError(f"The {cls.family} '{kind}' exists already. Give yours another name.")
        FAMILIES[cls.family][kind] = cls

    def dump(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().dump()}

    @model_validator(mode="before")
    @classmethod
    def _drop_own_kind(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("kind") == cls.kind:
            return {key: item for key, item in value.items() if key != "kind"}
        return value

    @classmethod
    def choose(cls, value: object, context: dict[str, Any] | None = None) -> Self:
        """The kind of this family that `value` names or describes."""
        if isinstance(value, cls):
            return value
        kinds = FAMILIES[cls.family]
        written = {"kind": value} if isinstance(value, str) else value
        if not isinstance(written, dict) or "kind" not in written:
            raise ValueError(f"The {cls.family} needs a `kind`. Write one of: {', '.join(kinds)}.")
        name = str(written["kind"])
        if name not in kinds:
            raise ValueError(f"Unknown {cls.family} '{name}'. {suggest(name, kinds)}")
        chosen: Any = kinds[name].model_validate(written, context=context)
        return chosen  # type: ignore[no-any-return]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        if "family" not in vars(cls):
            return handler(source)
        # A family is looked up at each validation, since plugins may join it at any time.
        return core_schema.with_info_plain_validator_function(
            lambda value, info: cls.choose(value, info.context),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda part: part.dump()),
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        if "family" not in vars(cls):
            return handler(schema)
        return {"x-family": cls.family}


def or_say(advice: str) -> WrapValidator:
    """One error for a setting with several forms, in place of one for each form."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValueError:
            raise ValueError(f"{value!r} will not do. Write {advice}.") from None

    return WrapValidator(validate)


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    # Unlike pathlib, os.path raises nothing for an unknown ~user or a name that is too long.
    found = Path((info.context or {}).get("folder", "."), os.path.expanduser(path)).absolute()  # noqa: PTH111
    if not os.path.isfile(found):  # noqa: PTH113
        raise ValueError(f"There is no file {found}. Write a path relative to the scenario file.")
    return found


InputFile = Annotated[Path, AfterValidator(_existing_file)]
"""A file that must exist, relative to the `folder` of the validation context."""

OrNone = BeforeValidator(lambda value: None if value == "none" else value)
"""Lets a scenario write `none` for an optional setting: `Annotated[Bytes | None, OrNone]`."""
