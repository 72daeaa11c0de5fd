"""Holds the code to the table of layers in docs/architecture.md, and to the rules below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from .findings import wording_faults
from .source import STRING, Source, sources

# The GPU module is loaded at run time and links nothing of ours, so its few messages are its own.
SPEAKERS = ("src/output/", "src/cli/", "include/advisor/output/", "src/probe/gpu/cuda/")
# A recipe's help is part of its row, and a query is read by a server.
NOT_SENTENCES = rf"\.help\s*=\s*{STRING}|url_encoded\(\s*(?:fmt::format\(\s*)?{STRING}"
PROSE = r"(?:(?<![\w{.-])[A-Za-z]+[.,:;]? ){2}[A-Za-z]"
FLAG = r'["\s]--[a-z]'
# Only these make a Job, or need all of one.
WHOLE_JOB = {"job", "candidate"}


def allowed_layers(page: str) -> dict[str, set[str]]:
    """Each layer with all that lies below it. A row may use only rows above it, so none loops."""
    allowed: dict[str, set[str]] = {}
    for name, uses in re.findall(r"^\| `([a-z]+)` \|.*\|([a-z, ]*)\|$", page, re.M):
        below = [word.strip() for word in uses.split(",") if word.strip()]
        if unknown := set(below) - allowed.keys():
            sys.exit(f"docs/architecture.md: {name} uses {min(unknown)}, which is no row above it")
        allowed[name] = {name}.union(*(allowed[layer] for layer in below))
    return allowed


def include_faults(source: Source, root: Path, allowed: set[str]) -> Iterator[str]:
    for header in re.findall(r'^#include ["<](.*?)[">]', source.text, re.M):
        is_above = header.startswith("advisor/") and header.split("/")[1] not in allowed
        # A relative path may not leave the layer, since what it finds there is private.
        target = (root / source.path.parent / header).resolve()
        if is_above or not target.is_relative_to(source.folder.resolve()):
            yield f"{source.layer} may not include {header}"


def rule_faults(source: Source) -> Iterator[str]:
    if not str(source.path).startswith(SPEAKERS):
        for text in re.findall(STRING, re.sub(NOT_SENTENCES, "", source.code)):
            if re.search(f"{PROSE}|{FLAG}", text):
                yield f"only output and cli word things or name flags; make a Finding of {text}"
    takes_parts = source.layer in ("perf", "cost", "evaluate") and source.path.stem not in WHOLE_JOB
    if takes_parts and (whole := re.search(r"\b(Job|Profile)\b", source.code)):
        yield f"takes the whole {whole[1]}; pass the part that it needs"
    if re.search(r"what\(\)\)?\.(find|contains|starts_with|ends_with)\(", source.code):
        yield "matches on an error's words; test its finding's code or field"


def faults(root: Path) -> Iterator[str]:
    allowed = allowed_layers((root / "docs/architecture.md").read_text(encoding="utf-8"))
    files = list(sources(root))
    for source in files:
        if source.layer not in allowed:
            yield f"{source.path}: the table has no row for {source.layer}"
            continue
        for fault in (*include_faults(source, root, allowed[source.layer]), *rule_faults(source)):
            yield f"{source.path}: {fault}"
    yield from wording_faults(files)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or None)
