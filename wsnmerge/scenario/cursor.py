"""The walk over a scenario's values and their annotations together, before anything is validated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from wsnmerge.kinds import FAMILIES, Kind, Settings
from wsnmerge.scenario.yaml_text import Key
from wsnmerge.units import Unit


@dataclass(frozen=True)
class Cursor:
    """A value at its place in a scenario, and what the settings expect there."""

    value: Any
    annotation: Any
    """None where the settings have no such place."""
    key: Key = ()
    field: FieldInfo | None = None
    """The setting that this is, unless it is an item of a list or of a block of free names."""

    def child(self, name: str) -> "Cursor":
        """The entry `name` inside this value, whether it is written or not."""
        listed, field = isinstance(self.value, list | tuple), self.fields.get(name)
        entry = self.value.get(name) if isinstance(self.value, dict) else None
        if listed and name.isdecimal() and int(name) < len(self.value):
            entry = self.value[int(name)]
        origins = (list, tuple) if listed else (dict,)
        items = (get_args(each)[0 if listed else 1] for each in self.allowed if get_origin(each) in origins)
        annotation = field.rebuild_annotation() if field else next(items, None)
        return Cursor(entry, annotation, (*self.key, name), field)

    def children(self) -> Iterator["Cursor"]:
        """The entries that are written."""
        if isinstance(self.value, dict | list | tuple):
            for name, item in self.value.items() if isinstance(self.value, dict) else enumerate(self.value):
                yield replace(self.child(str(name)), value=item)

    @property
    def allowed(self) -> list[Any]:
        """The plain types that may stand here."""
        origin, parts = get_origin(self.annotation), get_args(self.annotation)
        if origin in (Union, UnionType):
            return [plain for part in parts for plain in Cursor(None, part).allowed]
        return Cursor(None, parts[0]).allowed if origin is Annotated else [self.annotation]

    @property
    def declared(self) -> type[Settings] | None:
        """The block or the family that may stand here, if any."""
        classes = (plain for plain in self.allowed if get_origin(plain) is None and isinstance(plain, type))
        return next((plain for plain in classes if issubclass(plain, Settings)), None)

    @property
    def kinds(self) -> dict[str, type[Kind]]:
        """Those to choose from, where a family may stand here."""
        return FAMILIES.get(vars(self.declared or object).get("family", ""), {})

    @property
    def model(self) -> type[Settings] | None:
        """The class that will validate the value; for a family, the kind that it names."""
        if isinstance(self.value, Settings):
            return type(self.value)
        named = self.value.get("kind") if isinstance(self.value, dict) else self.value
        return self.kinds.get(str(named)) if self.kinds else self.declared

    @property
    def fields(self) -> dict[str, FieldInfo]:
        return fields_of(self.model)

    @property
    def default(self) -> Any:
        """What holds where nothing is written; None for a setting that is required."""
        if self.field is None or self.field.is_required():
            return None
        return self.field.get_default(call_default_factory=True, validated_data={})

    @property
    def unit(self) -> Unit | None:
        inside = (Cursor(None, part).unit for part in get_args(self.annotation))
        return self.annotation if isinstance(self.annotation, Unit) else next(filter(None, inside), None)


def fields_of(model: type[Settings] | None) -> dict[str, FieldInfo]:
    """A block's fields under the names that a scenario writes."""
    return {field.alias or name: field for name, field in model.model_fields.items()} if model else {}


def as_written(settings: Settings) -> dict[str, Any]:
    kind = {"kind": settings.kind} if isinstance(settings, Kind) else {}
    return kind | settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
