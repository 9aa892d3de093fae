"""HR's file, uploaded: what it would change, applying it, and inviting its newcomers."""

import hashlib
from dataclasses import replace
from itertools import chain
from typing import Annotated

import pydantic_core
from fastapi import APIRouter, File, Request, Response, UploadFile
from pydantic import BaseModel, Field

from faceauth._util.details import Details
from faceauth.access import mail_merge
from faceauth.access.roster_links import RosterLinks, not_yet_asked
from faceauth.auth import FaceAuth, services_of
from faceauth.enrollment.sync import SyncReport
from faceauth.errors import RefusedError
from faceauth.rosters.reader import read_roster, word_pairs
from faceauth.rosters.rows import Roster, RosterRow
from faceauth.server import problems
from faceauth.server.admin_links import service_url
from faceauth.server.service import Admin, Body, Flag
from faceauth.vocabulary import LinkKind

MAX_NAMED = 100  # In each of a report's lists.
_NO_LIMIT = 2**53

router = APIRouter(prefix="/v1", tags=["rosters"], responses=problems.RESPONSES)


class Upload(Body):
    roster: UploadFile = Field(description="A CSV file or an .xlsx workbook.")
    site: str | None = Field(None, description="Leaves the people of other sites alone.")
    encoding: str = "utf-8"
    date_order: str | None = None
    sheet: str | None = None
    column: list[str] = Field([], description="What a column holds, as `Badge=id`.")
    status: list[str] = Field([], description="What a status means, as `T=left`.")

    def read(self) -> Roster:
        return read_roster(
            self.roster.file.read(),
            encoding=self.encoding,
            date_order=self.date_order,
            sheet=self.sheet,
            columns=word_pairs(self.column, "Exit Date=end_date"),
            statuses=word_pairs(self.status, "T=left"),
        )


class Sync(Upload):
    dry_run: Flag = False
    most_leavers: int | None = Field(None, ge=0, le=_NO_LIMIT)
    fingerprint: str | None = Field(
        None, description="A dry run's. Nothing changes unless the changes are still the same."
    )


class Invitations(Upload):
    valid_for: str = "3 days"


class Synced(BaseModel):
    report: SyncReport
    fingerprint: str
    too_many: bool = Field(description="Whether only the number of leavers blocks it.")
    to_invite: int = Field(description="How many links `/v1/links/roster` would issue.")
    names: dict[str, str] = Field(description=f"By ID, for the first {MAX_NAMED} of each list.")


@router.post("/sync")
async def sync(caller: Admin, upload: Annotated[Sync, File()]) -> Synced:
    """Erase leavers, and take on the roster's end dates, statuses and details."""
    return await caller.call(_sync, caller.auth, upload)


@router.post(
    "/links/roster", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
async def invite(
    caller: Admin, upload: Annotated[Invitations, File()], request: Request
) -> Response:
    """Links for a mail merge, for those on the roster who are new or whose link has expired."""
    sheet = await caller.call(_invite, caller.auth, upload, service_url(caller, request))
    return Response(sheet, media_type="text/csv")


def _sync(auth: FaceAuth, upload: Sync) -> Synced:
    rows = upload.read()
    rosters = services_of(auth).roster_sync
    preview = rosters.preview(rows, max_leavers=upload.most_leavers, site=upload.site)
    report = preview.report
    fingerprint = _fingerprint(report)
    names = _names(auth, rows, report)
    if not upload.dry_run:
        if upload.fingerprint not in (None, fingerprint):
            raise RefusedError("nothing was changed: the records have moved on; preview it again")
        report = rosters.apply(preview)
    newcomers = [] if report.blocked and not preview.too_many else _newcomers(auth, rows, report)
    return Synced(
        report=report,
        fingerprint=fingerprint,
        too_many=preview.too_many,
        to_invite=len(_links_for(auth, newcomers).invitees()),
        names=names,
    )


def _invite(auth: FaceAuth, upload: Invitations, service: str) -> bytes:
    rows = upload.read()
    report = auth.sync(rows, dry_run=True, most_leavers=_NO_LIMIT, site=upload.site)
    if report.blocked:
        raise RefusedError(f"no link was issued: {report.blocked}")
    listed = _links_for(auth, [_at(upload.site, row) for row in _newcomers(auth, rows, report)])
    if not listed.invitees():
        raise RefusedError("everyone on this roster has answered, or holds a link")
    links = auth.links.issue(listed.invitees(), valid_for=upload.valid_for)
    listed.take_end_dates()
    return mail_merge.as_csv(mail_merge.rows_of(links, service, auth.settings.zone))


def _newcomers(auth: FaceAuth, rows: Roster, report: SyncReport) -> list[RosterRow]:
    deployment = services_of(auth).deployment
    wanted = not_yet_asked(deployment, report.not_enrolled)
    return [row for row in rows if deployment.subject(row.subject_id).name in wanted]


def _links_for(auth: FaceAuth, rows: list[RosterRow]) -> RosterLinks:
    return RosterLinks(services_of(auth).deployment, rows, LinkKind.ENROLL)


def _at(site: str | None, row: RosterRow) -> RosterRow:
    details = row.details
    return replace(row, details=Details(details.name, details.email, details.site or site))


def _fingerprint(report: SyncReport) -> str:
    changes = (report.leavers, report.uninvited, report.suspended, report.end_dates, report.details)
    return hashlib.sha256(pydantic_core.to_json(changes)).hexdigest()


def _names(auth: FaceAuth, rows: Roster, report: SyncReport) -> dict[str, str]:
    services = services_of(auth)
    lists = (
        report.leavers,
        report.uninvited,
        report.suspended,
        tuple(report.end_dates),
        report.details,
        report.still_ended,
        report.still_suspended,
        report.no_site,
        report.elsewhere,
        report.not_enrolled,
    )
    listed = {row.subject_id: row.details.name for row in rows}
    names = {}
    for subject_id in chain.from_iterable(each[:MAX_NAMED] for each in lists):
        person = services.people.find(services.deployment.subject(subject_id))
        if name := listed.get(subject_id) or (person.name if person else None):
            names[subject_id] = name
    return names
