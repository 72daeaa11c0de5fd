"""The C++ files of the product, and the little reading of them that the checks need."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRING = r'"(?:[^"\\\n]|\\.)*"'
CHARACTER = r"'(?:[^'\\]|\\.)'"


@dataclass(frozen=True)
class Source:
    path: Path  # from the root
    folder: Path  # of its layer, in full
    text: str

    @property
    def layer(self) -> str:
        return self.folder.name

    @property
    def code(self) -> str:
        """Without comments, includes and single characters, and with adjacent strings joined."""
        parts = rf"//[^\n]*|#include[^\n]*|{CHARACTER}|({STRING}(?:\s*{STRING})*)"
        return re.sub(parts, lambda found: joined(found[1]) if found[1] else "", self.text)


def joined(strings: str) -> str:
    return '"' + "".join(each[1:-1] for each in re.findall(STRING, strings)) + '"'


def sources(root: Path) -> Iterator[Source]:
    for top in (root / "src", root / "include/advisor"):
        for path in sorted(top.glob("*/**/*")):
            if path.suffix in (".cpp", ".hpp", ".cu", ".inc"):
                folder = top / path.relative_to(top).parts[0]
                yield Source(path.relative_to(root), folder, path.read_text(encoding="utf-8"))
