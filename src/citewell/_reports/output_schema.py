"""Reads the part of JSON Schema that Citewell can fill, and refuses the rest by name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from citewell.errors import InvalidArgument, one_line

LARGEST_SCHEMA_BYTES = 64 * 1024
MOST_QUESTIONS = 100
DEEPEST = 5
# A gRPC message nests 100 deep at most, a level of JSON takes three, and a run wraps its request.
DEEPEST_JSON = 28
MOST_OPTIONS = 300
LONGEST_TEXT = 1000
MOST_ITEMS = 50
# Each item of an array of objects costs a question for each of its fields.
DEFAULT_OBJECT_ITEMS = 5

# In a field's question, it stands for the name of the thing that is asked about.
SUBJECT = "{subject}"

Scalar = str | int | float | bool

FORMATS = ("date", "email", "uri")
_SCALARS = ("string", "integer", "number", "boolean")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength")
_UNDERSTOOD = {"type", "title", "description", "properties", "required", "items", "enum", "format", *_BOUNDS, *_COUNTS}
# These change nothing: no property is ever added, no item repeated, and no default used.
_HARMLESS = {"$schema", "$id", "$comment", "$defs", "definitions", "additionalProperties", "uniqueItems"}
_HARMLESS |= {"default", "examples", "deprecated", "readOnly", "writeOnly"}
_MOST_REFERENCES = 20


@dataclass(frozen=True)
class Node:
    # "object", "array", or one of the scalar types.
    type: str
    title: str = ""
    description: str = ""
    properties: Mapping[str, "Node"] = field(default_factory=dict)
    items: "Node | None" = None
    options: tuple[Scalar, ...] = ()
    format: str = ""
    bounds: Mapping[str, float] = field(default_factory=dict)

    @property
    def most_items(self) -> int:
        usual = DEFAULT_OBJECT_ITEMS if self.items and self.items.properties else MOST_ITEMS
        return int(min(self.bounds.get("maxItems", usual), MOST_ITEMS))


def read_schema(schema: Struct) -> Node:
    """Raises InvalidArgument."""
    if schema.ByteSize() > LARGEST_SCHEMA_BYTES:
        raise _refusal("", f"it is larger than {LARGEST_SCHEMA_BYTES // 1024} KB")
    try:
        root = MessageToDict(schema)
    except ValueError:
        raise _refusal("", "it holds a number that JSON cannot") from None
    if _nesting(root) > DEEPEST_JSON:
        raise _refusal("", f"its JSON is nested more than {DEEPEST_JSON} deep")
    return _Reader(root).read(root, "", depth=0, copies=1)


def _nesting(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_nesting, inner), default=0)


def child_pointer(pointer: str, name: str | int) -> str:
    return f"{pointer}/{str(name).replace('~', '~0').replace('/', '~1')}"


class _Reader:
    """Counts questions as it goes, so references that multiply are refused before they cost anything."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._questions = root, 0

    def read(self, given: object, at: str, depth: int, copies: int) -> Node:
        if depth > DEEPEST:
            raise _refusal(at, f"it is nested more than {DEEPEST} levels deep, or refers to itself")
        schema = self._flattened(given, at)
        if unknown := sorted(key for key in schema.keys() - _UNDERSTOOD - _HARMLESS if not key.startswith("x-")):
            raise _refusal(at, f"'{one_line(unknown[0], 60)}' is not supported{_advice(schema)}")
        options = _options(schema, at)
        kind = _type(schema, options, at)
        title, description = (_text(schema, key, at) for key in ("title", "description"))
        node = Node(kind, title, description, options=options, format=_format(schema, at), bounds=_bounds(schema, at))
        if kind == "object":
            return replace(node, properties=self._properties(schema, at, depth, copies))
        if kind == "array":
            return replace(node, items=self._items(schema, node, at, depth, copies))
        self._questions += copies
        if self._questions > MOST_QUESTIONS:
            raise _refusal("", f"it has more than {MOST_QUESTIONS} fields, counting those of an array for each item")
        return node

    def _properties(self, schema: dict[str, Any], at: str, depth: int, copies: int) -> dict[str, Node]:
        properties, required = schema.get("properties"), schema.get("required", [])
        if not isinstance(properties, dict) or not properties:
            raise _refusal(at, "an object needs 'properties'")
        if not isinstance(required, list) or not all(isinstance(name, str) and name in properties for name in required):
            raise _refusal(at, "'required' must list names from 'properties'")
        if any(len(name) > LONGEST_TEXT for name in properties):
            raise _refusal(at, f"a property's name is longer than {LONGEST_TEXT:,} characters")
        # A Struct does not keep the order of its keys.
        names = dict.fromkeys([*required, *sorted(properties)])
        return {
            name: self.read(properties[name], child_pointer(f"{at}/properties", name), depth + 1, copies)
            for name in names
        }

    def _items(self, schema: dict[str, Any], array: Node, at: str, depth: int, copies: int) -> Node:
        if not isinstance(schema.get("items"), dict):
            raise _refusal(at, "an array needs one schema in 'items'")
        at += "/items"
        item = self._flattened(schema["items"], at)
        if "properties" in item:
            copies *= max(1, int(min(array.bounds.get("maxItems", DEFAULT_OBJECT_ITEMS), MOST_ITEMS)))
        items = self.read(item, at, depth + 1, copies)
        if items.type in ("array", "boolean"):
            raise _refusal(at, f"an array of {items.type}s is not supported")
        if items.properties and not any(child.type == "string" for child in items.properties.values()):
            raise _refusal(at, "an array's objects need a string property that names each")
        return items

    def _flattened(self, given: object, at: str) -> dict[str, Any]:
        """With references followed, and with "this or null" read as "this". The outermost keyword wins."""
        outer: dict[str, Any] = {}
        for _ in range(_MOST_REFERENCES):
            if not isinstance(given, dict):
                raise _refusal(at, "a schema must be a JSON object")
            wrapper = next((key for key in ("$ref", "anyOf", "oneOf", "allOf") if key in given), None)
            own = {key: value for key, value in given.items() if key != wrapper}
            if clashing := sorted(
                key for key in own.keys() & outer.keys() if _constrains(key) and own[key] != outer[key]
            ):
                raise _refusal(at, f"'{one_line(clashing[0], 60)}' is given twice, with different values")
            outer = own | outer
            if wrapper is None:
                return outer
            given = self._target(given[wrapper], at) if wrapper == "$ref" else _only_branch(given, wrapper, at)
        raise _refusal(at, "'$ref' goes round in a circle")

    def _target(self, reference: object, at: str) -> object:
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            raise _refusal(at, "'$ref' must point into this schema, as \"#/$defs/Name\" does")
        target: object = self._root
        for token in unquote(reference).split("/")[1:]:
            name = token.replace("~1", "/").replace("~0", "~")
            if not isinstance(target, dict) or name not in target:
                raise _refusal(at, f"'$ref' points to {one_line(reference, 100)}, which is not there")
            target = target[name]
        return target


def _constrains(keyword: str) -> bool:
    return keyword in _UNDERSTOOD - {"title", "description"}


def _only_branch(schema: dict[str, Any], keyword: str, at: str) -> object:
    branches = schema[keyword] if isinstance(schema[keyword], list) else []
    others = [branch for branch in branches if not (isinstance(branch, dict) and branch.get("type") == "null")]
    if len(others) != 1:
        raise _refusal(at, f"'{keyword}' is supported only for one schema, or for one and null")
    return others[0]


def _type(schema: dict[str, Any], options: tuple[Scalar, ...], at: str) -> str:
    implied = "object" if "properties" in schema else "array" if "items" in schema else "string"
    given = schema.get("type", _type_of(options[0]) if options else implied)
    kinds = [kind for kind in (given if isinstance(given, list) else [given]) if kind != "null"]
    if len(kinds) != 1 or kinds[0] not in (*_SCALARS, "object", "array"):
        raise _refusal(at, f"'type' must be one of {', '.join(_SCALARS)}, object and array, with or without null")
    if any(_type_of(option) != kinds[0].replace("integer", "number") for option in options):
        raise _refusal(at, "the values of 'enum' must all be of the field's type")
    return str(kinds[0])


def _advice(schema: dict[str, Any]) -> str:
    """For what people give in place of a schema: a model API's wrapper around one, or an example of the output."""
    for key in ("schema", "json_schema", "input_schema", "parameters"):
        if isinstance(schema.get(key), dict):
            return f"; give only the schema inside '{key}'"
    if schema.keys() & {"type", "properties", "items", "enum"}:
        return ""
    return '; a JSON Schema looks like {"type": "object", "properties": {"name": {"type": "string"}}}'


def _type_of(value: Scalar) -> str:
    return "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "number"


def _options(schema: dict[str, Any], at: str) -> tuple[Scalar, ...]:
    if "enum" not in schema:
        return ()
    options = tuple(each for each in schema["enum"] if each is not None) if isinstance(schema["enum"], list) else ()
    if not 0 < len(options) <= MOST_OPTIONS or not all(isinstance(option, Scalar) for option in options):
        raise _refusal(at, f"'enum' must list from 1 to {MOST_OPTIONS} strings, numbers or booleans")
    return options


def _format(schema: dict[str, Any], at: str) -> str:
    if "format" in schema and schema["format"] not in FORMATS:
        raise _refusal(
            at, f"the 'format' {one_line(str(schema['format']), 60)} is not supported; {', '.join(FORMATS)} are"
        )
    return str(schema.get("format", ""))


def _text(schema: dict[str, Any], keyword: str, at: str) -> str:
    text = schema.get(keyword, "")
    if not isinstance(text, str) or len(text) > LONGEST_TEXT:
        raise _refusal(at, f"'{keyword}' must be text of at most {LONGEST_TEXT:,} characters")
    return one_line(text, LONGEST_TEXT)


def _bounds(schema: dict[str, Any], at: str) -> dict[str, float]:
    bounds = {keyword: schema[keyword] for keyword in (*_BOUNDS, *_COUNTS) if keyword in schema}
    for keyword, bound in bounds.items():
        if _type_of(bound) != "number" or not isinstance(bound, int | float) or not math.isfinite(bound):
            raise _refusal(at, f"'{keyword}' must be a number")
        if keyword in _COUNTS and bound < 0:
            raise _refusal(at, f"'{keyword}' must not be negative")
    return bounds


def _refusal(at: str, problem: str) -> InvalidArgument:
    place = f" at #{one_line(at, 200)}" if at else ""
    return InvalidArgument(
        f"The output schema cannot be used{place}: {problem}.", reason="SCHEMA_UNSUPPORTED", field="output_schema"
    )
