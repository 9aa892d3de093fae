"""Fuses a person's vectors into a template, and stores it or puts it on a badge."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace as with_changes
from datetime import datetime

from faceauth._util.periods import Period
from faceauth.compliance.retention import Retention
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.enrollment.duplicates import Duplicates, Suspects
from faceauth.enrollment.permission import enrollable
from faceauth.enrollment.photos import Describer, Photos
from faceauth.errors import ConsentError, EnrollmentError, InputError
from faceauth.matching import templates
from faceauth.matching.templates import Fusion, Reference
from faceauth.privacy import consent, eligibility
from faceauth.privacy.status import SOUND_PHOTO_COUNT
from faceauth.results import Enrollment, PhotoReport, Prompt, Reason
from faceauth.vault import badges, journal, people, template_parts, template_rows
from faceauth.vault.cipher import new_key
from faceauth.vault.people import Entry
from faceauth.vault.records import Change, Event, Template
from faceauth.vault.transaction import Transaction
from faceauth.vision.cameras import Camera
from faceauth.vision.decode import ImageInput
from faceauth.vision.sources import Clip
from faceauth.vocabulary import Scope


@dataclass(frozen=True, slots=True)
class Badge:
    """`text` goes in a QR code. faceauth keeps no copy, so it cannot be printed again."""

    text: str = field(repr=False)
    expires_at: datetime
    enrollment: Enrollment


class Enroller:
    def __init__(
        self,
        deployment: Deployment,
        describer: Describer,
        duplicates: Duplicates,
        retention: Retention,
    ) -> None:
        self._deployment = deployment
        self._describer = describer
        self._duplicates = duplicates
        self._retention = retention

    def enroll(
        self, subject: Subject, images: ImageInput | Iterable[ImageInput], *, replace: bool
    ) -> Enrollment:
        with self._deployment.auditing_refusal("enroll", subject.lookup):
            return self.store(subject, self._describer.describe(subject, images), replace=replace)

    def enroll_video(
        self,
        subject: Subject,
        source: Clip | Camera,
        *,
        replace: bool,
        on_prompt: Callable[[Prompt], object] | None,
        challenge: bool,
        in_browser: bool = False,
        guard: Callable[[Transaction], object] | None = None,
    ) -> Enrollment:
        with self._deployment.auditing_refusal("enroll", subject.lookup):
            photos = self._describer.describe_video(
                subject, source, on_prompt, challenge=challenge, in_browser=in_browser
            )
            return self.store(subject, photos, replace=replace, guard=guard)

    def store(
        self,
        subject: Subject,
        photos: Photos,
        *,
        replace: bool,
        guard: Callable[[Transaction], object] | None = None,
    ) -> Enrollment:
        """`guard` may refuse, inside the transaction that stores the template."""
        suspects = self._suspects(subject, photos)
        unsearched = 0
        with self._deployment.transaction() as txn:
            if guard:
                guard(txn)
            entry = self._enrollable(txn, subject, photos)
            old = entry.person.template
            afresh = replace or self._has_lapsed(txn, entry)
            if old is None or afresh:
                fusion = self._fuse(txn, photos)
                count = sum(fusion.joined)
                unsearched = self._refuse_duplicate(txn, entry, photos, fusion, suspects)
            else:
                fusion = self._extend(txn, entry, old, photos)
                count = sum(fusion.joined) + old.photos
            parts = template_parts.Parts(*fusion.reference.parts())
            learned = old.learned if old and parts.learned else 0
            self._put(txn, entry, template_parts.join(parts), count, learned=learned)
            txn.log(
                "enroll",
                entry.lookup,
                photos=sum(fusion.joined),
                replace=replace,
                model=photos.model.name,
            )
            if old and afresh:
                _retire_earlier(txn, entry)
        self._retention.purge_if_due()
        return self._summary(subject, photos, fusion, count, unsearched)

    def issue_badge(
        self,
        subject: Subject,
        images: ImageInput | Iterable[ImageInput],
        valid_for: str,
        *,
        replace: bool,
    ) -> Badge:
        deployment = self._deployment
        period = Period.argument(valid_for, "valid_for")
        if period.count == 0:
            raise InputError("valid_for: a badge must last at least 1 day")
        with deployment.auditing_refusal("issue_badge", subject.lookup):
            if not deployment.models.pack.fits_on_badge:
                raise EnrollmentError("a classical matcher's template is too large for a badge")
            photos = self._describer.describe(subject, images)
            suspects = self._suspects(subject, photos)
            with deployment.transaction() as txn:
                entry = self._enrollable(txn, subject, photos)
                old = entry.person.template
                if not consent.holds(entry.person, Scope.VERIFY, deployment.rules):
                    raise ConsentError("a badge needs consent to the `verify` scope")
                if old and not (replace or self._has_lapsed(txn, entry)):
                    raise EnrollmentError(
                        "this person already has a template or a badge; use replace"
                    )
                fusion = self._fuse(txn, photos)
                count = sum(fusion.joined)
                unsearched = self._refuse_duplicate(txn, entry, photos, fusion, suspects)
                expiry = period.after(txn.now)
                key = new_key()
                self._put(txn, entry, key, count, badge_expires_at=expiry)
                compact = templates.to_compact(fusion.reference.original)
                text = badges.pack(txn.keys, entry.lookup, key, compact)
                txn.log(
                    "issue_badge",
                    entry.lookup,
                    expires=expiry,
                    replace=replace,
                    model=photos.model.name,
                )
                if old:
                    _retire_earlier(txn, entry)
        return Badge(text, expiry, self._summary(subject, photos, fusion, count, unsearched))

    def _enrollable(self, txn: Transaction, subject: Subject, photos: Photos) -> Entry:
        entry = enrollable(self._deployment, txn, subject)
        if photos.model.name != self._deployment.models.name(txn.state):
            raise EnrollmentError("the subspace changed meanwhile; enrol again")
        return entry

    def _has_lapsed(self, txn: Transaction, entry: Entry) -> bool:
        """An expired template is never added to, even while it waits for purging."""
        return eligibility.is_idle(entry.person, self._deployment.rules, txn.time)

    def _fuse(self, txn: Transaction, photos: Photos) -> Fusion:
        threshold = self._deployment.models.threshold(txn.state)
        fusion = photos.model.scorer.fuse(photos.samples, threshold)
        if not fusion.one_person:
            raise self._mismatch("the photos do not all show the same person", photos, fusion)
        return fusion

    def _suspects(self, subject: Subject, photos: Photos) -> Suspects | None:
        model = photos.model
        original = model.scorer.fuse(photos.samples, model.threshold).reference.original
        if not original.any():  # No two photos agree, so the search goes by the first.
            original = photos.samples.vectors[0]
        return self._duplicates.suspects(subject, model, original)

    def _refuse_duplicate(
        self, txn: Transaction, entry: Entry, photos: Photos, fusion: Fusion, found: Suspects | None
    ) -> int:
        return self._duplicates.refuse(txn, entry, photos.model, fusion.reference.original, found)

    def _extend(self, txn: Transaction, entry: Entry, old: Template, photos: Photos) -> Fusion:
        if old.badge_expires_at or old.model != photos.model.name:
            held = "carries a badge" if old.badge_expires_at else "was enrolled with another model"
            raise EnrollmentError(f"this person {held}, so photos cannot be added; use replace")
        parts = template_rows.read_parts(txn, entry.lookup, old.slot, old.model)
        stored = Reference.from_parts(*parts)
        threshold = self._deployment.models.threshold(txn.state)
        fusion = photos.model.scorer.extend(stored, photos.samples, threshold)
        if not fusion.one_person:
            cause = "a photo does not match the enrolled person (replace starts afresh)"
            raise self._mismatch(cause, photos, fusion)
        return fusion

    def _put(
        self,
        txn: Transaction,
        entry: Entry,
        content: bytes,
        photos: int,
        *,
        learned: int = 0,
        badge_expires_at: datetime | None = None,
    ) -> None:
        person = entry.person
        model = self._deployment.models.name(txn.state)
        person.template = Template(
            slot=template_rows.write(txn, entry.lookup, model, content),
            model=model,
            photos=photos,
            at=txn.now,
            badge_expires_at=badge_expires_at,
            learned=learned,
            id=secrets.token_hex(8),
        )
        person.start_afresh(max(person.last_use, txn.now), txn.time.epoch)
        person.attempts.recent = ""
        people.save(txn, entry)
        for rule in self._deployment.rules.all.filing:
            if txn.state.enrolled >= rule.people:
                txn.state.milestones.setdefault(rule.people, txn.now)

    def _reports(self, photos: Photos, fusion: Fusion) -> list[PhotoReport]:
        reports = list(photos.reports)
        unlike = self._deployment.phrases.hint("unlike_others")
        for place, joined, score in zip(photos.usable, fusion.joined, fusion.scores, strict=True):
            label = reports[place].photo
            if joined:
                reports[place] = PhotoReport(label, True, score=score)
            else:
                reports[place] = PhotoReport(label, False, Reason.NO_MATCH, unlike, score)
        return reports

    def _summary(
        self, subject: Subject, photos: Photos, fusion: Fusion, count: int, unsearched: int
    ) -> Enrollment:
        advice = self._deployment.phrases.hint("add_photos") if count < SOUND_PHOTO_COUNT else ""
        return Enrollment(
            subject.name, tuple(self._reports(photos, fusion)), count, advice, unsearched
        )

    def _mismatch(self, cause: str, photos: Photos, fusion: Fusion) -> EnrollmentError:
        reports = [with_changes(each, used=False) for each in self._reports(photos, fusion)]
        odd = ", ".join(
            f"{each.photo} scores {each.score:.2f}"
            for each in reports
            if each.reason is Reason.NO_MATCH
        )
        return EnrollmentError(f"{cause}: {odd}; nothing was enrolled", reports)


def _retire_earlier(txn: Transaction, entry: Entry) -> None:
    """Tells the ledger, so that a backup cannot bring a replaced template back.

    Only once the new one is stored: a crash in between would otherwise leave neither.
    """
    keep_id = entry.person.template.id if entry.person.template else None
    event = Event(change=Change.DISCARD_TEMPLATE, at=txn.now, keep_id=keep_id)
    journal.record_after_commit(txn, entry.lookup, event)
    txn.log(event.change, entry.lookup, cause="replace")
