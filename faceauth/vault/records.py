"""What is sealed in the store and kept in the ledger."""

from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from faceauth.vocabulary import (
    ConsentMethod,
    LinkKind,
    LivenessLevel,
    RequestKind,
    Role,
    Scope,
    Step,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def to_ticks(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK


def from_ticks(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def encoded(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, exclude_none=True)


class Grant(Record):
    """Consent to one scope. `terms` holds a digest of each item that the person was told."""

    at: datetime
    method: ConsentMethod
    terms: dict[str, str]


class Template(Record):
    """`slot` holds the template, or only a badge's key when the person carries the template."""

    slot: int
    model: str
    photos: int
    at: datetime
    badge_expires_at: datetime | None = None


class OpenChallenge(Record):
    id: str
    steps: list[Step]
    expires_at: datetime
    device: str


class Attempts(Record):
    """`pending` maps each attempt in flight to its device and its lease, by the system clock."""

    failures: int = 0
    last_failure: datetime | None = None
    by_device: dict[str, int] = Field(default_factory=dict)
    pending: dict[str, tuple[str, float, float]] = Field(default_factory=dict)
    challenge: OpenChallenge | None = None
    recent: str = ""


class Change(StrEnum):
    """What the ledger remembers, so that a restored backup cannot undo it."""

    ERASE = "erase"
    WITHDRAW = "withdraw"
    EXPIRE = "expire"
    DECLINE = "decline"
    DISCARD_TEMPLATE = "discard_template"
    SUSPEND = "suspend"
    RESUME = "resume"
    HOLD = "hold"
    RELEASE = "release"
    SET_END = "set_end"
    FIND_UNNECESSARY = "find_unnecessary"
    REVOKE = "revoke"  # Of a credential, not of a person.


ENDS_CONSENT = (Change.ERASE, Change.WITHDRAW, Change.EXPIRE, Change.DECLINE)


class Event(Record):
    """`scopes` narrows a withdrawal. `moment` is an end date, or the date of a review.

    `keep` is the slot of the template that replaces those to be discarded.
    """

    change: Change
    at: datetime
    scopes: list[Scope] | None = None
    moment: datetime | None = None
    keep: int | None = None


class Person(Record):
    """`closed` says why consent ended; only the evidence of it is then kept."""

    subject_id: str = Field(repr=False)
    last_use: datetime
    ledger_seq: int
    grants: dict[Scope, Grant] = Field(default_factory=dict)
    template: Template | None = None
    attempts: Attempts = Field(default_factory=Attempts)
    left_out: list[Step] | None = None
    subspace: int | None = None  # The slot of one that was fitted on their photos.
    suspended: bool = False
    held: bool = False
    ends_at: datetime | None = None
    unnecessary_at: datetime | None = None
    withdrawn_at: datetime | None = None
    closed: Change | None = None
    closed_at: datetime | None = None

    @property
    def searchable(self) -> bool:
        stored = self.template is not None and self.template.badge_expires_at is None
        return stored and Scope.IDENTIFY in self.grants and not (self.suspended or self.held)

    def apply(self, event: Event) -> None:
        match event.change:
            case Change.SUSPEND | Change.RESUME:
                self.suspended = event.change is Change.SUSPEND
            case Change.HOLD | Change.RELEASE:
                self.held = event.change is Change.HOLD
            case Change.SET_END:
                self.ends_at = event.moment
            case Change.FIND_UNNECESSARY:
                self.unnecessary_at = event.moment
            case Change.DISCARD_TEMPLATE:
                if self.template and self.template.slot != event.keep:
                    self.template = None
            case _:
                self._end_consent(event)
        if not self.held and not {Scope.VERIFY, Scope.IDENTIFY} & self.grants.keys():
            self.template = None

    def _end_consent(self, event: Event) -> None:
        for scope in event.scopes or list(Scope):
            self.grants.pop(scope, None)
        self.withdrawn_at = event.at
        if not self.grants:
            self.closed, self.closed_at = event.change, event.at
            self.ends_at = self.unnecessary_at = self.left_out = self.attempts.challenge = None


class Request(Record):
    """A person's request, with the dates that its deadline depends on."""

    kind: RequestKind
    subject_id: str = Field(repr=False)
    received: date
    identity_confirmed: date | None = None
    extended: date | None = None
    paused_since: date | None = None
    paused_days: int = 0
    closed_at: datetime | None = None
    outcome: str | None = None


class Credential(Record):
    """An API key has a `role`. A link has a `kind` and an expiry, and its `name` is a person's ID."""

    name: str = Field(repr=False)
    created_at: datetime
    role: Role | None = None
    liveness: LivenessLevel = LivenessLevel.NONE
    kind: LinkKind | None = None
    expires_at: datetime | None = None
    replace: bool = False
    opened: bool = False
    tries: int = 0


class FittedSubspace(Record):
    slot: int
    matcher: str
    model: str


class State(Record):
    """The store's counters and heads, authenticated as one."""

    master_id: str
    trusted_time: datetime
    swept_at: datetime
    retention_digest: str
    rotating: bool = False
    audit_seq: int = 0
    audit_mac: str = ""
    pruned_seq: int = 0
    pruned_mac: str = ""
    ledger_seq: int = 0
    last_id: int = 0
    revision: int = 0
    enrolled: int = 0
    purge_waits: str | None = None
    milestones: dict[int, datetime] = Field(default_factory=dict)
    subspace: FittedSubspace | None = None
    thresholds: dict[str, float] = Field(default_factory=dict)  # Calibrated ones, by model.
    identify_debt: dict[str, datetime] = Field(default_factory=dict)

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id
