"""Turns the schemas of a plan and a diagnosis into the types of the Python package."""

import json

from .parts import Schema

HEAD = '''"""The JSON that the program prints. Later releases may add keys.

Written by `tools/py schemas.write`.
"""

# fmt: off
# ruff: noqa: E501
from typing import Any, Literal, TypedDict
'''
PLAIN = {
    "string": "str",
    "boolean": "bool",
    "integer": "int",
    "number": "float",
    "null": "None",
    "object": "dict[str, Any]",
}


def annotation(schema: Schema, definitions: dict[str, Schema]) -> str:
    if "$ref" in schema:
        return str(definitions[schema["$ref"].rpartition("/")[2]]["title"])
    if "anyOf" in schema:
        return " | ".join(annotation(choice, definitions) for choice in schema["anyOf"])
    if "enum" in schema or "const" in schema:
        return "Literal" + json.dumps(schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return f"list[{annotation(schema['items'], definitions)}]"
    return PLAIN[schema["type"]]


def module_text(documents: dict[str, Schema]) -> str:
    definitions: dict[str, Schema] = {}
    for title, document in documents.items():
        definitions |= document["definitions"] | {title: {**document, "title": title}}
    text = HEAD
    for schema in definitions.values():
        text += f"\n\nclass {schema['title']}(TypedDict):\n"
        for key, value in schema["properties"].items():
            text += f"    {key}: {annotation(value, definitions)}\n"
    return text
