"""What is sealed in the store and kept in the ledger."""

from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from faceauth.vocabulary import (
    CheckKind,
    ConsentMethod,
    Ending,
    LinkKind,
    LivenessLevel,
    RequestKind,
    Role,
    Scope,
    Step,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
# How long a name, an email address and a site outlast a link, a decline or the end of consent.
DETAILS_KEPT = timedelta(days=30)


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
    names_duplicate_check: bool = False  # Whether the notice did.


class Template(Record):
    """`slot` holds the template, or only a badge's key when the person carries the template.

    `learned` counts the presentations that have refined it.
    """

    slot: int
    model: str
    photos: int
    at: datetime
    badge_expires_at: datetime | None = None
    learned: int = 0
    id: str | None = None  # Random, since a restored store gives out the same slots again.


class OpenChallenge(Record):
    id: str
    steps: list[Step]
    expires_at: datetime
    device: str


class Attempts(Record):
    """`pending` maps each attempt in flight to its device and its lease, by the system clock.

    `challenges` holds the one that is open at each device.
    """

    failures: int = 0
    last_failure: datetime | None = None
    by_device: dict[str, int] = Field(default_factory=dict)
    pending: dict[str, tuple[str, float, float]] = Field(default_factory=dict)
    challenges: dict[str, OpenChallenge] = Field(default_factory=dict)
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
    INVITE = "invite"  # Never in the ledger: it closes a record that has had no consent yet.
    SET_THRESHOLD = "set_threshold"
    RETIRE_KEY = "retire_key"
    DESTROY_KEY = "destroy_key"


ENDS_CONSENT = (Change.ERASE, Change.WITHDRAW, Change.EXPIRE, Change.DECLINE)


class Event(Record):
    """`scopes` narrows a withdrawal. `moment` is an end date, the date of a review, or the date
    until which an erasure keeps its evidence.

    `keep_id` names the template that replaces those to be discarded, and in format 1 `keep` gave
    its slot. `in_force` is the `threshold`, or the default if there is none. `key` is an ID.
    """

    change: Change
    at: datetime
    scopes: list[Scope] | None = None
    moment: datetime | None = None
    keep: int | None = None
    keep_id: str | None = None
    threshold: float | None = None
    in_force: float | None = None
    normalised: bool | None = None  # The scale of `threshold`, as in `State`.
    key: str | None = None

    def keeps(self, template: Template) -> bool:
        if template.id:
            return template.id == self.keep_id
        return template.slot == self.keep


class Unrecorded(Record):
    """An event that is committed to the store, and still to be written to the ledger."""

    id: str
    lookup: str
    event: Event


class Person(Record):
    """`closed` says why consent ended. Only its evidence and an admin's limits are then kept."""

    subject_id: str = Field(repr=False)
    last_use: datetime
    ledger_seq: int
    grants: dict[Scope, Grant] = Field(default_factory=dict)
    template: Template | None = None
    attempts: Attempts = Field(default_factory=Attempts)
    failures_seq: int = (
        0  # The last change to anyone's count of failures that this record has seen.
    )
    left_out: list[Step] | None = None
    subspace: int | None = None  # The slot of one that was fitted on their photos.
    suspended: bool = False
    duplicate_allowed: bool = False  # By an admin, for the next enrolment.
    held: bool = False
    ends_at: datetime | None = None
    unnecessary_at: datetime | None = None
    withdrawn_at: datetime | None = None
    closed: Change | None = None
    closed_at: datetime | None = None
    ended: bool = False  # An admin ended their access with effect at once, whatever the clock says.
    kept_until: datetime | None = None  # The date on their receipt of erasure.
    renewed_at: datetime | None = None  # New consent, while an expired template waits for purging.
    epoch: int = 0  # Of the store's timeline, when they last started afresh.
    name: str | None = Field(None, repr=False)
    email: str | None = Field(None, repr=False)
    site: str | None = Field(None, repr=False)
    details_until: datetime | None = None  # Without consent, when the three above go.
    invited_until: datetime | None = None  # The expiry of a link that they have not answered.
    declined: bool = False
    visitor: bool = False

    @property
    def has_details(self) -> bool:
        return bool(self.name or self.email or self.site)

    @property
    def is_invited(self) -> bool:
        return self.invited_until is not None

    @property
    def is_former(self) -> bool:
        """Whether they are on record only for the evidence of their consent or their decline."""
        return self.closed is not None and not (self.held or self.is_invited)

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
                self.ended = event.moment == event.at
                self.visitor &= event.moment is not None
                if self.closed:
                    self.unnecessary_at = None
            case Change.FIND_UNNECESSARY:
                self.unnecessary_at = event.moment
                self.ended |= event.moment == event.at
            case Change.DISCARD_TEMPLATE:
                if self.template and not event.keeps(self.template):
                    self.template = None
            case _:
                self._end_consent(event)
        if not self.held and not {Scope.VERIFY, Scope.IDENTIFY} & self.grants.keys():
            self.template = None
        self.drop_traces_of_use()

    def drop_traces_of_use(self) -> None:
        if self.closed_at and not self.held:
            self.last_use = self.closed_at
            self.attempts = Attempts()
            self.left_out = None
            self.renewed_at = None
            self.duplicate_allowed = False

    def start_afresh(self, now: datetime, epoch: int) -> None:
        """Restarts the retention period. Only for someone with no old template and no end date passed."""
        self.last_use = now
        self.epoch = epoch
        self.renewed_at = None

    def reopen(self) -> None:
        self.closed = None
        self.closed_at = None
        self.kept_until = None
        self.details_until = None
        self.invited_until = None
        self.declined = False

    def invite(self, until: datetime) -> None:
        """Only for someone without consent."""
        self.invited_until = until
        self.details_until = until + DETAILS_KEPT
        self.declined = False

    def drop_details(self) -> None:
        self.name = None
        self.email = None
        self.site = None
        self.details_until = None
        self.invited_until = None

    def _end_consent(self, event: Event) -> None:
        for scope in event.scopes or list(Scope):
            self.grants.pop(scope, None)
        self.withdrawn_at = event.at
        if self.grants:
            return
        self._limit_details(event)
        if self.closed is Change.ERASE:  # Nothing prolongs what an erasure keeps.
            return
        self.closed = event.change
        self.closed_at = event.at
        if event.change is Change.ERASE:
            self.kept_until = event.moment

    def _limit_details(self, event: Event) -> None:
        self.declined = event.change is Change.DECLINE
        if event.change is Change.ERASE:
            self.drop_details()
            self.visitor = False
        elif self.is_invited or not self.closed:
            self.details_until = event.at + DETAILS_KEPT
        self.invited_until = None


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


class Signature(Record):
    """A consent form that was signed in a browser, and is not on record yet."""

    scopes: list[Scope]
    signer: str = Field(repr=False)
    notice_version: str
    as_guardian: bool
    language: str | None = None


class CheckTerms(Record):
    """What a browser check is bound to. `state` is a hash, and `reason` that of the last try.

    A `signature` waits here until the signer has shown the face that is enrolled.
    """

    kind: CheckKind
    state: str = Field(repr=False)
    device: str
    origin: str | None = None
    return_to: str | None = None
    reason: str | None = None
    signature: Signature | None = None


class Credential(Record):
    """An API key has a `role`. A link has a `kind`, and a browser check has a `check`.

    Both of those have an expiry, and their `name` is a person's ID.
    """

    name: str = Field(repr=False)
    created_at: datetime
    role: Role | None = None
    liveness: LivenessLevel = LivenessLevel.NONE
    kind: LinkKind | None = None
    expires_at: datetime | None = None
    replace: bool = False
    opened: bool = False
    tries: int = 0
    epoch: int = 0  # Of the store's timeline.
    enrolled: bool = False  # The link's person had a face then, which a new one must match.
    check: CheckTerms | None = None
    ending: Ending | None = None
    receipt: dict[str, Any] | None = Field(None, repr=False)


class FittedSubspace(Record):
    slot: int
    matcher: str
    model: str


class Jump(Record):
    """A step of the clock that is not trusted yet. `reached` is how far it ran on before the next."""

    reached: datetime
    longest: timedelta
    held: timedelta = timedelta(0)


class Timeline(Record):
    """Setting the clock back begins an epoch. `peaks` holds the times at which earlier ones ended."""

    reading: datetime
    now: datetime
    epoch: int = 0
    peaks: dict[int, datetime] = Field(default_factory=dict)
    jump: Jump | None = None


class State(Record):
    """The store's counters and heads, authenticated as one."""

    master_id: str
    trusted_time: datetime
    swept_at: datetime
    retention_digest: str
    timeline: Timeline | None = None
    rotating: bool = False
    audit_seq: int = 0
    audit_mac: str = ""
    pruned_seq: int = 0
    pruned_mac: str = ""
    ledger_seq: int = 0
    ledger_digest: str | None = None  # Of the entries applied. A store of format 1 has none yet.
    generation: int = 0
    copy_id: str = ""
    unrecorded: tuple[Unrecorded, ...] | None = None
    failures_seq: int = 0
    last_id: int = 0
    revision: int = 0
    enrolled: int = 0
    purge_waits: str | None = None
    milestones: dict[int, datetime] = Field(default_factory=dict)
    subspace: FittedSubspace | None = None
    thresholds: dict[str, float] = Field(default_factory=dict)  # Calibrated ones, by model.
    # False in a home of format 1, whose thresholds were chosen for cosines, until it sets them anew.
    thresholds_are_normalised: bool = False
    identify_debt: dict[str, datetime] = Field(default_factory=dict)

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id
