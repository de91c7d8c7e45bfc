"""A JSON Schema of the config for editors, made from the classes that check it."""

from collections.abc import Mapping
from typing import Any

from crm.core.options import Options
from crm.experiment.config import SOURCES, Top
from crm.experiment.kinds import KINDS
from crm.learners import LEARNERS

IMPORT_PATH = {"type": "string", "pattern": "[.:]"}


def config_schema() -> dict[str, Any]:
    schema = Top.model_json_schema()
    definitions: dict[str, Any] = {}

    def options(kind: type[Options]) -> dict[str, Any]:
        own = kind.model_json_schema()
        definitions.update(own.pop("$defs", {}))
        return own

    def named(registry: Mapping[str, type[Options]], *others: Any) -> dict[str, Any]:
        """A list in which each item is a name or a name with its options, or one such item."""
        choices = list(others)
        for name, kind in registry.items():
            own = options(kind)
            if "required" not in own:
                choices.append({"const": name, "description": own.get("description", "")})
                own = {"anyOf": [own, {"type": "null"}]}
            choices.append(
                {"type": "object", "properties": {name: own}, "required": [name], "maxProperties": 1}
            )
        return {"anyOf": [{"type": "array", "items": {"anyOf": choices}, "minItems": 1}, *choices]}

    def source_is(*names: str) -> dict[str, Any]:
        return {"properties": {"source": {"enum": list(names)}}, "required": ["source"]}

    sources = {name: options(source) for name, source in SOURCES.items()}
    for own in sources.values():
        own["properties"]["source"] = {}
    plugin = {"type": "object", "propertyNames": IMPORT_PATH, "minProperties": 1, "maxProperties": 1}
    schema["properties"] |= {
        "data": {
            "type": "object",
            **source_is(*sources),
            "allOf": [{"if": source_is(name), "then": own} for name, own in sources.items()],
        },
        "learners": named(LEARNERS, IMPORT_PATH, plugin),
    }
    by_kind = [
        {
            "if": {"properties": {"data": source_is(*kind.sources)}},
            "then": {"properties": {"methods": named(kind.methods)}},
        }
        for kind in KINDS
    ]
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "crm config"}
    return schema | head | {"required": ["data", "methods"], "allOf": by_kind, "$defs": definitions}
