"""Writes the JSON Schemas under docs/schemas, and the Python package's types.

Each schema stands alone, and allows keys to be added.
"""

import argparse
import json
import subprocess
from pathlib import Path

from . import documents
from .parts import Schema, with_references
from .python_types import module_text

ROOT = Path(__file__).parents[2]


def document(kind: str, body: Schema) -> Schema:
    definitions: dict[str, Schema] = {}
    envelope = {"schema_version": {"const": 1}, "kind": {"const": kind}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"An advisor {kind}",
        "type": "object",
        "required": [*envelope, *body["required"]],
        "properties": envelope | with_references(body["properties"], definitions),
        "definitions": definitions,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="made by tools/test")
    parser.add_argument("--into", type=Path, default=ROOT, help="in place of the checkout")
    args = parser.parse_args()
    declared = json.loads(subprocess.check_output([args.build / "advisor-declared"]))
    candidate = declared["candidate"]
    schemas = {
        "profile": document("profile", documents.profile(candidate)),
        "candidate": document("candidate", documents.prediction(candidate)),
        "plan": document("plan", documents.plan(candidate, declared["slurm_request"])),
        "diagnosis": document("diagnosis", declared["diagnosis"]),
    }
    texts = {
        f"docs/schemas/{kind}.schema.json": json.dumps(schema, indent=1) + "\n"
        for kind, schema in schemas.items()
    }
    texts["python/advisor/results.py"] = module_text(
        {"Plan": schemas["plan"], "Diagnosis": schemas["diagnosis"]}
    )
    for name, text in texts.items():
        (args.into / name).parent.mkdir(parents=True, exist_ok=True)
        (args.into / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
