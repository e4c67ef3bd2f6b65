"""All that a program may rely on, a line for each name.

To pin what is new: PYTHONPATH=tests python -m harness.surface
"""

import inspect
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, get_args, get_origin

import typer.main
from pydantic import BaseModel

import remit
from remit.api.client import TaskOptions
from remit.app import App
from remit.cli.registry import app as cli
from remit.domain import events
from remit.domain.receipt import Receipt
from remit.settings.home import Home
from remit.settings.project import ProjectSettings
from remit.settings.user import Settings
from remit.web.api import NewTicket
from remit.web.routes import make_app

PINNED = Path(__file__).parent.parent / "released/surface.txt"


def present():
    lines = {f"python remit.{name}" for name in remit.__all__}
    lines |= {*_methods(remit.Remit), *_methods(remit.AsyncRemit)}
    lines |= {
        line
        for kind in (remit.Ticket, remit.Event)
        for line in _fields(kind, f"python remit.{kind.__name__}.")
        if not is_demand(line)
    }
    lines |= {*_commands(typer.main.get_command(cli), "command remit"), *_routes()}
    lines |= {
        *_fields(Settings, "config.toml "),
        *_fields(ProjectSettings, "remit.toml "),
        *_fields(Receipt, "receipt "),
    }
    for event in get_args(get_args(events.Event)[0]):
        lines |= set(_fields(event, f"event {event.model_fields['kind'].default}."))
    return lines


def pinned():
    return set(PINNED.read_text().splitlines())


def is_demand(line):
    return line.endswith(" is required")


def breaks_callers(new_line, pinned):
    """Whether the line adds a requirement to a released command or type."""
    owner = re.sub(r"( argument \d+| -\S+|\.?\w+) is required$", "", new_line)
    return is_demand(new_line) and any(line.startswith(owner) and line != owner for line in pinned)


def _commands(command, name):
    yield name
    for place, parameter in enumerate(command.params):
        is_option = parameter.param_type_name == "option"
        for spelling in (*parameter.opts, *parameter.secondary_opts) if is_option else [f"argument {place + 1}"]:
            yield f"{name} {spelling}"
            if parameter.required:
                yield f"{name} {spelling} is required"
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{name} {word}")


def _methods(client):
    for name, method in vars(client).items():
        if name.startswith("_"):
            continue
        yield (prefix := f"python remit.{client.__name__}.{name}")
        for place, parameter in enumerate(list(inspect.signature(method).parameters.values())[1:], 1):
            if parameter.kind is parameter.VAR_KEYWORD:
                yield from (f"{prefix} --{option}" for option in TaskOptions.__annotations__)
                continue
            yield f"{prefix} --{parameter.name}"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{prefix} argument {place} is {parameter.name}"
            if parameter.default is parameter.empty:
                yield f"{prefix} --{parameter.name} is required"


def _routes():
    with tempfile.TemporaryDirectory() as folder:
        app = App(Home(Path(folder, "config.toml"), Path(folder)), Settings())
        document = make_app(SimpleNamespace(app=app), "token", lambda: True).openapi()
    for path, methods in document["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    yield from _fields(NewTicket, "new ticket ")


def _fields(kind, prefix, above=()):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items() if kind not in above else ():
            yield prefix + name
            if field.is_required():
                yield f"{prefix}{name} is required"
            yield from _fields(field.annotation, f"{prefix}{name}.", (*above, kind))
    elif get_origin(kind) is Literal:
        yield from (f"{prefix.removesuffix('.')} = {value}" for value in get_args(kind))
    else:
        for inner in get_args(kind):
            yield from _fields(inner, prefix, above)


if __name__ == "__main__":
    kept = {line for line in pinned() if not is_demand(line)}
    PINNED.write_text("".join(f"{line}\n" for line in sorted(kept | present())))
