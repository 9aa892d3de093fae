"""Browser checks, as the browser sees them. It holds only a token, and nothing it says is trusted."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from faceauth.access import check_rules, link_rules
from faceauth.access.progress import Progress, TryCounter, progress_of
from faceauth.access.signup import Invitation, Signed, Signup
from faceauth.errors import ConsentError, EnrollmentError, LinkError, RefusedError
from faceauth.results import Reason
from faceauth.vault import credentials
from faceauth.vocabulary import CheckKind, Ending, LinkKind, Scope

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from faceauth.compliance.consent import Consents, Receipt
    from faceauth.decisions.verifier import Verifier
    from faceauth.deployment.deployment import Deployment
    from faceauth.enrollment.enroller import Enroller
    from faceauth.results import Prompt
    from faceauth.vault.records import CheckTerms, Credential
    from faceauth.vault.transaction import Transaction
    from faceauth.vision.decode import ImageInput

TRIES = {CheckKind.VERIFY: 3, CheckKind.ENROLL: 5}
# A try that has begun is not cut short, and a result waits this long to be collected.
GRACE = timedelta(minutes=3)


class NotPassedError(RefusedError):
    """`hint` is the key of a phrase, which is the same whoever is or is not enrolled."""

    def __init__(self, hint: str) -> None:
        super().__init__("the face was not accepted")
        self.hint = hint


class CheckRuns:
    """Each method takes the browser's token, and raises `LinkError` if the check cannot be used."""

    def __init__(
        self,
        deployment: Deployment,
        consents: Consents,
        verifier: Callable[[], Verifier],
        enroller: Callable[[], Enroller],
    ) -> None:
        self._deployment = deployment
        self._rules = deployment.rules
        self._consents = consents
        # A password alone must not consent to any wider use of a face.
        self._signup = Signup(deployment, consents, [Scope.VERIFY])
        self._verifier = verifier
        self._enroller = enroller

    def is_known(self, token: str) -> bool:
        with self._deployment.transaction(durable=False) as txn:
            return check_rules.live(txn, token, self._rules) is not None

    def terms(self, token: str) -> CheckTerms:
        with self._deployment.transaction(durable=False) as txn:
            return check_rules.terms_of(self._live(txn, token))

    def progress(self, token: str) -> Progress:
        with self._deployment.transaction(durable=False) as txn:
            check = self._live(txn, token)
            terms = check_rules.terms_of(check)
            tries = TRIES[terms.kind]
            if terms.kind is CheckKind.ENROLL:
                found = progress_of(txn, check, self._rules, kind=terms.kind, tries=tries)
                return replace(found, scopes=())
        return Progress(
            terms.kind, tries - check.tries, ending=check.ending, return_to=terms.return_to
        )

    def invitation(self, token: str, language: str | None = None) -> Invitation:
        return self._signup.invitation(self._enrolment(token).name, LinkKind.ENROLL, language)

    def consent(self, token: str, signed: Signed) -> Receipt | None:
        """Returns the receipt, or None if the signature must wait for the face that is enrolled.

        Otherwise a password alone could give back a consent that had lapsed or was withdrawn.
        """
        subject = self._deployment.subject(self._enrolment(token).name)
        with self._changing(token) as (txn, check):
            if self._needs_face(txn, check):
                check_rules.terms_of(check).signature = self._signup.hold(signed, txn.now)
                return None
        return self._keep(token, self._signup.sign(subject, signed))

    def decline(self, token: str, language: str | None = None) -> None:
        """Take the other way in. It never erases a face, since anyone could then enrol theirs."""
        with self._changing(token) as (txn, check):
            subject = self._deployment.subject(check.name)
            is_enrolment = check_rules.terms_of(check).kind is CheckKind.ENROLL
            if is_enrolment and not link_rules.is_enrolled(txn, check.name, self._rules):
                check.receipt = self._consents.record_decline(txn, subject, language)
            _end(txn, check, Ending.DECLINED)

    def run(
        self, token: str, frames: Iterable[ImageInput], on_prompt: Callable[[Prompt], object]
    ) -> None:
        """One try, from live frames. Raises `NotPassedError` or `EnrollmentError` if it fails."""
        with self._deployment.transaction(durable=False) as txn:
            check = self._with_tries(txn, token)
            needs_face = self._needs_face(txn, check)
        terms = check_rules.terms_of(check)
        is_enrolment = terms.kind is CheckKind.ENROLL
        if is_enrolment and check.receipt is None and terms.signature is None:
            raise ConsentError("the notice comes before the camera")
        prompts = TryCounter(lambda: self._spend_try(token), on_prompt)
        frames = iter(frames)
        try:
            # Through the decision's limits on guessing, which an enrolment does not have.
            if not is_enrolment or needs_face:
                self._recognise(token, check, frames, prompts)
            if terms.signature:
                subject = self._deployment.subject(check.name)
                self._keep(token, self._signup.sign_held(subject, terms.signature))
            if is_enrolment:
                self._enrol(token, check, frames, prompts)
        except Exception:
            if prompts.spent:
                self._end_if_out_of_tries(token)
            raise
        with self._changing(token) as (txn, check):
            _end(txn, check, Ending.PASSED)

    def _needs_face(self, txn: Transaction, check: Credential) -> bool:
        return not check.replace and link_rules.is_enrolled(txn, check.name, self._rules)

    def _keep(self, token: str, receipt: Receipt) -> Receipt:
        with self._changing(token) as (_, check):
            check.receipt = receipt
            check_rules.terms_of(check).signature = None
        return receipt

    def _recognise(
        self, token: str, check: Credential, frames: Iterator[ImageInput], prompts: TryCounter
    ) -> None:
        terms = check_rules.terms_of(check)
        outcome = self._verifier().in_browser(
            check.name, frames, prompts, terms.device, has_signed=terms.signature is not None
        )
        if outcome.reason is not Reason.MATCH:
            self._note(token, outcome.reason)
            # Once the steps have begun, a picture's fault can depend on who is in it.
            fault = outcome.steps_missed if prompts.spent else outcome.picture_fault
            raise NotPassedError(fault or "not_recognised")

    def _enrol(
        self, token: str, check: Credential, frames: Iterator[ImageInput], prompts: TryCounter
    ) -> None:
        try:
            self._enroller().enroll_video(
                self._deployment.subject(check.name),
                frames,
                replace=check.replace,
                on_prompt=prompts,
                challenge=True,
                in_browser=True,
                guard=lambda txn: self._unfinished(txn, token),
            )
        except EnrollmentError as error:
            self._note(token, next((each.reason for each in error.photos if each.reason), None))
            raise

    def _note(self, token: str, reason: Reason | None) -> None:
        with self._changing(token) as (_, check):
            check_rules.terms_of(check).reason = reason

    def _spend_try(self, token: str) -> None:
        with self._changing(token) as (txn, check):
            self._with_tries(txn, token)
            check.tries += 1
            check.expires_at = max(filter(None, (check.expires_at, txn.now + GRACE)))

    def _end_if_out_of_tries(self, token: str) -> None:
        with self._changing(token) as (txn, check):
            if _is_out_of_tries(check):
                _end(txn, check, Ending.FAILED)

    @contextmanager
    def _changing(self, token: str) -> Iterator[tuple[Transaction, Credential]]:
        with self._deployment.transaction() as txn:
            check = self._unfinished(txn, token)
            yield txn, check
            credentials.save(txn, credentials.digest_of(txn, token), check)

    def _enrolment(self, token: str) -> Credential:
        with self._deployment.transaction(durable=False) as txn:
            check = self._unfinished(txn, token)
        if check_rules.terms_of(check).kind is not CheckKind.ENROLL:
            raise LinkError("this check is not an enrolment")
        return check

    def _with_tries(self, txn: Transaction, token: str) -> Credential:
        check = self._unfinished(txn, token)
        if _is_out_of_tries(check):
            raise check_rules.dead()
        return check

    def _unfinished(self, txn: Transaction, token: str) -> Credential:
        check = self._live(txn, token)
        if check.ending:
            raise check_rules.dead()
        return check

    def _live(self, txn: Transaction, token: str) -> Credential:
        check = check_rules.live(txn, token, self._rules)
        if check is None:
            raise check_rules.dead()
        return check


def _is_out_of_tries(check: Credential) -> bool:
    return check.tries >= TRIES[check_rules.terms_of(check).kind]


def _end(txn: Transaction, check: Credential, ending: Ending) -> None:
    check.ending = ending
    check_rules.terms_of(check).signature = None
    deadline = txn.now + GRACE
    # A new member may linger over their receipt.
    if check_rules.terms_of(check).kind is CheckKind.ENROLL:
        deadline = max(filter(None, (check.expires_at, deadline)))
    check.expires_at = deadline
