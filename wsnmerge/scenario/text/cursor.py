"""Which settings a value in a scenario stands for, worked out from annotations before validation."""

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from wsnmerge.kinds import FAMILIES, Kind, Settings
from wsnmerge.units import Unit


def alternatives(annotation: Any) -> list[Any]:
    """The plain types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [plain for part in get_args(annotation) for plain in alternatives(part)]
    return [annotation]


def is_family(model: type[Settings] | None) -> bool:
    return model is not None and issubclass(model, Kind) and "family" in vars(model)


def declared(annotation: Any) -> type[Settings] | None:
    """The block or the family that an annotation allows, if any."""
    plain = (part for part in alternatives(annotation) if get_origin(part) is None and isinstance(part, type))
    return next((part for part in plain if issubclass(part, Settings)), None)


def model_of(annotation: Any, value: object) -> type[Settings] | None:
    """The class that will validate `value`; for a family, the kind that it names."""
    if isinstance(value, Settings):
        return type(value)
    model = declared(annotation)
    if model is None or not issubclass(model, Kind) or not is_family(model):
        return model
    return FAMILIES[model.family].get(str(value.get("kind") if isinstance(value, dict) else value))


def fields_of(model: type[Settings] | None) -> dict[str, FieldInfo]:
    """A block's fields under the names that a scenario writes."""
    return {field.alias or name: field for name, field in model.model_fields.items()} if model else {}


def annotation_of(annotation: Any, value: object, name: str) -> Any:
    """The annotation of the entry `name` inside `value`; None if there can be no such entry."""
    if field := fields_of(model_of(annotation, value)).get(name):
        return field.rebuild_annotation()
    for plain in alternatives(annotation):
        origin, arguments = get_origin(plain), get_args(plain)
        if origin is dict and not isinstance(value, list | tuple):
            return arguments[1]
        if origin in (list, tuple) and isinstance(value, list | tuple):
            return arguments[0]
    return None


def entry_of(value: object, name: str) -> Any:
    if isinstance(value, list | tuple):
        return value[int(name)] if name.isdecimal() and int(name) < len(value) else None
    return value.get(name) if isinstance(value, dict) else None


def unit_of(annotation: Any) -> Unit | None:
    if isinstance(annotation, Unit):
        return annotation
    return next(filter(None, map(unit_of, get_args(annotation))), None)


def as_written(settings: Settings) -> dict[str, Any]:
    kind = {"kind": settings.kind} if isinstance(settings, Kind) else {}
    return kind | settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
