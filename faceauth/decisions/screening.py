"""The check of a person that is made twice: on admission, and again on settling."""

import time

from faceauth.decisions.request import ByBadge, ById, Claim
from faceauth.decisions.stages import Refusal
from faceauth.matching.templates import Reference, from_compact
from faceauth.privacy import consent, eligibility, throttle
from faceauth.privacy.rules import Rules
from faceauth.results import Reason
from faceauth.vault import badges, people, template_rows
from faceauth.vault.people import Entry
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import Scope


def claimed(txn: Transaction, claim: Claim) -> Entry | Refusal:
    if claim.lookup is None:
        return Refusal(Reason.INVALID_BADGE)
    entry = people.load(txn, claim.lookup)
    if entry is None or (isinstance(claim, ById) and claim.name != entry.person.subject_id):
        return Refusal(Reason.NOT_ENROLLED)
    return entry


def ineligible(
    txn: Transaction, entry: Entry, claim: Claim, rules: Rules, model: str
) -> Refusal | None:
    scope = Scope.VERIFY if isinstance(claim, ById | ByBadge) else Scope.IDENTIFY
    person = entry.person
    if isinstance(claim, ById) and claim.has_signed:
        person = consent.as_if_signed(person, rules, txn.now)
    if reason := eligibility.match_refusal(person, scope, rules, txn.time, model):
        return Refusal(reason)
    template = entry.person.template
    on_badge = template is not None and template.badge_expires_at is not None
    if not isinstance(claim, ByBadge):
        return Refusal(Reason.NOT_ENROLLED) if on_badge else None
    if not on_badge or reference_of(txn, entry, claim, rules) is None:
        return Refusal(Reason.INVALID_BADGE)
    return None


def throttled(
    txn: Transaction, entry: Entry, device: str, rules: Rules, *, drawing: bool = False
) -> Refusal | None:
    """Counts what was abandoned first. `drawing` a challenge abandons this device's open one."""
    attempts = entry.person.attempts
    throttle.count_abandoned(attempts, txn.now, time.time())
    if drawing:
        throttle.abandon_challenge(attempts, device, txn.now)
    if throttle.is_locked(attempts, device, rules.limits):
        return Refusal(Reason.LOCKED)
    if wait := throttle.seconds_to_wait(attempts, rules.limits, txn.now):
        return Refusal(Reason.THROTTLED, wait)
    return None


def reference_of(txn: Transaction, entry: Entry, claim: Claim, rules: Rules) -> Reference | None:
    """From the store, or from the badge if its key is still the one on record."""
    template = entry.person.template
    if template is None:
        return None
    if not isinstance(claim, ByBadge):
        parts = template_rows.read_parts(txn, entry.lookup, template.slot, template.model)
        if not consent.holds(entry.person, Scope.LEARN, rules):
            parts = parts._replace(learned=b"")
        return Reference.from_parts(*parts)
    key = template_rows.read(txn, entry.lookup, template.slot, template.model)
    compact = badges.template_in(claim.envelope, entry.lookup, key)
    return None if compact is None else Reference(from_compact(compact))


def device_key(txn: Transaction, device: str) -> str:
    """The state is not encrypted, and a device can be named after a person."""
    return txn.keys.lookup("device\0" + device).hex()
