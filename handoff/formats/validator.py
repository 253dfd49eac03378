"""Builds pydantic's validators from `schema/`. Its core loads in a fifth of the time that all of it takes."""

import json
from functools import cache
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from handoff.base.shipped import shipped
from handoff.base.times import in_utc

Schema = dict[str, Any]


def accept(kind: str, value: Any) -> Any:
    """The value with its times in UTC, or None if it does not fit the schema."""
    try:
        return _validator(kind).validate_python(value, strict=True)
    except ValidationError:
        return None


def schema_of(kind: str) -> Schema:
    schema: Schema = json.loads((shipped("schema") / f"{kind}.schema.json").read_bytes())
    return schema


@cache
def _validator(kind: str) -> SchemaValidator:
    schema = schema_of(kind)
    return SchemaValidator(_translate(schema, schema.get("$defs", {})))


def _translate(schema: Schema, named: dict[str, Schema]) -> CoreSchema:
    """For the keywords that the models use. A test fails when they use another."""
    low, high = schema.get("minimum"), schema.get("maximum")
    match schema:
        case {"$ref": reference}:
            return _translate(named[reference.rpartition("/")[2]], named)
        case {"anyOf": options}:
            return core.union_schema([_translate(option, named) for option in options], mode="left_to_right")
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
            return core.list_schema(_translate(item, named), max_length=schema.get("maxItems"))
        case {"properties": properties, "additionalProperties": is_open}:
            fields = {
                name: core.typed_dict_field(_translate(field, named), required=name in schema.get("required", ()))
                for name, field in properties.items()
            }
            return core.typed_dict_schema(fields, extra_behavior="allow" if is_open else "forbid")
    return core.dict_schema(core.str_schema(), _translate(schema["additionalProperties"], named))


def _whole(value: object) -> object:
    """JSON Schema counts 1.0 as an integer."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
