import json

import pytest
from google.protobuf.json_format import ParseDict
from google.protobuf.struct_pb2 import Struct
from hypothesis import given
from hypothesis import strategies as st

from citewell._cli.schema import load_schema
from citewell._reports.output_schema import read_schema
from citewell.errors import InvalidArgument

TEXT = {"type": "string"}


def read(schema):
    return read_schema(ParseDict(schema, Struct()))


def having(**properties):
    return {"type": "object", "properties": properties}


def nested(depth):
    return having(inner=nested(depth - 1)) if depth else TEXT


def test_a_schema_as_pydantic_writes_it_is_understood():
    from datetime import date
    from typing import Literal

    from pydantic import BaseModel, Field

    class Person(BaseModel):
        name: str
        born: date | None = None

    class Company(BaseModel):
        founder: Person | None = Field(description="Who started it")
        size: Literal["small", "large"]
        staff: int = Field(ge=0)
        products: list[str]

    company = read(Company.model_json_schema())
    founder, size, staff, products = company.properties.values()
    assert (founder.description, founder.properties["born"].format) == ("Who started it", "date")
    assert (size.options, staff.bounds, products.items.type) == (("small", "large"), {"minimum": 0}, "string")


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        (having(a={"type": "string", "pattern": "^a"}), "#/properties/a: 'pattern' is not supported"),
        (having(a={"const": "x"}), "'const'"),
        (having(a={"anyOf": [TEXT, {"type": "integer"}]}), "'anyOf'"),
        (having(a={"type": ["string", "integer"]}), "'type'"),
        (having(a={"type": "String"}), "'type'"),
        (having(a={"type": "string", "format": "uuid"}), "uuid"),
        (having(a={"type": "integer", "enum": ["1"]}), "'enum'"),
        (having(a={"minimum": "3"}), "'minimum'"),
        (having(a={"$ref": "http://127.0.0.1:1/schema.json"}), "must point into this schema"),
        (having(a={"$ref": "other.json#/a"}), "must point into this schema"),
        (having(a={"$ref": "#/$defs/Missing"}), "not there"),
        (having(a={"$ref": "#"}), "refers to itself"),
        ({"$ref": "#"}, "circle"),
        ({"$defs": {"n": {"maximum": 1}}, "$ref": "#/$defs/n", "maximum": 9}, "'maximum' is given twice"),
        (having(a={"type": "array"}), "'items'"),
        (having(a={"items": {"items": TEXT}}), "array of arrays"),
        (having(a={"items": having(n={"type": "integer"})}), "a string property"),
        ({"type": "object"}, "'properties'"),
        (having(a=TEXT) | {"required": ["b"]}, "'required'"),
        ({"name": "string"}, "'name' is not supported; a JSON Schema looks like"),
        ({"name": "x", "strict": True, "schema": having(a=TEXT)}, "only the schema inside 'schema'"),
        (nested(6), "5 levels"),
        ({"default": nested(14)}, "nested more than 28"),
        (having(**{f"f{n}": TEXT for n in range(101)}), "100 fields"),
        ({"items": having(a=TEXT, b=TEXT, c=TEXT), "maxItems": 40}, "100 fields"),
        (having(a={"description": "x" * 1001}), "1,000 characters"),
        (having(a=TEXT) | {"$comment": "x" * 70_000}, "64 KB"),
    ],
)
def test_what_cannot_be_filled_is_refused_by_name(schema, named):
    with pytest.raises(InvalidArgument) as raised:
        read(schema)
    assert named in raised.value.message and raised.value.reason == "SCHEMA_UNSUPPORTED"


def test_references_that_multiply_are_refused_before_they_are_expanded():
    levels = {f"l{n}": having(**{f"p{i}": {"$ref": f"#/$defs/l{n + 1}"} for i in range(200)}) for n in range(5)}
    with pytest.raises(InvalidArgument, match="100 fields"):
        read({"$defs": levels | {"l5": TEXT}, "$ref": "#/$defs/l0"})


KEYWORDS = st.sampled_from(
    ["type", "properties", "items", "enum", "$ref", "anyOf", "required", "maxItems", "minimum", "format", "title"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.sampled_from(["#", "#/items", "string", "array", "object"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
)


@given(st.dictionaries(KEYWORDS, JUNK, max_size=3))
def test_any_json_is_read_or_refused(schema):
    try:
        assert read(schema).type in ("object", "array", "string", "integer", "number", "boolean")
    except InvalidArgument as error:
        assert error.reason == "SCHEMA_UNSUPPORTED"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(having(长度=TEXT), ensure_ascii=False, indent=2).replace("\n", "\r\n")
    (tmp_path / "s.json").write_bytes(text.encode(encoding))
    assert list(read_schema(load_schema(tmp_path / "s.json")).properties) == ["长度"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"type": "string",}', "line 1"),
        (b"[]", "does not hold an object"),
        (b'{"type": "string", "type": "integer"}', "'type' is given twice"),
        ('{"title": "长度"}'.encode("gbk"), "UTF-8"),
        (b'{"default":' * 40 + b"1" + b"}" * 40, "too deeply"),
        (b"[" * 100_000, "too deeply"),
        (b'{"maximum": NaN}', "a number that JSON cannot"),
    ],
    ids=range(7),
)
def test_a_bad_file_gets_its_cause(tmp_path, content, cause):
    (tmp_path / "s.json").write_bytes(content)
    with pytest.raises(InvalidArgument, match=cause):
        load_schema(tmp_path / "s.json")
