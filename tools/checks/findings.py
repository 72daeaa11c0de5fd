"""Checks that each Finding has a sentence, with the details that the sentence asks for.

Many are errors that no test provokes, and a missing row would show only when a user met one.
"""

import re
from collections.abc import Iterator

from .source import STRING, Source

CODE = r'"([a-z0-9]+(?:-[a-z0-9]+)*)"'
WITH_DETAILS = rf"\{{\s*{CODE},\s*(?=\{{\s*[{{}}])"
# A code alone looks like a list of one word, so what comes before it must show what it is.
BARE = rf"(?:Finding(?: \w+)?|(?:fail|in_words|warnings\.push_back)\()\s*\{{\s*{CODE}\s*\}}"


def detail_names(code: str, start: int) -> set[str]:
    """Of the list that opens at `start`."""
    names, depth = set(), 0
    for token in re.finditer(rf"{STRING}|[{{}}]", code[start:]):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            break
        if depth == 2 and token[0] == "{":
            name = re.match(r'\s*"(\w+)"', code[start + token.end() :])
            names |= {name[1]} if name else set()
    return names


def findings_in(source: Source) -> Iterator[tuple[str, set[str]]]:
    code = source.code
    for found in re.finditer(WITH_DETAILS, code):
        yield found[1], detail_names(code, found.end())
    for found in re.finditer(BARE, code):
        yield found[1], set()


def wording_faults(files: list[Source]) -> Iterator[str]:
    tables = [source for source in files if source.path.parent.name == "sentences"]
    others = [source for source in files if source not in tables]
    sentences: dict[str, str] = {}
    for table in tables:
        for code, sentence in re.findall(rf"\{{{CODE},\s*({STRING})\}}", table.code):
            if code in sentences:
                yield f"{table.path}: {code} has two sentences"
            sentences[code] = sentence
    for source in others:
        for code, given in findings_in(source):
            if code not in sentences:
                yield f"{source.path}: {code} has no row in src/output/text/sentences"
            elif lacking := set(re.findall(r"(?<!\{)\{(\w+)[:}]", sentences[code])) - given:
                yield f"{source.path}: the sentence of {code} needs the detail {min(lacking)}"
    named = {code for source in others for code in re.findall(CODE, source.code)}
    # These are looked up by the name of a saving.
    for code in sorted(code for code in sentences.keys() - named if not code.startswith("change-")):
        yield f"src/output/text/sentences: nothing makes {code}"
