"""Holds quoted output to what was printed. A line of `...` stands for lines left out."""

import itertools
import re
import textwrap
from difflib import SequenceMatcher

from .pages import Block

GAP = "..."


def passages(quote: str) -> list[list[str]]:
    """The runs of lines between the gaps, and the gaps themselves."""
    return [list(run) for _, run in itertools.groupby(quote.splitlines(), lambda line: line == GAP)]


def find(passage: list[str], lines: list[str], start: int) -> int | None:
    places = range(start, len(lines))
    return next((at for at in places if lines[at : at + len(passage)] == passage), None)


def most_like(line: str, lines: list[str], start: int) -> int:
    """Figures are what moves most, so the words decide, and the first of them most of all."""

    def likeness(at: int) -> float:
        old, new = (re.sub(r"[\d.,]+", "0", text) for text in (line, lines[at]))
        return SequenceMatcher(None, old, new).ratio() + (old.split()[:1] == new.split()[:1])

    return max(range(start, len(lines)), key=likeness)


def requoted(quote: str, printed: str) -> str:
    """Each passage becomes the printed lines from the one most like its first to its last."""
    lines = printed.splitlines()
    result: list[str] = []
    start = 0
    for passage in passages(quote) or [lines]:
        if passage[:1] == [GAP]:
            result += passage
        elif (at := find(passage, lines, start)) is not None:
            result += passage
            start = at + len(passage)
        elif start < len(lines):
            written = [line for line in passage if line] or passage
            first = most_like(written[0], lines, start)
            start = most_like(written[-1], lines, first) + 1
            while start < len(lines) and lines[start].startswith(" "):  # the rest of an entry
                start += 1
            result += lines[first:start]
    return "".join(f"{line}\n" for line in result)


def with_quotes(page: str, printed: list[tuple[Block, str]]) -> str:
    """The page, with each of these quotes taken afresh from what was printed."""
    for quote, output in reversed(printed):
        text = textwrap.indent(requoted(quote.text, output), quote.indent)
        page = page[: quote.span[0]] + text + page[quote.span[1] :]
    return page
