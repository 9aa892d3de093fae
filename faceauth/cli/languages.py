"""languages."""

from pathlib import Path
from typing import Annotated

import typer

from faceauth._util.files import creating
from faceauth.cli.plumbing import Run, command, group
from faceauth.errors import SettingsError
from faceauth.locales import catalogue
from faceauth.settings import load_settings

app = group("The languages in which people are addressed.")


@command(app, "list", default=True)
def list_languages(run: Run) -> bool:
    """List the languages, and check the home's own files for missing phrases."""
    home = load_settings(run.home).home
    found = [_checked(code, home) for code in catalogue.codes(home)]
    run.table(found, ("Code", "Name", "Problem"), (list(each.values()) for each in found), "")
    return not any(each["problem"] for each in found)


@command(app)
def add(run: Run, code: Annotated[str, typer.Argument(help="Such as it or pt-br.")]) -> None:
    """Write a file of phrases to translate, into the home's `locales` folder."""
    name = f"{catalogue.code_of(code)}.toml"
    path = run.auth.settings.home / catalogue.FOLDER_NAME / name
    path.parent.mkdir(exist_ok=True)
    with creating(path) as file:
        file.write(catalogue.template().encode())
    run.show({"file": path}, f"Translate {path}, then check it with `faceauth languages`.")


def _checked(code: str, home: Path) -> dict[str, str | None]:
    try:
        catalogue.require_whole(code, home)
        name = catalogue.load(code, home)["language"]["name"]
    except SettingsError as error:
        return {"code": code, "name": None, "problem": str(error)}
    return {"code": code, "name": name, "problem": None}
