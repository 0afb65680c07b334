"""A JSON Schema of scenarios, for completion in editors. The loader stays the judge of what is valid."""

from typing import Any

from boltons.iterutils import remap
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from wsnmerge.kinds import FAMILIES, Kind, meanings
from wsnmerge.scenario import plugins
from wsnmerge.scenario.settings.network_files import NetworkBlock
from wsnmerge.scenario.settings.scenario import Scenario

_SCALAR = {"type": ["string", "number", "boolean"]}


class _AsWritten(GenerateJsonSchema):
    """Describes what a scenario may write, which is more than what the settings then hold."""

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [self.generate_inner(schema["schema"]), {"enum": [None, "none"]}]}

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | _SCALAR

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        # A validator ahead of a list or a block is there to expand a shorthand.
        checked = schema["schema"]
        if checked["type"] == "function-before" and checked["schema"]["type"] == "model-fields":
            checked = checked["schema"]
        if checked["type"] in ("model-fields", "nullable") or inner.get("type") == "string":
            return inner
        return {"anyOf": [inner, _SCALAR, *([inner["items"]] if "items" in inner else [])]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        block, model = super().model_schema(schema), schema["cls"]
        for name, text in meanings(model).items():
            block["properties"][name] |= {"description": text} if text else {}
        validators = model.__pydantic_decorators__.model_validators.values()
        if issubclass(model, Kind | NetworkBlock) or all(each.info.mode != "before" for each in validators):
            return block
        # The shorthand of a block is the value of its first setting.
        return {"anyOf": [block, next(iter(block["properties"].values()))]}

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        # Defaults are held without their units; the reference shows them as written.
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    plugins.loaded()
    kinds = [kind for family in FAMILIES.values() for kind in family.values()]
    models: Any = [(model, "validation") for model in (Scenario, *kinds)]
    references, top = models_json_schema(models, schema_generator=_AsWritten)
    definitions = top["$defs"]
    for family, members in FAMILIES.items():
        cases = []
        for name, kind in members.items():
            reference = references[kind, "validation"]
            block = definitions[reference["$ref"].rpartition("/")[2]]
            block.setdefault("properties", {})["kind"] = {"const": name}
            cases.append({"if": {"properties": {"kind": {"const": name}}}, "then": reference})
        names = {"enum": list(members)}
        written_out = {"type": "object", "required": ["kind"], "properties": {"kind": names}}
        definitions[f"family.{family}"] = {
            "anyOf": [names, written_out | ({"allOf": cases} if cases else {})]
        }
    root = definitions.pop(references[Scenario, "validation"]["$ref"].rpartition("/")[2])
    return dict(remap({"$schema": _AsWritten.schema_dialect, **root, "$defs": definitions}, _linked))


def _linked(_: object, key: Any, value: Any) -> tuple[Any, Any]:
    """The mark of a family becomes a reference to it."""
    return ("$ref", f"#/$defs/family.{value}") if key == "x-family" else (key, value)
