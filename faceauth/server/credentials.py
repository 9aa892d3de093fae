"""Which credential each path takes. A path that is not listed is an admin's."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException

from faceauth.access import sessions
from faceauth.access.api_keys import ApiKey
from faceauth.auth import FaceAuth, services_of
from faceauth.server import page_routes
from faceauth.vocabulary import Role

OPEN_PATHS = ("/health", *page_routes.PATHS)
BROWSER_ROUTES = "/v1/browser/"
# These routes do nothing but run one job.
JOB_PATHS = ("/v1/verify", "/v1/identify")
REVOKED = "this key is unknown or was revoked"
# An admin's key opens every path but those that take a token.
PATHS_OF = {
    Role.DEVICE: ("/v1/verify", "/v1/identify", "/v1/challenge"),
    # No links: whoever holds one can enrol as its person.
    Role.DESK: (
        "/v1/people",
        "/v1/person",
        "/v1/person/history",
        "/v1/suspend",
        "/v1/unlock",
        "/v1/session",
        "/v1/session/renew",
        "/v1/session/end",
    ),
    Role.APP: ("/v1/checks", "/v1/checks/collect"),
    Role.MONITOR: ("/metrics",),
}


@dataclass(frozen=True, slots=True)
class TokenKind:
    """A short-lived secret that a browser holds. `actor` is its name in the audit log."""

    is_valid: Callable[[FaceAuth, str], bool]
    actor: str
    refusal: str


# By the start of the paths that take them.
TOKEN_KINDS = {
    "/v1/me/": TokenKind(
        lambda auth, token: auth.links.is_known(token),
        actor="the person, by link",
        refusal="this link has expired or was already used; ask for a new one",
    ),
    BROWSER_ROUTES: TokenKind(
        lambda auth, token: services_of(auth).check_runs.is_known(token),
        actor="the person, in a browser",
        refusal="this check has expired or is over; start again",
    ),
}


@dataclass(frozen=True, slots=True)
class Pass:
    """A credential that the store has just accepted: an API key, or else a token.

    A key that `is_provisional` was accepted for an earlier request, and its job must check it.
    """

    secret: str = field(repr=False)
    actor: str
    key: ApiKey | None = None
    is_provisional: bool = False

    @property
    def caller(self) -> bytes:
        """Whose share of the service it spends. A key's sessions all spend that key's."""
        return fingerprint(self.actor if self.key else self.secret)

    @property
    def is_admin(self) -> bool:
        return self.key is not None and self.key.role is Role.ADMIN


def fingerprint(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def is_open(path: str) -> bool:
    return path in OPEN_PATHS or path == "/admin" or path.startswith("/admin/")


def is_cross_origin(path: str) -> bool:
    """Whether an app's page may read the answer. None of these depends on a cookie."""
    return path.startswith(BROWSER_ROUTES) or path in page_routes.SHARED_PATHS


def check(auth: FaceAuth, path: str, secret: str) -> Pass:
    """Reads the store. Raises 401 for a bad secret, and 403 for a key of the wrong role."""
    for prefix, kind in TOKEN_KINDS.items():
        if path.startswith(prefix):
            if not kind.is_valid(auth, secret):
                raise unauthorised(kind.refusal)
            return Pass(secret, kind.actor)
    key = _key_behind(auth, secret)
    if key.role is not Role.ADMIN and path not in PATHS_OF[key.role]:
        raise HTTPException(403, f"a {key.role} key may call only {', '.join(PATHS_OF[key.role])}")
    return Pass(secret, _actor_of(key), key)


def provisional(path: str, secret: str, key: ApiKey) -> Pass | None:
    """For a secret that has opened this path before. None where no job could check it."""
    if path not in JOB_PATHS or key.role is not Role.DEVICE or secret.startswith(sessions.PREFIX):
        return None
    return Pass(secret, _actor_of(key), key, is_provisional=True)


def _actor_of(key: ApiKey) -> str:
    return f"key {key.name}"


def _key_behind(auth: FaceAuth, secret: str) -> ApiKey:
    if secret.startswith(sessions.PREFIX):
        key = services_of(auth).sessions.check(secret)
        refusal = "this session has ended; sign in again"
    else:
        key = auth.api_keys.check(secret)
        refusal = REVOKED
    if key is None:
        raise unauthorised(refusal)
    return key


def unauthorised(message: str) -> HTTPException:
    return HTTPException(401, message, {"www-authenticate": "Bearer"})
