"""Fails if a source file includes a layer that the table in docs/architecture.md does not allow."""

import re
import sys
from pathlib import Path


def allowed_layers(page: str) -> dict[str, set[str]]:
    """Each layer with all that lies below it. A row may use only rows above it, so none loops."""
    allowed: dict[str, set[str]] = {}
    for name, uses in re.findall(r"^\| `([a-z]+)` \|.*\|([a-z, ]*)\|$", page, re.M):
        below = [word.strip() for word in uses.split(",") if word.strip()]
        if unknown := set(below) - allowed.keys():
            sys.exit(f"docs/architecture.md: {name} uses {min(unknown)}, which is no row above it")
        allowed[name] = {name}.union(*(allowed[layer] for layer in below))
    return allowed


def faults(root: Path) -> list[str]:
    allowed = allowed_layers((root / "docs/architecture.md").read_text())
    found = []
    for folder in (root / "src", root / "include/advisor"):
        for path in sorted(p for p in folder.glob("*/**/*") if p.suffix in (".cpp", ".hpp", ".cu")):
            layer, shown = path.relative_to(folder).parts[0], path.relative_to(root)
            if layer not in allowed:
                found.append(f"{shown}: the table has no row for {layer}")
                continue
            for header in re.findall(r'^#include ["<](.*?)[">]', path.read_text(), re.M):
                public = header.startswith("advisor/")
                # A relative path may not leave the layer, since what it finds there is private.
                if (public and header.split("/")[1] not in allowed[layer]) or not (
                    path.parent / header
                ).resolve().is_relative_to((folder / layer).resolve()):
                    found.append(f"{shown}: {layer} may not include {header}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or None)
