"""One-time links, with which a person enrols, or sees and erases their own data."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from faceauth._util.details import Details
from faceauth._util.names import SubjectId, one_or_many
from faceauth._util.parallel import chunks
from faceauth._util.periods import Period
from faceauth.access import link_rules
from faceauth.access.progress import Progress, TryCounter, progress_of
from faceauth.access.signup import Invitation, Signed, Signup
from faceauth.compliance.consent import Consents, Receipt, parse_scopes
from faceauth.compliance.people import end_invitation, put_details
from faceauth.deployment import registry
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.errors import InputError, LinkError
from faceauth.vault import credentials, people
from faceauth.vault.records import Change, Credential
from faceauth.vocabulary import Ending, LinkKind, Scope

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from faceauth.compliance.people import People
    from faceauth.compliance.rights import Rights
    from faceauth.enrollment.enroller import Enroller
    from faceauth.results import Enrollment, Prompt
    from faceauth.spellings import LinkKindName, Scopes
    from faceauth.vault.transaction import Transaction
    from faceauth.vision.decode import ImageInput

MAX_LINKS = 100_000
LINKS_PER_BATCH = 500
MAX_DAYS = 31
SESSION = timedelta(minutes=30)
# Each is a fresh challenge, so more would let someone draw until a recording fits.
MAX_TRIES = 5


@dataclass(frozen=True, slots=True)
class Invitee:
    """Someone to issue a link to, with details to put on their record."""

    subject_id: SubjectId
    details: Details = field(default_factory=Details)


@dataclass(frozen=True, slots=True)
class Link:
    """`details` are those on record, for addressing it."""

    subject_id: str
    token: str = field(repr=False)
    expires_at: datetime
    details: Details = field(default_factory=Details, repr=False)

    def url(self, service: str) -> str:
        """The token is in the fragment, which browsers send to no server and so to no log."""
        return f"{service.rstrip('/')}/me#{self.token}"


class Links:
    """`open` spends a link and gives a session token, which the methods after it take.

    They raise `LinkError` once it has expired or was used, or if its person's access has ended.
    """

    def __init__(
        self,
        deployment: Deployment,
        consents: Consents,
        people: People,
        rights: Rights,
        enroller: Callable[[], Enroller],
    ) -> None:
        self._deployment = deployment
        self._rules = deployment.rules
        self._consents = consents
        self._people = people
        self._rights = rights
        self._enroller = enroller
        uses = [Scope.VERIFY, Scope.IDENTIFY, Scope.LEARN]
        if deployment.settings.expression:
            uses.append(Scope.EXPRESSION)
        self._signup = Signup(deployment, consents, uses)

    def issue(
        self,
        subject_ids: Iterable[SubjectId | Invitee] | SubjectId | Invitee,
        kind: LinkKindName = LinkKind.ENROLL,
        *,
        valid_for: str = "3 days",
        replace: bool = False,
    ) -> list[Link]:
        """Returns a link for each ID, which ends that person's earlier ones.

        Someone new is on the list from now on, as `invited`. Without `replace`, a face must match
        any that is enrolled. Raises `InputError`, and issues none, if an ID is bad or its person's
        access has ended.
        """
        invitees = dict(map(self._invitee, one_or_many(subject_ids)))
        subjects = list(invitees)
        chosen = LinkKind.parse(kind)
        period = Period.argument(valid_for, "valid_for")
        if not 0 < period.rough_days <= MAX_DAYS:
            raise InputError(f"a link lasts from 1 to {MAX_DAYS} days")
        self._require_issuable(subjects, chosen)
        links = []
        for batch in chunks(subjects, LINKS_PER_BATCH):
            with self._deployment.transaction() as txn:
                expiry = period.after(txn.now)
                for subject in batch:
                    credentials.revoke_links(txn, subject.lookup)
                    link = Credential(
                        name=subject.name,
                        created_at=txn.now,
                        expires_at=expiry,
                        kind=chosen,
                        replace=replace,
                        epoch=txn.time.epoch,
                        enrolled=link_rules.is_enrolled(txn, subject.name, self._rules),
                    )
                    token = credentials.add(txn, link)
                    details = _put_on_list(txn, subject, link, invitees[subject])
                    links.append(Link(subject.name, token, expiry, details))
                    txn.log(
                        "issue_link", subject.lookup, kind=chosen, replace=replace, expires=expiry
                    )
        return links

    def revoke(self, subject_id: SubjectId) -> int:
        """End the person's link or session. Returns how many there were."""
        subject = self._deployment.subject(subject_id)
        with self._deployment.transaction() as txn:
            txn.log("revoke_link", subject.lookup)
            if entry := registry.find(txn, subject):
                end_invitation(txn, entry)
            return credentials.revoke_links(txn, subject.lookup)

    def is_valid(self, token: str) -> bool:
        """Whether this is a link or a session that can be used now."""
        with self._deployment.transaction(durable=False) as txn:
            return link_rules.live(txn, token, self._rules) is not None

    def progress(self, token: str) -> Progress:
        """Returns how far the holder of a link or a session has come, even once it has ended."""
        with self._deployment.transaction(durable=False) as txn:
            link = self._live_or_ended(txn, token)
            if link is None:
                raise link_rules.dead()
            kind = link.kind or LinkKind.ENROLL
            if not link.opened:
                return Progress(kind, MAX_TRIES, opened=False)
            return progress_of(txn, link, self._rules, kind=kind, tries=MAX_TRIES)

    def is_known(self, token: str) -> bool:
        """Whether `progress` would answer."""
        with self._deployment.transaction(durable=False) as txn:
            return self._live_or_ended(txn, token) is not None

    def open(self, token: str) -> str:
        """Spend a link, and return the token of its session."""
        with self._deployment.transaction() as txn:
            link = link_rules.live(txn, token, self._rules)
            if link and not link.opened:
                credentials.revoke(txn, credentials.digest_of(txn, token))
                txn.log("open_link", txn.keys.lookup(link.name), kind=link.kind)
                link.opened = True
                link.expires_at = txn.now + SESSION
                link.epoch = txn.time.epoch
                link.enrolled |= link_rules.is_enrolled(txn, link.name, self._rules)
                return credentials.add(txn, link)
        # Raised after the commit, so that the store keeps the time at which it had expired.
        raise link_rules.dead()

    def invitation(self, session: str, language: str | None = None) -> Invitation:
        """Returns the notice, and the scopes that can be agreed to."""
        link = self._session(session)
        return self._signup.invitation(link.name, link.kind or LinkKind.ENROLL, language)

    def consent(
        self,
        session: str,
        scopes: Scopes,
        signature: str,
        notice_version: str,
        *,
        as_guardian: bool,
        language: str | None = None,
    ) -> Receipt:
        """Returns the receipt. `signature` is the name that the signer typed.

        Offered scopes that were not ticked are withdrawn. Raises `ConsentError` for a scope that
        was not offered, or if those ticked are not enough to enrol.
        """
        subject = self._holder(session, LinkKind.ENROLL)
        chosen = parse_scopes(scopes)
        signed = Signed(chosen, signature, notice_version, as_guardian, language)
        receipt = self._signup.sign(subject, signed)
        offered = self._signup.offered
        held = self._people.require(subject).scopes
        if unticked := [scope for scope in held if scope in offered and scope not in chosen]:
            self._consents.withdraw(subject, unticked)
        with self._deployment.transaction() as txn:
            link = self._require(txn, session)
            link.receipt = receipt
            credentials.save(txn, credentials.digest_of(txn, session), link)
        return receipt

    def decline(self, session: str, language: str | None = None) -> Receipt:
        """Choose the alternative, which erases any template, and end the session. Returns the receipt."""
        receipt = self._consents.decline(self._holder(session, LinkKind.ENROLL), language)
        self._end(session, Ending.DECLINED, receipt)
        return receipt

    def enroll(
        self, session: str, frames: Iterable[ImageInput], on_prompt: Callable[[Prompt], object]
    ) -> Enrollment:
        """From live frames, with a challenge. Success ends the session; a failure raises `EnrollmentError`.

        A try is spent when its first step is shown.
        """
        subject = self._holder(session, LinkKind.ENROLL)
        link = self._session(session)
        _require_tries(link)
        enrolment = self._enroller().enroll_video(
            subject,
            frames,
            replace=link.replace,
            on_prompt=TryCounter(lambda: self._spend_try(session), on_prompt),
            challenge=True,
            in_browser=True,
            guard=lambda txn: self._require(txn, session),
        )
        self._end(session, Ending.PASSED)
        return enrolment

    def export(self, session: str, language: str | None = None) -> dict[str, Any]:
        """Returns everything held on the session's person."""
        return self._rights.export(self._holder(session, LinkKind.MANAGE), language=language)

    def withdraw(self, session: str, scopes: Scopes | None = None) -> Receipt:
        """End the person's consent to `scopes`, or to all. Returns the receipt."""
        return self._consents.withdraw(self._holder(session, LinkKind.MANAGE), scopes)

    def erase(self, session: str) -> Receipt:
        """Erase the session's person. Returns the receipt, or raises `RefusedError` under a hold."""
        return self._rights.erase(self._holder(session, LinkKind.MANAGE))

    def _invitee(self, given: object) -> tuple[Subject, Details]:
        if isinstance(given, Invitee):
            return self._deployment.subject(given.subject_id), given.details
        return self._deployment.subject(given), Details()

    def _require_issuable(self, subjects: list[Subject], kind: LinkKind) -> None:
        """Checked first, so that a bad ID ends nobody's link."""
        if not 0 < len(subjects) <= MAX_LINKS:
            raise InputError(f"name from 1 to {MAX_LINKS:,} people")
        if len({subject.lookup for subject in subjects}) < len(subjects):
            raise InputError("two of the IDs differ only in letter case")
        for batch in chunks(enumerate(subjects, 1), LINKS_PER_BATCH):
            with self._deployment.transaction(durable=False) as txn:
                for number, subject in batch:
                    try:
                        link_rules.require_issuable(txn, subject, kind)
                    except InputError as error:
                        raise type(error)(f"ID {number} of {len(subjects)}: {error}") from None

    def _spend_try(self, session: str) -> None:
        with self._deployment.transaction() as txn:
            link = self._require(txn, session)
            _require_tries(link)
            link.tries += 1
            credentials.save(txn, credentials.digest_of(txn, session), link)

    def _live_or_ended(self, txn: Transaction, token: str) -> Credential | None:
        return link_rules.live(txn, token, self._rules) or link_rules.unexpired(txn, _ended(token))

    def _holder(self, session: str, kind: LinkKind) -> Subject:
        link = self._session(session)
        if link.kind is not kind:
            raise LinkError("this link is for something else; ask for a new one")
        return self._deployment.subject(link.name)

    def _session(self, token: str) -> Credential:
        with self._deployment.transaction(durable=False) as txn:
            link = link_rules.live(txn, token, self._rules)
        if link is None or not link.opened:
            raise link_rules.dead()
        return link

    def _require(self, txn: Transaction, token: str) -> Credential:
        link = link_rules.live(txn, token, self._rules)
        if link is None:
            raise link_rules.dead()
        return link

    def _end(self, session: str, ending: Ending, receipt: Receipt | None = None) -> None:
        """Leaves a note of the ending, for a page that missed the news."""
        with self._deployment.transaction() as txn:
            digest = credentials.digest_of(txn, session)
            link = credentials.find(txn, digest)
            credentials.revoke(txn, digest)
            if link:
                link.kind = None
                link.ending = ending
                link.receipt = receipt or link.receipt
                link.expires_at = txn.now + SESSION
                credentials.add(txn, link, _ended(session))


def _ended(session: str) -> str:
    return f"ended {session}"


def _require_tries(link: Credential) -> None:
    if link.tries >= MAX_TRIES:
        raise LinkError("this link has no tries left; ask for a new one")


def _put_on_list(txn: Transaction, subject: Subject, link: Credential, given: Details) -> Details:
    """Returns the details that are then on record."""
    entry = registry.find(txn, subject)
    if entry is None:
        entry = people.create(txn, subject.name)
        entry.person.closed = Change.INVITE
        entry.person.closed_at = txn.now
    person = entry.person
    if link.kind is LinkKind.MANAGE:
        end_invitation(txn, entry)
    elif person.closed and link.expires_at:
        person.invite(until=link.expires_at)
        people.save(txn, entry, revise=True)
    put_details(txn, entry, given)
    return Details(person.name, person.email, person.site)
