"""What the loops around a backward pass say of the job's length, read from the script's source."""

from __future__ import annotations

import ast
import contextlib
import linecache
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from . import outbox

EPOCH = re.compile(r"epoch|^ep?$", re.IGNORECASE)
STEP = re.compile(r"(^|[._])(step|iter|iteration|update|it)s?($|_num|_count|_idx)", re.IGNORECASE)


def _value(node: ast.expr, frame: FrameType) -> Any:
    return eval(ast.unparse(node), {**frame.f_globals, **frame.f_locals})


@dataclass
class Count:
    """A variable of the script that ends the job, or an epoch, when it has risen so often."""

    variable: ast.expr
    frame: FrameType
    rises: int
    is_in_epoch: bool = False
    values: list[Any] = field(default_factory=list)  # at each batch

    def look(self) -> None:
        with contextlib.suppress(Exception):
            self.values.append(_value(self.variable, self.frame))

    def batches(self, accumulation: int) -> int:
        """One that has not been seen to rise at every batch counts updates."""
        rises_always = len(self.values) > 2 and len(set(self.values[:3])) == 3
        return self.rises * (1 if rises_always else accumulation)


@dataclass
class Loop:
    node: ast.For | ast.While
    frame: FrameType

    def name(self) -> str:
        return ast.unparse(self.node.target) if isinstance(self.node, ast.For) else ""

    def place(self) -> str:
        return outbox.line_of(self.frame.f_code.co_filename, self.node.lineno)

    def length(self) -> int | None:
        """Of a range or a list, under any progress bar. No other call is run again."""
        if not isinstance(self.node, ast.For):
            return None
        with contextlib.suppress(Exception):
            calls = [node for node in ast.walk(self.node.iter) if isinstance(node, ast.Call)]
            for call in calls:
                if ast.unparse(call.func).endswith("range"):
                    return len(range(*(_value(bound, self.frame) for bound in call.args)))
            items = None if calls else _value(self.node.iter, self.frame)
            items = getattr(items, "iterable", items)
            if isinstance(items, (list, tuple, range)):
                return len(items)
        return None

    def exits(self) -> Iterator[ast.expr]:
        """The conditions on which it is left."""
        if isinstance(self.node, ast.While):
            yield self.node.test
        for node in ast.walk(self.node):
            if isinstance(node, ast.If) and any(
                isinstance(s, (ast.Break, ast.Return)) for s in node.body
            ):
                yield node.test

    def limits(self) -> Iterator[tuple[ast.expr, int]]:
        """Each variable that is compared with a limit there, and how far it is from that."""
        for test in self.exits():
            for node in ast.walk(test):
                with contextlib.suppress(Exception):
                    if isinstance(node, ast.Compare) and "(" not in ast.unparse(node):
                        now, limit = (
                            _value(side, self.frame) for side in (node.left, *node.comparators)
                        )
                        if type(now) is int and now < limit < math.inf:
                            yield node.left, int(limit - now)


def loops_in(frame: FrameType) -> list[Loop]:
    """Those around the frame's line, the outermost first."""
    tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))
    loops = [node for node in ast.walk(tree) if isinstance(node, (ast.For, ast.While))]
    return [
        Loop(node, frame)
        for node in loops
        if node.lineno <= frame.f_lineno <= (node.end_lineno or 0)
    ]


def repeats_of(loops: list[Loop]) -> int:
    """Of loops around the whole of the training, as over folds or seeds."""
    for loop in loops:
        if loop.length() is None and isinstance(loop.node, ast.For):
            outbox.note("rehearsal-unread-loop", where=loop.place())
        elif (length := loop.length() or 1) > 1:
            outbox.note("rehearsal-repeats", number=length, where=loop.place())
    return math.prod(loop.length() or 1 for loop in loops)


def _is_of_epochs(loop: Loop, inner: list[Loop], has_loader: bool) -> bool:
    """By its name; or, where no name says anything, by lying around the loop over the loader."""
    if any(EPOCH.search(each.name()) or STEP.search(each.name()) for each in [loop, *inner]):
        return bool(EPOCH.search(loop.name()))
    return has_loader and any(each.name() and each.length() is None for each in inner)


def _is_of_steps(loop: Loop, inner: list[Loop], has_loader: bool) -> bool:
    if any(EPOCH.search(each.name()) or STEP.search(each.name()) for each in [loop, *inner]):
        return bool(STEP.search(loop.name()))
    return not has_loader


@dataclass
class Loops:
    epochs: int | None = None
    counts: list[Count] = field(default_factory=list)  # that can end them sooner
    repeats: int = 1
    place: str = ""

    def add(self, loop: Loop, inner: list[Loop], has_loader: bool) -> None:
        length = loop.length()
        if length and isinstance(loop.node, ast.For) and not self.counts:
            if not self.epochs and _is_of_epochs(loop, inner, has_loader):
                self.epochs = length
            elif _is_of_steps(loop, inner, has_loader):
                self.counts.append(Count(loop.node.target, loop.frame, length, bool(self.epochs)))
        targets = re.findall(r"\w+", " ".join(each.name() for each in [loop, *inner]))
        for variable, rises in loop.limits():
            if STEP.search(name := ast.unparse(variable)):
                starts_anew = bool(self.epochs) and name in targets
                self.counts.append(Count(variable, loop.frame, rises, starts_anew))
            elif EPOCH.search(name):
                self.epochs = min(self.epochs or rises, rises)


def read_loops(loops: list[Loop], has_loader: bool) -> Loops:
    found = Loops()
    for place, loop in enumerate(loops):
        found.add(loop, loops[place + 1 :], has_loader)
        if not found.place and (found.epochs or found.counts):
            found.repeats, found.place = repeats_of(loops[:place]), loop.place()
    return found
