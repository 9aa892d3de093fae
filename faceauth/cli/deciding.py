"""compare, verify, identify."""

from pathlib import Path
from typing import Annotated

import typer

from faceauth.cli.plumbing import Person, Run, command, group
from faceauth.results import Result

app = group("")

Photo = Annotated[Path, typer.Argument(metavar="PHOTO")]
Device = Annotated[str | None, typer.Option(help="The door, for the audit log and the lock.")]


@command(app)
def compare(run: Run, first: Photo, second: Photo) -> bool:
    """Do two photos show the same person? Needs no home and stores nothing."""
    from faceauth import hazmat

    found = hazmat.compare(first, second)
    scores = (
        ""
        if found.score is None
        else f" (score {found.score:.3f}, threshold {found.threshold:.3f})"
    )
    run.show(found, f"{'yes' if found else 'no'}{scores}: {found.explanation}")
    return found.accepted


@command(app)
def verify(run: Run, subject_id: Person, photo: Photo, device: Device = None) -> bool:
    """Is this photo of this person?"""
    return show_result(run, run.auth.verify(subject_id, photo, device=device))


@command(app)
def identify(run: Run, photo: Photo, device: Device = None) -> bool:
    """Who is this, among those who allow identification?"""
    return show_result(run, run.auth.identify(photo, device=device))


def show_result(run: Run, result: Result) -> bool:
    scores = (
        ""
        if result.score is None
        else f" (score {result.score:.3f}, threshold {result.threshold:.3f})"
    )
    wait = f" Retry in {result.retry_after:.0f} s." if result.retry_after else ""
    refused = f"refused: {result.reason}{scores}. {result.hint}{wait}"
    run.show(result, f"accepted: {result.subject_id}{scores}" if result else refused)
    return result.accepted
