"""enroll, sync, badge."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faceauth._util.files import creating
from faceauth.cli import bulk_report
from faceauth.cli.consent import METHODS, Adult, Born, GivenAt, Guardian, Scopes
from faceauth.cli.deciding import CameraOption, Device, Photo, Video, prompt, show_result
from faceauth.cli.plumbing import Person, Run, command, group, progress, words
from faceauth.cli.roster_options import Column, Encoding, Order, Sheet, Status, open_roster
from faceauth.errors import InputError
from faceauth.results import Enrollment
from faceauth.rosters.folders import attach_photos, photos_in, read_folders, sample
from faceauth.rosters.rows import RosterRow
from faceauth.vocabulary import ConsentMethod, Scope

if TYPE_CHECKING:
    from faceauth.enrollment.sync import SyncReport

app = group("")
badge_app = group("Templates that people carry as a QR code.")

Replace = Annotated[
    bool, typer.Option("--replace", help="Destroy the old template and start afresh.")
]


@command(app)
def enroll(
    run: Run,
    subject_id: Annotated[str | None, typer.Argument(metavar="ID")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(help="Three or more is best.")] = None,
    method: Annotated[
        str | None, typer.Option("--consent", help=f"Record consent too: {METHODS}")
    ] = None,
    scopes: Scopes = None,
    given_at: GivenAt = None,
    born: Born = None,
    guardian: Guardian = None,
    adult: Adult = False,
    replace: Replace = False,
    video: Video = None,
    camera: CameraOption = None,
    folder: Annotated[
        Path | None, typer.Option(help="Enrol many: photos or subfolders, named by ID.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(help="Enrol many from a CSV or .xlsx file.")
    ] = None,
    encoding: Encoding = "utf-8",
    date_order: Order = None,
    column: Column = None,
    status: Status = None,
    sheet: Sheet = None,
    report: Annotated[Path | None, typer.Option(help="Save the report on each row as CSV.")] = None,
) -> bool:
    """Enrol a person from photos, a video or a camera, or many from a folder or a roster."""
    chosen = words(scopes or ["verify"])
    if roster or folder:
        if subject_id or video or camera or replace or born or guardian or adult:
            raise InputError(
                "an ID, a video, --replace, --born, --guardian and --adult are for one person, not for many"
            )
        rows: list[RosterRow] = []
        if roster:
            rows = open_roster(roster, encoding, date_order, column, status, sheet)
        if roster and folder:
            attach_photos(rows, folder)
        elif folder:
            rows = read_folders(folder)
        return _enroll_many(run, rows, method, chosen, given_at, report)
    if subject_id is None or sum(map(bool, (photos, video, camera))) != 1:
        raise InputError(
            "give a person's ID and then their photos, --video or --camera; or use --folder or --roster"
        )
    if method:
        run.auth.grant_consent(
            subject_id,
            ConsentMethod.parse(method),
            map(Scope.parse, chosen),
            given_at=given_at,
            born=born,
            guardian=guardian,
            adult=adult,
        )
    elif scopes or given_at or born or guardian or adult:
        raise InputError("--scope, --date, --born, --guardian and --adult need --consent")
    if camera:
        from faceauth.vision.cameras import Camera

        with Camera(camera, rotate=run.auth.settings.rotate) as source:
            enrolment = run.auth.enroll_video(subject_id, source, replace=replace, on_prompt=prompt)
    elif video:
        enrolment = run.auth.enroll_video(subject_id, video, replace=replace)
    else:
        enrolment = run.auth_to_decide.enroll(subject_id, photos_at(photos or []), replace=replace)
    run.show(enrolment, *described(enrolment))
    return True


@command(app)
def allow_duplicate(run: Run, subject_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Let a person enrol once although their face is enrolled already, as a twin's is."""
    run.auth.allow_duplicate(subject_id)
    run.show({"allowed": subject_id}, f"{subject_id} may now enrol.")


@command(app)
def duplicates(run: Run) -> bool:
    """List the IDs that share a face. Exits with 1 if there are any."""
    report = run.auth.duplicates()
    run.show(
        report,
        *(f"{pair.first} and {pair.second}: score {pair.score:.2f}" for pair in report.pairs),
        f"Pairs: {len(report.pairs)}. Searched: {report.searched}. "
        f"Could not be searched: {report.unsearched}.",
    )
    return not report.pairs


@command(app)
def sync(
    run: Run,
    roster: Path,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    most_leavers: Annotated[
        int | None, typer.Option(min=0, help="Allow this many to be erased.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(help="The roster is of this site alone: suspend who is missing.")
    ] = None,
    encoding: Encoding = "utf-8",
    date_order: Order = None,
    column: Column = None,
    status: Status = None,
    sheet: Sheet = None,
) -> bool:
    """Erase people who are no longer on the roster, and take on its end dates."""
    rows = open_roster(roster, encoding, date_order, column, status, sheet)
    report = run.auth.sync(rows, dry_run=dry_run, most_leavers=most_leavers, site=site)
    run.show(report, *_sync_lines(report))
    return not report.blocked


@command(badge_app)
def issue(
    run: Run,
    subject_id: Person,
    photos: list[Path],
    qr: Annotated[Path | None, typer.Option(help="Save the QR code as PNG.")] = None,
    valid_for: str = "1 year",
    replace: Replace = False,
) -> None:
    """Enrol a person onto a badge. No template is kept."""
    import segno

    with ExitStack() as stack:
        file = stack.enter_context(creating(qr)) if qr else None
        badge = run.auth.issue_badge(
            subject_id, photos_at(photos), valid_for=valid_for, replace=replace
        )
        if file:
            segno.make_qr(badge.text, error="m").save(file, kind="png", scale=8)
    where = f"The QR code is in {qr}. Delete it once it is handed over." if qr else badge.text
    run.show(
        badge, *described(badge.enrollment), f"Valid until {badge.expires_at:%Y-%m-%d}.", where
    )


@command(badge_app)
def verify(
    run: Run,
    text: Annotated[str, typer.Argument(help="What the scanner read.")],
    photo: Photo,
    device: Device = None,
) -> bool:
    """Is this photo of the badge's holder?"""
    return show_result(run, run.auth_to_decide.verify_badge(text, photo, device=device))


@command(badge_app)
def revoke(run: Run, subject_id: Person) -> None:
    """Make every copy of a person's badge unreadable."""
    run.auth.revoke_badge(subject_id)
    run.show({"subject_id": subject_id, "revoked": True}, f"Revoked the badge of {subject_id}.")


def _enroll_many(
    run: Run,
    rows: list[RosterRow],
    method: str | None,
    scopes: list[str],
    given_at: str | None,
    report: Path | None,
) -> bool:
    with ExitStack() as stack:
        file = stack.enter_context(creating(report)) if report else None
        with progress(len(rows), "Enrolling") as advance:
            reports = run.auth.enroll_many(
                rows,
                method=ConsentMethod.parse(method) if method else None,
                scopes=map(Scope.parse, scopes),
                given_at=given_at,
                on_row=advance,
            )
        if file:
            file.write(bulk_report.as_csv(reports))
    run.show(list(reports), *bulk_report.as_lines(reports))
    return all(each.outcome != "failed" for each in reports)


def _sync_lines(report: "SyncReport") -> Iterator[str]:
    if report.blocked:
        yield f"A real run would be refused: {report.blocked}."
    yield from (f"leaver: {name}" for name in report.leavers)
    yield from (f"invitation ended: {name}" for name in report.uninvited)
    yield from (f"suspended: {name}" for name in report.suspended)
    yield from (f"end date: {name}: {when or 'none'}" for name, when in report.end_dates.items())
    yield from (f"not enrolled: {name}" for name in report.not_enrolled)
    remarks = {
        "Still ended, until `faceauth end` gives access back": report.still_ended,
        "Still suspended, until `faceauth resume`": report.still_suspended,
        "Left alone, with no site": report.no_site,
        "Left alone, at another site": report.elsewhere,
    }
    yield from (f"{remark}: {', '.join(names)}" for remark, names in remarks.items() if names)
    totals = (
        f"Leavers: {len(report.leavers)}. End dates: {len(report.end_dates)}. "
        f"Suspended: {len(report.suspended)}. Details: {len(report.details)}."
    )
    yield f"{totals} This was a dry run: nothing changed." if report.dry_run else totals


def photos_at(paths: list[Path]) -> list[Path]:
    """A folder that holds more photos than an enrolment takes is sampled."""
    photos = [photo for path in paths for photo in (photos_in(path) if path.is_dir() else [path])]
    return sample(photos) if any(map(Path.is_dir, paths)) else photos


def described(enrolment: Enrollment) -> list[str]:
    lines = [
        f"{photo.photo}: {'used' if photo.used else f'not used. {photo.hint}'}"
        for photo in enrolment.photos
    ]
    if enrolment.unsearched:
        lines.append(f"People who could not be searched for this face: {enrolment.unsearched}.")
    return [
        *lines,
        f"Enrolled {enrolment.subject_id}. Photos: {enrolment.photo_count}. {enrolment.advice}".rstrip(),
    ]
