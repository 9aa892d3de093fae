"""Finds and runs a command. Loading them all takes longer than many of them take to run."""

import sys
from importlib import import_module
from typing import NoReturn

import typer

from faceauth.cli.plumbing import fail, group
from faceauth.errors import FaceAuthError

SUMMARY = (
    "Face authentication with consent, encryption and an audit log. Exit 0: yes, 1: no, 2: error."
)
# The modules whose `app` holds plain commands, in the order of the help.
_MODULES = (
    "deciding",
    "setup",
    "consent",
    "people",
    "enrolling",
    "serving",
    "watching",
    "evaluating",
    "camera_fit",
    "backups",
)
# The commands that have subcommands, each with its module and its name there.
_GROUPS = {
    "badge": ("enrolling", "badge_app"),
    "audit": ("audit", "app"),
    "requests": ("requests", "app"),
    "policy": ("policy", "app"),
    "keys": ("keys", "app"),
    "api-keys": ("serving", "keys_app"),
    "languages": ("languages", "app"),
    "links": ("serving", "links_app"),
    "models": ("setup", "models_app"),
}


def run(arguments: list[str]) -> NoReturn:
    """Any fault exits with 2, so that a script never takes a crash for a yes or a no."""
    try:
        sys.exit(_app_for(arguments[0])(arguments, prog_name="faceauth", standalone_mode=False))
    except FaceAuthError as error:
        fail(error, str(error))
    except typer.Abort as error:
        fail(error, "cancelled; nothing was changed")
    except typer.TyperException as error:
        fail(error, f"{' '.join(error.format_message().split()).rstrip('.')}; see --help")
    except Exception as error:
        fail(error, f"unexpected {type(error).__name__}: {error}")


def whole_app() -> typer.Typer:
    app = group(SUMMARY)
    for module in _MODULES:
        app.add_typer(_load(module))
    for name, place in _GROUPS.items():
        app.add_typer(_load(*place), name=name)
    return app


def _app_for(name: str) -> typer.Typer:
    """With only the named command, if there is one."""
    app = group(SUMMARY)
    app.callback()(lambda: None)  # Or a lone command would not take its name.
    if name in _GROUPS:
        app.add_typer(_load(*_GROUPS[name]), name=name)
        return app
    for module in _MODULES:
        for command in _load(module).registered_commands:
            if command.name == name:
                app.registered_commands.append(command)
                return app
    return whole_app()


def _load(module: str, name: str = "app") -> typer.Typer:
    app: typer.Typer = getattr(import_module(f"faceauth.cli.{module}"), name)
    return app
