"""Tells a model what its reply must look like: as a strict JSON schema, and in a few lines of text."""

import json
import re
from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]
# All that every strict mode takes. Other constraints are checked when the reply is validated.
_PLAIN_KEYWORDS = ("type", "enum", "description")
_BOUNDS = {"minimum": "min", "maximum": "max", "minItems": "min items", "maxItems": "max items"}


@cache
def response_format(reply: type[BaseModel], *, max_items: bool) -> Schema:
    """`max_items` keeps the bounds of lists, which stop a small model that would repeat itself up to the cap."""
    schema, keywords = reply.model_json_schema(), (*_PLAIN_KEYWORDS, "maxItems") if max_items else _PLAIN_KEYWORDS
    strict = _strict(schema, keywords)
    if "$defs" in schema:
        strict["$defs"] = {name: _strict(part, keywords) for name, part in schema["$defs"].items()}
    name = re.sub("[^A-Za-z0-9]+", "_", reply.__name__).strip("_")[:64]
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": strict}}


def _strict(schema: Schema, keywords: tuple[str, ...]) -> Schema:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    if (schema.get("additionalProperties") and "properties" not in schema) or "prefixItems" in schema:
        raise TypeError("A strict schema has no dicts or tuples; use a list of objects.")
    strict = {keyword: schema[keyword] for keyword in keywords if keyword in schema}
    if "const" in schema:
        strict["enum"] = [schema["const"]]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        strict["anyOf"] = [_strict(choice, keywords) for choice in choices]
    if "items" in schema:
        strict["items"] = _strict(schema["items"], keywords)
    if "properties" in schema:
        strict["properties"] = {name: _strict(part, keywords) for name, part in schema["properties"].items()}
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict


@cache
def shape_instruction(reply: type[BaseModel]) -> str:
    """For the system message, because some servers take a response format and ignore it."""
    schema = reply.model_json_schema()
    return f"Reply with one JSON object and nothing else, in this shape:\n{_shape(schema, schema.get('$defs', {}))}"


def _shape(schema: Schema, definitions: Schema) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        others = {other: part for other, part in definitions.items() if other != name}
        return _shape(definitions[name], others) if name in definitions else "{same shape}"
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return "|".join(json.dumps(value, ensure_ascii=False) for value in values)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(_shape(choice, definitions) for choice in choices)
    if "items" in schema:
        return f"[{_shape(schema['items'], definitions)}, ...]"
    if "properties" in schema:
        fields = (f'"{name}": {_shape(part, definitions)}{_notes(part)}' for name, part in schema["properties"].items())
        return "{" + ", ".join(fields) + "}"
    return str(schema.get("type", "any"))


def _notes(schema: Schema) -> str:
    notes = [schema["description"]] if "description" in schema else []
    notes += [f"{label} {schema[keyword]}" for keyword, label in _BOUNDS.items() if keyword in schema]
    return f" ({'; '.join(notes)})" if notes else ""
