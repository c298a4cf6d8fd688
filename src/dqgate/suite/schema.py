"""The JSON Schema of a suite file, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from dqgate.checks.model import Model
from dqgate.checks.registry import check_type, type_names
from dqgate.suite.each_column import EACH_COLUMN
from dqgate.suite.model import Suite

_VARIABLE = {"type": "string", "pattern": r"^\$[A-Za-z_]\w*$"}


def suite_schema() -> dict[str, Any]:
    """Returns the schema, with the parameters of every installed check type."""
    types = {name: check_type(name) for name in type_names()}
    models: list[type[Model]] = [Suite, *types.values()]
    for model in Model.__subclasses__():  # a deferred model cannot be written out as a default
        model.model_rebuild()
    references, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    suite = definitions.pop("Suite")
    entry = definitions["CheckSpec"]
    definitions.pop("Check", None)

    # A suite that extends another may leave out whatever it inherits.
    suite["properties"]["extends"] = {
        "type": ["string", "array"],
        "items": {"type": "string"},
        "minItems": 1,
        "description": "A suite's name or path, or a list of them, of which later ones win.",
    }
    variables = suite["properties"]["vars"]
    in_full = variables["additionalProperties"]
    default = definitions["Variable"]["properties"]["default"]
    variables["additionalProperties"] = {"anyOf": [*default["anyOf"], in_full, {"type": "null"}]}
    definitions["Variable"]["required"] = ["default"]
    suite["properties"]["suite_version"]["type"] = ["string", "number"]
    suite["required"] = ["suite_version"]
    suite["anyOf"] = [{"required": ["checks"]}, {"required": ["extends"]}]
    entry["required"] = ["name"]
    entry["properties"]["params"] = {"type": "object", "description": "What the type takes."}
    entry["properties"]["type"]["enum"] = list(types)
    entry["properties"][EACH_COLUMN] = {
        "type": ["array", "string"],
        "items": {"type": "string"},
        "description": "Makes one check for each of these columns, named NAME_COLUMN.",
    }
    _allow_variables(entry, but=("name", "type", "params"))
    entry["allOf"] = []
    for name, model in types.items():
        params = references[model, "validation"]
        definition = params["$ref"].rpartition("/")[2]
        definitions[definition].pop("required", None)
        _allow_variables(definitions[definition])
        entry["allOf"].append(_params_if_of_type(name, params))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **suite,
        "title": "dqgate suite",
        "description": "Checks, and how to read the data for them.",
        "$defs": definitions,
    }


def _allow_variables(model: dict[str, Any], but: tuple[str, ...] = ()) -> None:
    """Lets `$name` stand for each property of a model's schema, in place."""
    properties = model.get("properties", {})
    for name in properties.keys() - set(but):
        own = properties[name]
        notes = {key: own.pop(key) for key in ("title", "description", "default") if key in own}
        properties[name] = {"anyOf": [own, _VARIABLE], **notes}


def _params_if_of_type(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """Returns the rule that a check of this type, by its `type` or its name, has these params."""
    typed = {"properties": {"type": {"const": name}}, "required": ["type"]}
    named = {"properties": {"name": {"const": name}}, "not": {"required": ["type"]}}
    return {"if": {"anyOf": [typed, named]}, "then": {"properties": {"params": params}}}
