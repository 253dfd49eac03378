"""Builds pydantic's validators from `schema/`.

`TypeAdapter` would build them from the models, but that and its imports take three times as long, and a `list` with
no cache would wait for it.
"""

import json
from functools import cache
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator
from pydantic_core import core_schema as core

from handoff.base.shipped import shipped
from handoff.base.times import in_utc

Schema = dict[str, Any]


def validated(kind: str, value: Any) -> Any:
    """Returns the value with its times in UTC. Raises pydantic's ValidationError if it does not fit the schema."""
    return _validator(kind).validate_python(value, strict=True)


@cache
def schema_of(kind: str) -> Schema:
    """Returns the schema of a kind of file, with each reference replaced by what it names."""
    schema = json.loads((shipped("schema") / f"{kind}.schema.json").read_bytes())
    resolved: Schema = _resolve(schema, schema.pop("$defs", {}))
    return resolved


def _resolve(part: Any, named: dict[str, Schema]) -> Any:
    match part:
        case {"$ref": reference}:
            return _resolve(named[reference.rpartition("/")[2]], named)
        case dict():
            return {key: _resolve(inner, named) for key, inner in part.items()}
        case list():
            return [_resolve(inner, named) for inner in part]
    return part


@cache
def _validator(kind: str) -> SchemaValidator:
    return SchemaValidator(_translate(schema_of(kind)))


def _translate(schema: Schema) -> CoreSchema:
    """Returns pydantic's form of a schema. A test fails when the models use a keyword that is not handled here."""
    low, high = schema.get("minimum"), schema.get("maximum")
    match schema:
        case {"anyOf": options}:
            # An option's label is its number, which is how the location of an error names it.
            return core.union_schema(
                [(_translate(option), str(number)) for number, option in enumerate(options)], mode="left_to_right"
            )
        case {"enum": words}:
            return core.literal_schema(words)
        case {"type": "string"}:
            text = core.str_schema(pattern=schema.get("pattern"), min_length=schema.get("minLength"))
            return core.no_info_after_validator_function(in_utc, text) if schema.get("format") == "date-time" else text
        case {"type": "integer"}:
            return core.no_info_before_validator_function(_whole, core.int_schema(ge=low, le=high))
        case {"type": "number"}:
            return core.no_info_after_validator_function(_whole, core.float_schema(ge=low, le=high))
        case {"type": "boolean"}:
            return core.bool_schema()
        case {"type": "null"}:
            return core.none_schema()
        case {"items": item}:
            return core.list_schema(_translate(item), max_length=schema.get("maxItems"))
        case {"properties": properties, "additionalProperties": is_open}:
            fields = {
                name: core.typed_dict_field(_translate(field), required=name in schema.get("required", ()))
                for name, field in properties.items()
            }
            return core.typed_dict_schema(fields, extra_behavior="allow" if is_open else "forbid")
    return core.dict_schema(core.str_schema(), _translate(schema["additionalProperties"]))


def _whole(value: object) -> object:
    """Returns 1 for 1.0, which JSON Schema counts as an integer."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
