"""compare, verify, identify."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faceauth._util.safe_text import for_terminal
from faceauth.cli.plumbing import Person, Run, command, group
from faceauth.errors import InputError
from faceauth.results import Prompt, Result
from faceauth.settings import FILE_NAME, load_settings

if TYPE_CHECKING:
    from collections.abc import Iterator

    from faceauth.vision.decode import ImageInput

app = group("")

Photo = Annotated[Path, typer.Argument(metavar="PHOTO")]
Device = Annotated[str | None, typer.Option(help="The door, for the audit log and the lock.")]

Video = Annotated[Path | None, typer.Option(help="A video file.")]
CameraOption = Annotated[
    str | None, typer.Option(help="A webcam's number, such as 0, an rtsp:// address, or picamera.")
]
Passive = Annotated[bool, typer.Option("--liveness", help="Add the passive check.")]


@command(app)
def compare(run: Run, first: Photo, second: Photo) -> bool:
    """Do two photos show the same person? Uses the home's threshold, if there is one. Stores nothing."""
    from faceauth.cli.head_start import load_embedder_meanwhile

    settings = load_settings(run.home)
    load_embedder_meanwhile(settings)
    if (settings.home / FILE_NAME).exists():
        from faceauth.matching.pairs import compare_photos

        model = run.services.faces.loader.current()
        phrases = run.services.deployment.phrases
        engine = model.examiner.engine
        found = compare_photos(engine, model.scorer, model.threshold, phrases, first, second)
    else:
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
def verify(
    run: Run,
    subject_id: Person,
    photo: Annotated[Path | None, typer.Argument(metavar="PHOTO")] = None,
    video: Video = None,
    camera: CameraOption = None,
    challenge: Annotated[bool, typer.Option(help="With --camera, prompt for random steps.")] = True,
    answer: Annotated[
        str | None, typer.Option(help="The ID of the challenge that --video answers.")
    ] = None,
    liveness: Passive = False,
    device: Device = None,
) -> bool:
    """Is this photo, video or camera of this person?"""
    if sum(each is not None for each in (photo, video, camera)) != 1 or (answer and not video):
        raise InputError("give one of a PHOTO, --video or --camera; --answer goes with --video")
    auth = run.auth_to_decide
    if camera is not None:
        result = auth.authenticate(
            subject_id, camera, prompt, challenge=challenge, liveness=liveness, device=device
        )
    else:
        result = auth.verify(
            subject_id, photo or _frames(video), liveness=liveness, challenge=answer, device=device
        )
    return show_result(run, result)


@command(app)
def challenge(run: Run, subject_id: Person, device: Device = None) -> bool:
    """Draw the steps for a person to record. Answer with `verify --video FILE --answer ID`."""
    drawn = run.auth.challenge(subject_id, device=device)
    if drawn.refusal is not None:
        return show_result(run, drawn.refusal)
    run.show(drawn, *drawn.prompts, f"ID: {drawn.id}")
    return True


@command(app)
def identify(run: Run, photo: Photo, liveness: Passive = False, device: Device = None) -> bool:
    """Who is this, among those who allow identification?"""
    return show_result(run, run.auth_to_decide.identify(photo, liveness=liveness, device=device))


@command(app)
def expression(
    run: Run, subject_id: Person, file: Annotated[Path, typer.Argument(metavar="PHOTO_OR_VIDEO")]
) -> bool:
    """Estimate the expression of someone who allows it. It is not stored, and decides nothing."""
    found = run.auth_to_decide.expression(subject_id, file)
    likeliest = sorted(found.probabilities.items(), key=lambda each: -each[1])[:3]
    shares = ", ".join(f"{label} {share:.0%}" for label, share in likeliest)
    masked = ", masked" if found.masked else ""
    lines = [
        f"{found.label}{masked} ({shares})" if found.label else f"{found.reason}: {found.hint}"
    ]
    if found.movements:
        amounts = asdict(found.movements).items()
        moved = [
            f"{name.replace('_', ' ')} {amount:.1f}" for name, amount in amounts if amount >= 0.1
        ]
        lines.append(f"Movements: {', '.join(moved) or 'none'}.")
    if timing := found.timing:
        lines.append(
            f"Onset at {timing.onset:.2f} s, peak at {timing.peak:.2f} s, offset at {timing.offset:.2f} s."
        )
    if smile := found.smile:
        lines.append(
            f"A smile of {smile.duration:.2f} s, asymmetry {smile.asymmetry:+.2f}. --json gives more."
        )
    run.show(found, *lines)
    return found.label is not None


def prompt(shown: Prompt) -> None:
    typer.echo(for_terminal(str(shown)), err=True)


def _frames(video: Path | None) -> "Iterator[ImageInput]":
    """Read as video whatever the file's suffix."""
    from faceauth.vision.sources import frames_of

    return frames_of(video or ())


def show_result(run: Run, result: Result) -> bool:
    scores = (
        ""
        if result.score is None
        else f" (score {result.score:.3f}, threshold {result.threshold:.3f})"
    )
    checks = f", live by {' and '.join(result.liveness.checks)}" if result.liveness else ""
    wait = f" Retry in {result.retry_after:.0f} s." if result.retry_after else ""
    refused = f"refused: {result.reason}{scores}. {result.hint}{wait}"
    run.show(result, f"accepted: {result.subject_id}{scores}{checks}" if result else refused)
    return result.accepted
