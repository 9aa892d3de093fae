"""The one decision path.

    policy and consent, throttle, decode, detect, quality, embed, match, audit, result

The attempt is reserved in a first transaction. The template is read only in the second, which
checks the person's standing again and writes the audit entry, so nothing races past an erasure.
"""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from faceauth.errors import FaceAuthError, InputError, PolicyError
from faceauth.matching.calibration import RUNNER_UP_MARGIN, gallery_threshold
from faceauth.names import short_text, subject_name
from faceauth.operations.context import latest_time
from faceauth.operations.purging import Purging
from faceauth.privacy import standing, throttle
from faceauth.results import Flaw, Reason, Result, Unusable
from faceauth.vault import badges, people, scans, slots
from faceauth.vocabulary import Scope

if TYPE_CHECKING:
    from faceauth.matching.protocol import Vector
    from faceauth.vault.people import Entry
    from faceauth.vault.transaction import Transaction
    from faceauth.vision.decode import ImageInput

DEFAULT_DEVICE = "default"
_POLL_SECONDS = 0.003


@dataclass(slots=True)
class Attempt:
    """One presentation on its way to a result. Once `reason` is set, nothing more is computed."""

    action: str
    scope: Scope
    device: str
    threshold: float
    lookup: bytes | None = None
    name: str | None = None
    badge: bytes | None = None
    token: str | None = None
    probe: Vector | None = None
    reason: Reason | None = None
    flaw: Flaw | None = None
    score: float | None = None
    retry_after: float | None = None


class Decisions(Purging):
    def verify(self, subject_id: str, image: ImageInput, *, device: str | None = None) -> Result:
        """Is this the person they claim to be? `device` names the door, for the audit and the lock."""
        attempt = self._attempt("verify", Scope.VERIFY, device)
        attempt.name = subject_name(subject_id)
        attempt.lookup = self._store.keys.lookup(attempt.name)
        return self._decide(attempt, image)

    def verify_badge(self, badge: str, image: ImageInput, *, device: str | None = None) -> Result:
        """Is this the person whose template the badge carries?"""
        if not isinstance(badge, str):
            raise InputError(f"a badge is the text of its QR code, not {type(badge).__name__}")
        attempt = self._attempt("verify_badge", Scope.VERIFY, device)
        if holder := badges.holder(self._store.keys, badge):
            attempt.lookup, attempt.badge = holder
        else:
            attempt.reason = Reason.INVALID_BADGE
        return self._decide(attempt, image)

    def identify(self, image: ImageInput, *, device: str | None = None) -> Result:
        """Who is this, among those who gave the `identify` scope? A stranger has no `subject_id`."""
        return self._decide(self._attempt("identify", Scope.IDENTIFY, device), image)

    def _attempt(self, action: str, scope: Scope, device: str | None) -> Attempt:
        name = DEFAULT_DEVICE if device is None else short_text(device, "the device's name")
        return Attempt(action, scope, name, self.threshold)

    def _decide(self, attempt: Attempt, image: ImageInput) -> Result:
        try:
            self._rules.require_allowed(attempt.scope)
            if rule := self._rules.liveness:
                raise PolicyError(f"the policy requires a liveness check ({rule.cite})")
            engine = self._engine  # Loaded first, since a download could outlast a reservation.
            while attempt.reason is None and not self._reserve(attempt):
                time.sleep(_POLL_SECONDS)
            if attempt.reason is None:
                found = engine.describe(image)
                if isinstance(found, Unusable):
                    attempt.reason, attempt.flaw = found.reason, found.flaw
                else:
                    attempt.probe = found
                    if attempt.scope is Scope.IDENTIFY:
                        self._search(attempt, found)
            result = self._settle(attempt)
        except Exception as error:
            self._abandon(attempt, error)
            raise
        self._tidy()
        return result

    def _reserve(self, attempt: Attempt) -> bool:
        """False while attempts in flight could use up the person's allowance."""
        token = secrets.token_hex(6)
        with self._transaction(durable=False) as txn:
            if attempt.scope is Scope.IDENTIFY:
                debts = txn.state.identify_debt
                if wait := throttle.reserve_search(debts, self._debtor(attempt), txn.now):
                    attempt.reason, attempt.retry_after = Reason.THROTTLED, wait
                    return True
            else:
                entry = self._admit(txn, attempt)
                if entry is None:
                    return True
                attempts = entry.person.attempts
                if not throttle.has_room(attempts, self._rules.limits):
                    return False
                attempts.pending[token] = (attempt.device, time.time())
                people.save(txn, entry)
        attempt.token = token
        return True

    def _admit(self, txn: Transaction, attempt: Attempt) -> Entry | None:
        """The person, if they may be matched now. Otherwise sets the reason."""
        entry = people.load(txn, attempt.lookup) if attempt.lookup else None
        if entry is None or attempt.name not in (None, entry.person.subject_id):
            attempt.reason = Reason.NOT_ENROLLED
            return None
        attempts, limits = entry.person.attempts, self._rules.limits
        before = (len(attempts.pending), attempts.last_failure)
        attempts.pending.pop(attempt.token or "", None)
        throttle.count_abandoned(attempts, txn.now, time.time())
        wait = throttle.seconds_to_wait(attempts, limits, txn.now)
        reason = standing.refusal(
            entry.person, attempt.scope, self._rules, latest_time(txn), self._model
        )
        if reason is None and not self._has_credential(txn, entry, attempt):
            reason = Reason.NOT_ENROLLED if attempt.badge is None else Reason.INVALID_BADGE
        if reason is None and throttle.is_locked(attempts, attempt.device, limits):
            reason = Reason.LOCKED
        if reason is None and wait:
            reason, attempt.retry_after = Reason.THROTTLED, wait
        if reason is None:
            return entry
        attempt.reason, attempt.flaw = reason, None
        if before != (len(attempts.pending), attempts.last_failure):
            people.save(txn, entry)
        return None

    def _has_credential(self, txn: Transaction, entry: Entry, attempt: Attempt) -> bool:
        template = entry.person.template
        carried = template is not None and template.badge_expires_at is not None
        if attempt.badge is None:
            return not carried
        return carried and self._template(txn, entry, attempt) is not None

    def _template(self, txn: Transaction, entry: Entry, attempt: Attempt) -> Vector | None:
        from faceauth.matching.templates import from_bytes, from_compact

        if (template := entry.person.template) is None:
            return None
        content = slots.read(txn, entry.lookup, template.slot, template.model)
        if attempt.badge is None:
            return from_bytes(content)
        compact = badges.template_in(attempt.badge, entry.lookup, content)
        return None if compact is None else from_compact(compact)

    def _search(self, attempt: Attempt, probe: Vector) -> None:
        hit, searched = self._gallery.search(probe)
        attempt.threshold = gallery_threshold(self.threshold, searched)
        attempt.score = hit.score if hit else None
        if hit is None or not hit.score >= attempt.threshold:
            attempt.reason = Reason.NO_MATCH
        elif hit.score - hit.runner_up < RUNNER_UP_MARGIN:
            attempt.reason = Reason.AMBIGUOUS
        else:
            attempt.lookup = scans.lookup_of(self._store.database, hit.key)

    def _settle(self, attempt: Attempt) -> Result:
        name = None
        with self._transaction() as txn:
            if attempt.token and attempt.lookup and (entry := self._admit(txn, attempt)):
                self._match(txn, entry, attempt)
                name = entry.person.subject_id
            reason = attempt.reason or Reason.NO_MATCH
            if attempt.token and attempt.scope is Scope.IDENTIFY and reason not in throttle.COUNTED:
                throttle.refund_search(txn.state.identify_debt, self._debtor(attempt))
            txn.log(attempt.action, attempt.lookup, outcome=reason, device=attempt.device)
        accepted = reason is Reason.MATCH
        return Result(
            accepted=accepted,
            reason=reason,
            hint=self._phrases.hint(attempt.flaw or reason),
            subject_id=name if accepted else None,
            score=attempt.score
            if reason in (Reason.MATCH, Reason.NO_MATCH, Reason.AMBIGUOUS)
            else None,
            threshold=attempt.threshold,
            flaw=attempt.flaw,
            retry_after=attempt.retry_after,
        )

    def _match(self, txn: Transaction, entry: Entry, attempt: Attempt) -> None:
        from faceauth.matching.templates import score

        person = entry.person
        if (
            attempt.probe is not None
            and (template := self._template(txn, entry, attempt)) is not None
        ):
            attempt.score = score(template, attempt.probe)
            attempt.reason = Reason.MATCH if attempt.score >= attempt.threshold else Reason.NO_MATCH
        if attempt.reason is Reason.MATCH:
            throttle.count_success(person.attempts, attempt.device)
            person.last_use = txn.now
        elif attempt.reason in throttle.COUNTED:
            throttle.count_failure(person.attempts, attempt.device, txn.now)
        people.save(txn, entry)

    def _abandon(self, attempt: Attempt, error: Exception) -> None:
        """Logs the fault and frees the reservation. If the store is the fault, the lease does that."""
        try:
            with self._transaction() as txn:
                if attempt.token and attempt.scope is Scope.IDENTIFY:
                    throttle.refund_search(txn.state.identify_debt, self._debtor(attempt))
                elif (
                    attempt.token and attempt.lookup and (entry := people.load(txn, attempt.lookup))
                ):
                    entry.person.attempts.pending.pop(attempt.token, None)
                    people.save(txn, entry)
                cause = type(error).__name__
                txn.log(
                    attempt.action,
                    attempt.lookup,
                    outcome="error",
                    cause=cause,
                    device=attempt.device,
                )
        except FaceAuthError:
            error.add_note("The audit entry for this attempt could not be written.")

    def _debtor(self, attempt: Attempt) -> str:
        """The state is not encrypted, and a device can be named after a person."""
        return self._store.keys.lookup("device\0" + attempt.device).hex()
