"""Reads the program's --help, and makes the page of flags from it."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

INTRODUCTION = """# Flags

<!-- Written by `tools/py docs.write` from the program's help. Change the help, not this page. -->

This page lists what `advisor COMMAND --help` prints. Each command's own flags come first. The flags
that several commands take [follow once](#shared-flags). A value with `...` may be repeated.
[Conventions](commands.md) explains how amounts are spelt, the exit codes and `advisor.toml`."""


@dataclass(frozen=True)
class Flag:
    names: tuple[str, ...]
    value: str
    help: str


@dataclass
class Command:
    name: str
    summary: str
    groups: dict[str, list[Flag]]

    def flags(self) -> list[Flag]:
        return [flag for group in self.groups.values() for flag in group]


def entries(program: str, *words: str) -> list[tuple[str, str, str]]:
    """Of a help text: each entry's heading, its name, and what is said of it."""
    text = subprocess.check_output([program, *words, "--help"], text=True)
    columns = Counter(len(start) for start in re.findall(r"^  \S.*?  +", text, re.M))
    column = columns.most_common(1)[0][0]
    found = []
    for heading, body in re.findall(r"^(?!Examples)(\S.*):\n((?:  .*\n)+)", text, re.M):
        for first, more in re.findall(r"^(  \S.*)\n((?:   .*\n)*)", body, re.M):
            # A name that is too long for its column has the line to itself.
            end = column if first[column - 2 : column] == "  " else len(first)
            found.append((heading, first[:end].strip(), " ".join((first[end:] + more).split())))
    return found


def commands(program: str) -> list[Command]:
    found = []
    for _, name, summary in entries(program):
        groups: dict[str, list[Flag]] = {}
        for heading, usage, said in entries(program, *name.split()):
            names, _, value = usage.replace(", -", ",-").partition(" ")
            title = re.split("[:;]", heading)[0]
            groups.setdefault(title, []).append(Flag(tuple(names.split(",")), value, said))
        found.append(Command(name, summary, groups))
    return found


def table(flags: list[Flag]) -> str:
    rows = ["| Flag | Meaning |", "|---|---|"]
    for flag in flags:
        usage = f"{', '.join(flag.names)} {flag.value}".strip()
        cells = (cell.replace("|", "\\|") for cell in (f"`{usage}`", flag.help))
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def page(every: list[Command]) -> str:
    takers: dict[Flag, list[str]] = {}
    headings: dict[Flag, Counter[str]] = {}
    for command in every:
        for heading, group in command.groups.items():
            for flag in group:
                takers.setdefault(flag, []).append(command.name)
                headings.setdefault(flag, Counter())[heading] += 1
    home = {f: headings[f].most_common(1)[0][0] for f, names in takers.items() if len(names) > 1}
    in_help = dict.fromkeys(heading for command in every for heading in command.groups)
    order = [heading for heading in in_help if heading in home.values()]

    parts = [INTRODUCTION]
    for command in every:
        own = [flag for flag in command.flags() if flag not in home]
        homes = {home.get(flag) for flag in command.flags()}
        shared = [link(heading) for heading in order if heading in homes]
        parts += [
            f"## advisor {command.name}",
            f"{command.summary}. Its shared flags are under {listed(shared)}.",
            *([table(own)] if own else []),
        ]
    parts.append("## Shared flags")
    for heading in order:
        parts.append(f"### {heading}")
        by_takers: dict[str, list[Flag]] = {}
        for flag in (flag for flag in home if home[flag] == heading):
            names = listed([f"`{name}`" for name in takers[flag]])
            who = "every command" if len(takers[flag]) == len(every) else names
            by_takers.setdefault(who, []).append(flag)
        for who, group in by_takers.items():
            parts += [f"For {who}:", table(group)]
    return "\n\n".join(parts) + "\n"
