"""Short ways to write a JSON Schema."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
SIGNED: Schema = {"type": "number"}
AMOUNT: Schema = {"type": "number", "minimum": 0}
SHARE: Schema = {**AMOUNT, "maximum": 1}
COUNT: Schema = {"type": "integer", "minimum": 0}
PRIVATE: Schema = {"type": "object", "description": "Read by advisor alone."}


def added(schema: Schema) -> Schema:
    """For a key that the files of an earlier release lack."""
    return {**schema, "$comment": "added"}


def record(title: str = "", /, **properties: Schema) -> Schema:
    """One with a title becomes a definition, and a Python type, of that name."""
    required = [key for key, schema in properties.items() if "$comment" not in schema]
    named = {"title": title} if title else {}
    return {**named, "type": "object", "required": required, "properties": properties}


def maybe(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def many(schema: Schema) -> Schema:
    return {"type": "array", "items": schema}


def one_of(words: str) -> Schema:
    return {"enum": words.split()}


def each(schema: Schema, keys: str) -> dict[str, Schema]:
    return dict.fromkeys(keys.split(), schema)


def with_references(part: Any, definitions: dict[str, Schema]) -> Any:
    """Moves each titled schema in `part` to `definitions`, the innermost first."""
    if isinstance(part, list):
        return [with_references(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    result = {key: with_references(value, definitions) for key, value in part.items()}
    if not isinstance(result.get("title"), str):  # a property may have that name too
        return result
    name = result["title"].lower()
    definitions[name] = result
    return {"$ref": f"#/definitions/{name}"}
