"""Whether a person may be matched now, and what an admin should know about them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from faceauth.privacy import consent, retention
from faceauth.privacy.rules import Rules
from faceauth.results import Reason
from faceauth.vault.records import Change, Person
from faceauth.vocabulary import Concern, Scope

SOUND_PHOTO_COUNT = 3
OFTEN_REFUSED = 3  # Of the last ten attempts that were compared.
EXPIRING_WITHIN = timedelta(days=30)

_AFTER_CLOSING = {Change.ERASE: Reason.NOT_ENROLLED, Change.EXPIRE: Reason.EXPIRED}


@dataclass(frozen=True, slots=True)
class PersonStatus:
    """`status` is `active`, or the reason that a check would give. Times are local."""

    subject_id: str
    status: str
    scopes: tuple[Scope, ...]
    photos: int
    badge: bool
    enrolled_at: datetime | None
    last_interaction: datetime
    ends_at: datetime | None
    expires_at: datetime | None
    destroy_by: datetime | None
    concerns: tuple[Concern, ...]


def refusal(person: Person, scope: Scope, rules: Rules, now: datetime, model: str) -> Reason | None:
    template = person.template
    if person.closed:
        return _AFTER_CLOSING.get(person.closed, Reason.NO_CONSENT)
    if not consent.permits(person, scope, rules):
        return Reason.NO_CONSENT
    if person.held:
        return Reason.HELD
    if retention.is_expired(person, rules, now):
        return Reason.EXPIRED
    if person.suspended:
        return Reason.SUSPENDED
    if template is None:
        return Reason.NOT_ENROLLED
    if template.badge_expires_at and now >= template.badge_expires_at:
        return Reason.EXPIRED
    return None if template.model == model else Reason.OUTDATED_TEMPLATE


def describe(person: Person, rules: Rules, now: datetime, model: str) -> PersonStatus:
    def local(moment: datetime | None) -> datetime | None:
        return moment.astimezone(rules.zone) if moment else None

    template, attempts = person.template, person.attempts
    scopes = tuple(scope for scope in Scope if consent.holds(person, scope, rules))
    main_scope = Scope.IDENTIFY if scopes[:1] == (Scope.IDENTIFY,) else Scope.VERIFY
    badge_expiry = template.badge_expires_at if template else None
    expiry = min(filter(None, (retention.expires_at(person, rules), badge_expiry)), default=None)
    concerns = {
        Concern.WEAK: template and template.photos < SOUND_PHOTO_COUNT,
        Concern.OFTEN_REFUSED: attempts.recent.count("n") >= OFTEN_REFUSED,
        Concern.LOCKED: attempts.failures >= rules.limits.wait_after
        or max(attempts.by_device.values(), default=0) >= rules.limits.lock_after,
        Concern.EXPIRING: (template or person.subspace)
        and expiry
        and expiry - now <= EXPIRING_WITHIN,
        Concern.OUTDATED: template and template.model != model,
        Concern.NEEDS_CONSENT: len(scopes) < len(person.grants),
    }
    return PersonStatus(
        subject_id=person.subject_id,
        status=Reason.HELD
        if person.held
        else refusal(person, main_scope, rules, now, model) or "active",
        scopes=scopes,
        photos=template.photos if template else 0,
        badge=badge_expiry is not None,
        enrolled_at=local(template.at if template else None),
        last_interaction=person.last_use.astimezone(rules.zone),
        ends_at=local(person.ends_at),
        expires_at=local(expiry),
        destroy_by=retention.destroy_by(person, rules) if template else None,
        concerns=tuple(concern for concern, present in concerns.items() if present),
    )
