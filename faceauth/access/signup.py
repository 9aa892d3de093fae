"""The notice and the consent form that a person fills in for themselves, in a browser."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from faceauth._util.names import short_text
from faceauth.compliance.consent import ConsentForm, Consents, Receipt, parse_scopes
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.errors import ConsentError
from faceauth.privacy.notice import compose_notice, offered_scopes
from faceauth.vault.records import Signature
from faceauth.vocabulary import ConsentMethod, LinkKind, Scope


@dataclass(frozen=True, slots=True)
class Invitation:
    """What a person is offered. One under `guardian_below` needs a guardian.

    Without the `required` scopes, and one of `verify` and `identify`, they cannot enrol.
    """

    subject_id: str
    kind: LinkKind
    notice: str
    notice_version: str
    scopes: dict[Scope, str]
    required: tuple[Scope, ...]
    guardian_below: int | None


@dataclass(frozen=True, slots=True, repr=False)
class Signed:
    """`signature` is the name that the signer typed."""

    scopes: Iterable[str]
    signature: str
    notice_version: str
    as_guardian: bool
    language: str | None = None


class Signup:
    """Offers those of `uses` that the policy allows, and `transmit` where it is needed."""

    def __init__(self, deployment: Deployment, consents: Consents, uses: Iterable[Scope]) -> None:
        self._deployment = deployment
        self._consents = consents
        self._wanted = {*uses, Scope.TRANSMIT}

    @property
    def offered(self) -> list[Scope]:
        return [scope for scope in offered_scopes(self._deployment.rules) if scope in self._wanted]

    def invitation(self, name: str, kind: LinkKind, language: str | None) -> Invitation:
        rules = self._deployment.rules
        phrases = self._deployment.phrases_in(language)
        notice = compose_notice(rules, phrases, self.offered)
        return Invitation(
            subject_id=name,
            kind=kind,
            notice=notice,
            notice_version=notice.version,
            scopes={scope: phrases.say("scopes", scope) for scope in self.offered},
            required=(Scope.TRANSMIT,) if rules.transmission else (),
            guardian_below=rules.guardian.below if rules.guardian else None,
        )

    def sign(self, subject: Subject, signed: Signed) -> Receipt:
        """Raises `ConsentError` for scopes that were not offered, or with which nobody could enrol."""
        return self._consents.grant(subject, self._form(signed))

    def hold(self, signed: Signed, now: datetime) -> Signature:
        """Returns what `sign_held` takes later. It records nothing, and raises as `sign` does."""
        form = self._form(signed)
        self._consents.require_valid(form, now)
        return Signature(
            scopes=parse_scopes(form.scopes),
            signer=signed.signature,
            notice_version=signed.notice_version,
            as_guardian=signed.as_guardian,
            language=signed.language,
        )

    def sign_held(self, subject: Subject, held: Signature) -> Receipt:
        signed = Signed(
            held.scopes, held.signer, held.notice_version, held.as_guardian, held.language
        )
        return self.sign(subject, signed)

    def _form(self, signed: Signed) -> ConsentForm:
        chosen = parse_scopes(signed.scopes)
        self._require_enough(chosen)
        signer = short_text(signed.signature, "the signature")
        # A program with a form of its own may have shown the whole notice.
        saw_all = signed.notice_version == self._consents.notice(signed.language).version
        return ConsentForm(
            ConsentMethod.ELECTRONIC,
            chosen,
            guardian=signer if signed.as_guardian else None,
            adult=not signed.as_guardian,
            language=signed.language,
            notice_version=signed.notice_version,
            reference=f"signed on the enrolment page as {signer}",
            offered=None if saw_all else self.offered,
        )

    def _require_enough(self, chosen: list[Scope]) -> None:
        if not set(chosen) <= set(self.offered):
            raise ConsentError(f"this link offers only these scopes: {', '.join(self.offered)}")
        if not {Scope.VERIFY, Scope.IDENTIFY} & set(chosen):
            raise ConsentError("enrolling needs the scope `verify` or `identify`; or else decline")
        if self._deployment.rules.transmission and Scope.TRANSMIT not in chosen:
            raise ConsentError("enrolling here needs the scope `transmit`; or else decline")
