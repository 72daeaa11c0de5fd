"""Changes to the user's libraries, made in memory as each is imported."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ClassMethodDescriptorType
from typing import Any

Patch = Callable[[Any], None]


class _Finder:
    """Lets the usual finders load a module, and patches it before its importer sees it."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[Patch]] = {}
        self.finding: set[str] = set()
        self.on_finding: dict[str, Callable[[], None]] = {}

    def find_spec(self, name: str, *_where: Any) -> ModuleSpec | None:
        if name not in self.waiting or name in self.finding:
            return None
        self.on_finding.get(name, lambda: None)()
        self.finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.finding.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                for patch in self.waiting.pop(module.__name__, []):
                    patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def once_imported(name: str, patch: Patch, before: Callable[[], None] = lambda: None) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.on_finding[name] = before
    _finder.waiting.setdefault(name, []).append(patch)


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function that takes the place of `owner.name`, and is given the original first.

    Libraries differ by version, so a name that is not there is passed over.
    """

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name, None)
        if original is None:
            return
        stored = inspect.getattr_static(owner, name, None)
        is_of_class = isinstance(stored, (classmethod, ClassMethodDescriptorType))

        def unbound(kind: type, /, *args: Any, **kwargs: Any) -> Any:
            return stored.__get__(None, kind)(*args, **kwargs)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(unbound if is_of_class else original, *args, **kwargs)

        setattr(owner, name, classmethod(patched) if is_of_class else patched)

    return install


def answer(owner: Any, names: str, value: Any = None) -> None:
    """Makes each of these functions do nothing but return `value`."""
    for name in names.split():
        around(owner, name)(lambda *_args, **_kwargs: value)
