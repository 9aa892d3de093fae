"""Browser checks: what an app's server calls with its key, and the browser with its token."""

from datetime import datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response, WebSocket
from pydantic import BaseModel, Field, StrictBool
from starlette.requests import HTTPConnection

from faceauth.access import origins
from faceauth.access.check_runs import CheckRuns
from faceauth.access.checks import MAX_STATE_CHARACTERS, CheckResult
from faceauth.access.progress import Progress
from faceauth.access.signup import Invitation, Signed
from faceauth.auth import services_of
from faceauth.server import camera_socket, problems
from faceauth.server.handover import Handover, handover, service_url
from faceauth.server.languages import Spoken
from faceauth.server.link_routes import Agreement, Choice
from faceauth.server.service import AtCamera, AtDoor, Body, Caller, SubjectId, Visitor
from faceauth.vocabulary import CheckKind

_for_apps = APIRouter(prefix="/v1/checks", tags=["app"], responses=problems.RESPONSES)
_for_browsers = APIRouter(prefix="/v1/browser", include_in_schema=False)


class Bound(Body):
    kind: CheckKind = CheckKind.VERIFY
    state: str = Field(
        min_length=1,
        max_length=MAX_STATE_CHARACTERS,
        description="Ties the check to the app's session.",
    )


class NewCheck(Bound):
    subject_id: SubjectId
    return_to: str | None = Field(None, description="Where faceauth's page sends the browser.")
    origin: str | None = Field(None, description="Instead, that of the page with the element.")
    replace: StrictBool = Field(False, description="Only with an admin's key.")


class CreatedCheck(BaseModel):
    id: str
    token: str
    url: str | None
    expires_at: datetime


class Collection(Bound):
    id: str


@_for_apps.post("")
async def create_check(caller: AtDoor, wanted: NewCheck, request: Request) -> CreatedCheck:
    """Keep `id` on the server. Send the browser to `url`, or give `token` to the element."""
    if wanted.replace and not caller.holder.is_admin:
        raise HTTPException(403, "only an admin's key may replace a face")
    create = partial(caller.auth.checks.create, device=caller.key.name)
    check = await caller.call(create, **wanted.model_dump())
    url = check.url(service_url(request)) if wanted.return_to else None
    return CreatedCheck(id=check.id, token=check.token, url=url, expires_at=check.expires_at)


@_for_apps.post("/collect")
async def collect_check(caller: AtDoor, wanted: Collection) -> CheckResult:
    """The result, once. Treat anything but `accepted` as a no."""
    result = await caller.call(
        caller.auth.checks.collect, wanted.id, wanted.kind, state=wanted.state
    )
    caller.service.metrics.decided(f"check_{wanted.kind}", accepted=result.accepted)
    return result


@_for_browsers.options("/{_}")
async def preflight(_: str) -> Response:
    """Any origin may ask. The routes below compare it with the check's own."""
    headers = {"access-control-allow-headers": "authorization, content-type"}
    return Response(status_code=204, headers=headers | {"access-control-max-age": "600"})


@_for_browsers.post("/progress")
async def progress_of_check(caller: Visitor, request: Request) -> Progress:
    runs = await _runs_for(caller, request)
    return await caller.call(runs.progress, caller.token)


@_for_browsers.post("/invitation")
async def invitation_of_check(caller: Visitor, request: Request, phrases: Spoken) -> Invitation:
    runs = await _runs_for(caller, request)
    return await caller.call(runs.invitation, caller.token, phrases.language)


@_for_browsers.post("/consent")
async def consent_in_check(
    caller: Visitor, request: Request, agreement: Agreement
) -> dict[str, Any] | None:
    runs = await _runs_for(caller, request)
    return await caller.call(runs.consent, caller.token, Signed(**agreement.model_dump()))


@_for_browsers.post("/decline")
async def decline_check(caller: Visitor, request: Request, choice: Choice) -> None:
    runs = await _runs_for(caller, request)
    await caller.call(runs.decline, caller.token, choice.language)


@_for_browsers.post("/handover")
async def check_to_phone(caller: Visitor, request: Request) -> Handover:
    """Not for a login, where a code sent to the victim would pass the sender's check."""
    runs = await _runs_for(caller, request)
    terms = await caller.call(runs.terms, caller.token)
    if terms.kind is CheckKind.VERIFY:
        return Handover()
    return await caller.call(handover, request, "check", caller.token)


@_for_browsers.websocket("/camera")
async def camera_of_check(socket: WebSocket, caller: AtCamera, phrases: Spoken) -> None:
    def run(frames: camera_socket.Frames, on_prompt: camera_socket.OnPrompt) -> None:
        _admitted(caller, socket).run(caller.token, frames, on_prompt)

    await camera_socket.serve(socket, caller, phrases, run)


async def _runs_for(caller: Caller, connection: HTTPConnection) -> CheckRuns:
    return await caller.call(_admitted, caller, connection)


def _admitted(caller: Caller, connection: HTTPConnection) -> CheckRuns:
    """Raises 403 unless the page that calls is the one that the check was made for."""
    runs = services_of(caller.auth).check_runs
    terms = runs.terms(caller.token)
    allowed = [terms.origin] if terms.origin else []
    if terms.return_to or terms.kind is CheckKind.ENROLL:
        own = origins.parsed(service_url(connection), "the service's address")
        allowed.append(origins.origin_of(own))
    if connection.headers.get("origin") not in allowed:
        raise HTTPException(403, f"this check runs only on a page at {' or '.join(allowed)}")
    return runs


router = APIRouter()
router.include_router(_for_apps)
router.include_router(_for_browsers)
