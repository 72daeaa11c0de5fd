"""Validation that also rejects the keys that a schema does not list."""

import jsonschema


def closed(schema):
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items() if key != "$schema"}
    if isinstance(schema.get("properties"), dict) and schema.get("type") == "object":
        result.setdefault("additionalProperties", False)
    return result


def validate(document, schema):
    jsonschema.Draft7Validator(closed(schema)).validate(document)
