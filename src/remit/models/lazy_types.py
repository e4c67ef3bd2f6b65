"""Loads each of the OpenAI SDK's types on first use. Those that no call needs are a third of its loading time.

It changes how modules are imported, so it is for the model process alone.
"""

import ast
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

_PACKAGES = re.compile(r"openai\.types(\.\w+)*")


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _PACKAGES.fullmatch(name) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """A package that does more than pass on its modules' names is loaded as usual."""
        if (exports := _exports(self.get_source(self.name) or "")) is None:
            super().exec_module(module)
            return

        def load(name: str) -> object:
            if name in exports:
                source, original = exports[name]
                return vars(module).setdefault(name, getattr(import_module(source, self.name), original))
            if find_spec(f"{self.name}.{name}"):
                return import_module(f"{self.name}.{name}")
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = load


def _exports(source: str) -> dict[str, tuple[str, str]] | None:
    """By name, the module that it comes from and its name there. None if the source has any other statement."""
    exports: dict[str, tuple[str, str]] = {}
    for statement in ast.parse(source).body:
        if not (isinstance(statement, ast.ImportFrom) and statement.module) or statement.names[0].name == "*":
            return None
        origin = "." * statement.level + statement.module
        exports |= {alias.asname or alias.name: (origin, alias.name) for alias in statement.names}
    return exports
