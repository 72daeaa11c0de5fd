"""Finds the manual's pages, and the code in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
HERE_DOCUMENT = r"<<-?\s*['\"]?(\w+)['\"]?.*\n(?:.*\n)*?\s*\1$"


@dataclass
class Block:
    language: str
    text: str
    line: int
    span: tuple[int, int]  # of its text in the page
    indent: str
    quote: "Block | None" = None  # the plain block right after a shell block: what that prints

    def commands(self) -> list[str]:
        """Each whole, with its continued lines or its here-document."""
        pattern = rf"^(?:.*\\\n)*(?:.*{HERE_DOCUMENT}|.+)"
        found = [match[0] for match in re.finditer(pattern, self.text, re.M)]
        if self.language == "console":
            return [command[2:] for command in found if command.startswith("$ ")]
        return [command for command in found if not command.startswith("#")]


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page: str) -> list[Block]:
    found: list[Block] = []
    end = 0
    for fence in FENCE.finditer(page):
        line = page.count("\n", 0, fence.start()) + 1
        block = Block(fence[2], textwrap.dedent(fence[3]), line, fence.span(3), fence[1])
        before = found[-1] if found and not page[end : fence.start()].strip() else None
        if before and before.language == "sh" and not before.quote and not block.language:
            before.quote = block
        else:
            found.append(block)
        end = fence.end()
    return found


def prose(page: str) -> str:
    return FENCE.sub("", page)


def inline_code(page: str) -> list[str]:
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose(page))]
