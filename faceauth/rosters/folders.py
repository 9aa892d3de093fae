"""A folder that holds one subfolder of photos for each person."""

from pathlib import Path

from faceauth.errors import InputError
from faceauth.rosters.rows import RosterRow, photos_in

_NOT_PEOPLE = (".", "__MACOSX", "@eaDir")


def read_folders(folder: str | Path) -> list[RosterRow]:
    """Each subfolder's name is a person's ID."""
    try:
        people = sorted(
            p for p in Path(folder).iterdir() if p.is_dir() and not p.name.startswith(_NOT_PEOPLE)
        )
        rows = [RosterRow(f"{person.name}/", person.name, photos_in(person)) for person in people]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    if not rows:
        raise InputError(
            f"{folder} has no subfolders; give each person a folder named with their ID"
        )
    return rows
