"""Writes the generated JSON files: one record a line, so that a diff shows what changed."""

import json
from pathlib import Path
from typing import Any

WIDTH = 100


def _holds_records(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return any(isinstance(v, list) and v and isinstance(v[0], dict | list) for v in items)


def _render(value: Any, depth: int) -> str:
    flat = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not isinstance(value, dict | list) or len(flat) <= WIDTH:
        return flat
    if isinstance(value, list):
        if not isinstance(value[0], dict | list):
            return flat
        brackets, lines = "[]", [_render(item, depth + 1) for item in value]
    elif depth < 2 or _holds_records(value):
        brackets = "{}"
        lines = [f"{json.dumps(key)}: {_render(item, depth + 1)}" for key, item in value.items()]
    else:
        return flat
    body = ",\n".join(" " * (depth + 1) + line for line in lines)
    return f"{brackets[0]}\n{body}\n{' ' * depth}{brackets[1]}"


def write_json(path: Path, value: dict[str, Any]) -> None:
    """Replaces `path` whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(_render({"schema_version": 1, **value}, 0) + "\n", encoding="utf-8")
    partial.replace(path)
