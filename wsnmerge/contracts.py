"""A plugin must keep to what its base classes declare. Its author learns of a mistake before any run."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError


def check_class(cls: type) -> None:
    """Raises TypeError for a method that cannot be called as its base's is, or a value of another type."""
    if is_ours(cls):  # The type checker has seen to these.
        return
    own = dict(vars(cls))
    if issubclass(cls, BaseModel):
        for name, field in cls.model_fields.items():
            if name in inspect.get_annotations(cls) and not field.is_required():
                own[name] = field.get_default(call_default_factory=True)
    for name, value in own.items():
        if isinstance(value, staticmethod | classmethod):
            _check(cls, name, getattr(cls, name), takes_self=False)
        elif not inspect.isdatadescriptor(value):  # A property has no value yet.
            _check(cls, name, value, takes_self=hasattr(value, "__get__"))


def check_instance(part: object) -> None:
    """The same, for what an object has set on itself."""
    if not is_ours(type(part)):
        for name, value in vars(part).items():
            _check(type(part), name, value, takes_self=False)


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("wsnmerge.")


def _check(cls: type, name: str, value: object, takes_self: bool) -> None:
    if name.startswith("_"):
        return
    for base in filter(is_ours, cls.__mro__):
        declared, annotation = vars(base).get(name), inspect.get_annotations(base).get(name)
        if inspect.isfunction(declared):
            fault = _signature_fault(declared, value, takes_self)
        elif annotation is not None and inspect.isfunction(value):
            fault = f"is a method, but {base.__name__} has a value of that name"
        elif annotation is not None and not hasattr(value, "__get__"):
            fault = _value_fault(annotation, value)
        else:
            continue
        if fault:
            raise TypeError(f"`{cls.__name__}.{name}` {fault}. Mend it, or give yours another name.")
        return


def _signature_fault(declared: Callable[..., Any], own: Any, takes_self: bool) -> str | None:
    parameters = list(inspect.signature(declared).parameters.values())
    by_place = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    by_name = {each.name: None for each in parameters if each.kind is each.KEYWORD_ONLY}
    try:
        inspect.signature(own).bind(*by_place[0 if takes_self else 1 :], **by_name)
    except TypeError:
        return f"must be a method that takes ({', '.join([*by_place, *by_name])})"
    return None


def _value_fault(annotation: Any, value: object) -> str | None:
    wanted = get_args(annotation)[0] if get_origin(annotation) is ClassVar else annotation
    adapter = TypeAdapter(tuple[wanted], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
    try:
        (read,) = adapter.validate_python((value,))
    except ValidationError as error:
        return f"is {value!r}: {error.errors()[0]['msg']}"
    if isinstance(value, str) and read != value:  # It is used as it stands, and "no" is true.
        return f"is the text {value!r}, where {read!r} is meant"
    return None
