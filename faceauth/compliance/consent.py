"""Notices, and consent given, declined and withdrawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from faceauth._util.dates import When, local_date, start_of
from faceauth._util.names import note, one_or_many
from faceauth.compliance.retention import Retention, end_expired
from faceauth.deployment import registry
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.errors import ConsentError, InputError
from faceauth.privacy import consent, eligibility, receipts, retention
from faceauth.privacy.notice import Notice, compose_notice, names_duplicate_check, offered_scopes
from faceauth.vault import documents, people, signing
from faceauth.vault.people import Entry
from faceauth.vault.records import ENDS_CONSENT, Change, Event, Grant
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import ConsentMethod, Scope

Receipt: TypeAlias = dict[str, Any]


@dataclass(frozen=True, slots=True, repr=False)
class ConsentForm:
    """As it was filled in. `FaceAuth.grant_consent` explains each field."""

    method: str
    scopes: Sequence[str]
    given_at: When | None = None
    born: When | None = None
    guardian: str | None = None
    adult: bool = False
    language: str | None = None
    notice_version: str | None = None
    reference: str | None = None
    imported: bool = False
    offered: Sequence[Scope] | None = None  # The scopes that the notice listed, if not all.


class Consents:
    def __init__(self, deployment: Deployment, purger: Retention) -> None:
        self._deployment = deployment
        self._rules = deployment.rules
        self._purger = purger

    def notice(self, language: str | None = None) -> Notice:
        return compose_notice(self._rules, self._deployment.phrases_in(language))

    def grant(self, subject: Subject, form: ConsentForm) -> Receipt:
        with (
            self._deployment.auditing_refusal("consent", subject.lookup),
            self._deployment.transaction() as txn,
        ):
            receipt = self._grant(txn, subject, form)
        self._purger.purge_if_due()
        return receipt

    def require_valid(self, form: ConsentForm, given_at: datetime) -> Notice:
        """Returns the notice that the form answers. Raises for one that nobody could consent by."""
        rules = self._rules
        self._require_offered(parse_scopes(form.scopes))
        notice = compose_notice(rules, self._deployment.phrases_in(form.language), form.offered)
        if form.notice_version not in (None, notice.version):
            raise ConsentError(
                f"the notice has changed: show version {notice.version} and ask again"
            )
        consent.require_method(ConsentMethod.parse(form.method), rules)
        consent.require_capacity(
            rules,
            local_date(given_at, rules.zone),
            None if form.born is None else local_date(form.born, rules.zone),
            guardian=bool(note(form.guardian, "the guardian's name")),
            adult=form.adult,
        )
        return notice

    def decline(self, subject: Subject, language: str | None = None) -> Receipt:
        with self._deployment.transaction() as txn:
            return self.record_decline(txn, subject, language)

    def record_decline(
        self, txn: Transaction, subject: Subject, language: str | None = None
    ) -> Receipt:
        phrases = self._deployment.phrases_in(language)
        notice = compose_notice(self._rules, phrases)
        entry = registry.find_or_create(txn, subject)
        registry.change(txn, entry, Event(change=Change.DECLINE, at=txn.now))
        documents.keep_notice(txn, notice.version, notice)
        event = receipts.consent_event(
            subject.name, "refused", txn.now, list(Scope), type="alternative"
        )
        return _keep(txn, entry, event | receipts.processing(self._rules, phrases, notice))

    def withdraw(self, subject: Subject, scopes: Iterable[str] | str | None = None) -> Receipt:
        chosen = None if scopes is None else parse_scopes(scopes)
        with self._deployment.transaction() as txn:
            entry = registry.require(txn, subject)
            registry.change(txn, entry, Event(change=Change.WITHDRAW, at=txn.now, scopes=chosen))
            event = receipts.consent_event(
                subject.name, "withdrawn", txn.now, chosen or list(Scope), type="withdrawal"
            )
            return _keep(txn, entry, event | {"template_kept": entry.person.template is not None})

    def _grant(self, txn: Transaction, subject: Subject, form: ConsentForm) -> Receipt:
        rules = self._rules
        scopes = parse_scopes(form.scopes)
        method = ConsentMethod.parse(form.method)
        guardian = note(form.guardian, "the guardian's name")
        reference = note(form.reference, "the reference")
        dated = None if form.given_at is None else start_of(form.given_at, rules.zone)
        given_at = dated or txn.now
        phrases = self._deployment.phrases_in(form.language)
        if given_at > txn.now:
            raise ConsentError("the date of consent is in the future")
        notice = self.require_valid(form, given_at)

        entry = registry.find_or_create(txn, subject)
        if eligibility.has_ended(entry.person, txn.time):
            raise consent.ended()
        if dated or form.imported:
            consent.require_newer(dated, self._superseded_at(txn, entry, scopes))
        self._reopen(txn, entry)
        for scope in scopes:
            entry.person.grants[scope] = Grant(
                at=given_at,
                method=method,
                terms=rules.terms,
                names_duplicate_check=names_duplicate_check(rules, phrases),
            )
        people.save(txn, entry, revise=True)

        event = receipts.consent_event(
            subject.name,
            "given",
            given_at,
            scopes,
            type=method,
            actor="guardian" if guardian else "subject",
            guardian=guardian,
            validity="until withdrawn, expired or the purpose changes",
            reference=reference,
        )
        documents.keep_notice(txn, notice.version, notice)
        txn.log("consent", entry.lookup, scopes=scopes, method=method, notice=notice.version)
        return _keep(txn, entry, event | receipts.processing(rules, phrases, notice))

    def _require_offered(self, scopes: list[Scope]) -> None:
        for scope in scopes:
            self._rules.require_allowed(scope)
        if Scope.LEARN in scopes and Scope.LEARN not in offered_scopes(self._rules):
            raise ConsentError("templates do not learn here, so leave out the `learn` scope")
        if Scope.FIT in scopes and Scope.FIT not in offered_scopes(self._rules):
            raise ConsentError(
                "the notice does not cover `fit`, since this home's matcher is not fitted"
            )

    def _reopen(self, txn: Transaction, entry: Entry) -> None:
        """New consent starts afresh for someone whose time ran out. It never revives a template."""
        person = entry.person
        idle = eligibility.is_idle(person, self._rules, txn.time)
        if person.held and (person.closed or idle):
            raise ConsentError("this person's data is under a legal hold; release it first")
        if retention.is_due(person, self._rules, txn.time.trusted):
            end_expired(txn, entry, self._rules)
        person.reopen()
        if person.template is None:
            person.start_afresh(txn.now, txn.time.epoch)
        elif idle:
            # The clock may be wrong, so the template waits, unmatched, for purging or a new one.
            person.renewed_at = txn.now

    def _superseded_at(
        self, txn: Transaction, entry: Entry, scopes: list[Scope]
    ) -> datetime | None:
        """The last moment at which earlier consent was ended, or was given on other terms."""
        person = entry.person
        moments = [person.withdrawn_at]
        for _, event in txn.ledger.events_of(entry.lookup):
            if event.change in ENDS_CONSENT:
                moments.append(event.at)
        for scope, grant in person.grants.items():
            if scope in scopes and not consent.holds(person, scope, self._rules):
                moments.append(grant.at)
        if not person.closed and eligibility.is_idle(person, self._rules, txn.time):
            moments.append(retention.expires_at(person, self._rules))
        return max(filter(None, moments), default=None)


def parse_scopes(scopes: Iterable[str] | str) -> list[Scope]:
    chosen = list(dict.fromkeys(map(Scope.parse, one_or_many(scopes))))
    if not chosen:
        raise InputError(f"name at least one scope: {', '.join(Scope)}")
    return chosen


def _keep(txn: Transaction, entry: Entry, content: dict[str, Any]) -> Receipt:
    receipt = signing.signed(txn.keys.signer, content | {"recorded_at": txn.now})
    documents.add_evidence(txn, entry, receipt)
    return receipt
