"""Turns photos into a template, kept in the store or carried on a badge."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from faceauth.errors import ConsentError, EnrollmentError, ImageError, InputError
from faceauth.liveness.sequences import pool_for
from faceauth.matching import packs
from faceauth.names import subject_name
from faceauth.operations.context import latest_time
from faceauth.operations.purging import Purging
from faceauth.periods import Period
from faceauth.privacy import consent, notice, retention
from faceauth.privacy.standing import SOUND_PHOTO_COUNT
from faceauth.results import Enrollment, PhotoReport, Prompt, Reason, Unusable
from faceauth.vault import badges, people, slots
from faceauth.vault.cipher import new_key
from faceauth.vault.records import Change, Event, Template
from faceauth.vocabulary import Scope

if TYPE_CHECKING:
    from datetime import datetime

    from faceauth.matching.engine import Described
    from faceauth.matching.protocol import Vector
    from faceauth.matching.templates import Fusion
    from faceauth.vault.people import Entry
    from faceauth.vault.transaction import Transaction
    from faceauth.vision.decode import ImageInput
    from faceauth.vision.sources import Camera, Clip

MOST_PHOTOS = 100
CAMERA_SECONDS, CHALLENGE_SECONDS = 10, 45


@dataclass(frozen=True, slots=True)
class Badge:
    """`text` goes in a QR code. faceauth keeps no copy, so it cannot be printed again."""

    text: str = field(repr=False)
    expires_at: datetime
    enrollment: Enrollment


@dataclass(slots=True)
class _Photos:
    """`vectors` holds the usable photos, by their place in `reports`."""

    model: str
    reports: list[PhotoReport] = field(default_factory=list)
    vectors: dict[int, Vector] = field(default_factory=dict)
    # For a classical matcher, the deep model says which photos show one person, or a track has.
    likenesses: list[Vector] | None = None
    tracked: bool = False


class Enrolling(Purging):
    def enroll(
        self, subject_id: str, images: ImageInput | Iterable[ImageInput], *, replace: bool = False
    ) -> Enrollment:
        """Enrol from one photo or, better, three. Later photos must match, unless `replace`."""
        return self._enroll(subject_id, lambda name: self._describe(name, images), replace=replace)

    def enroll_video(
        self,
        subject_id: str,
        source: Clip | Camera,
        *,
        replace: bool = False,
        on_prompt: Callable[[Prompt], object] | None = None,
        challenge: bool = False,
    ) -> Enrollment:
        """Enrol from the best frame of each pose in a video file, a list of frames or a `Camera`.

        With `challenge` the frames are live, and the person must follow random steps.
        """
        return self._enroll(
            subject_id,
            lambda name: self._describe_video(name, source, on_prompt, challenge=challenge),
            replace=replace,
        )

    def _enroll(
        self, subject_id: str, describe: Callable[[str], _Photos], *, replace: bool
    ) -> Enrollment:
        from faceauth.matching import templates

        name = subject_name(subject_id)
        with self._auditing_refusal("enroll", self._store.keys.lookup(name)):
            photos = describe(name)
            with self._transaction() as txn:
                entry = self._enrollable(txn, name)
                if photos.model != self._model:
                    raise EnrollmentError("the subspace changed meanwhile; enrol again")
                old = None if replace else entry.person.template
                fusion = self._extend(txn, entry, old, photos) if old else self._fuse(photos)
                count = sum(fusion.joined) + (old.photos if old else 0)
                self._put(txn, entry, templates.to_bytes(fusion.template), count, replace=replace)
                txn.log(
                    "enroll",
                    entry.lookup,
                    photos=sum(fusion.joined),
                    replace=replace,
                    model=self._model,
                )
        self._tidy()
        return self._summary(name, photos, count)

    def issue_badge(
        self,
        subject_id: str,
        images: ImageInput | Iterable[ImageInput],
        *,
        valid_for: str = "1 year",
        replace: bool = False,
    ) -> Badge:
        """Enrol onto a badge and keep no template. `replace` destroys an earlier badge or template."""
        from faceauth.matching import templates

        name = subject_name(subject_id)
        period = Period.argument(valid_for, "valid_for")
        with self._auditing_refusal("issue_badge", self._store.keys.lookup(name)):
            if self._pack.is_classical:
                raise EnrollmentError("a classical matcher's template is too large for a badge")
            photos = self._describe(name, images)
            with self._transaction() as txn:
                entry, key = self._enrollable(txn, name), new_key()
                if not consent.holds(entry.person, Scope.VERIFY, self._rules):
                    raise ConsentError("a badge needs consent to the `verify` scope")
                if entry.person.template and not replace:
                    raise EnrollmentError(
                        "this person already has a template or a badge; use replace"
                    )
                fusion, expiry = self._fuse(photos), period.after(txn.now)
                self._put(
                    txn, entry, key, sum(fusion.joined), replace=replace, badge_expires_at=expiry
                )
                text = badges.pack(
                    txn.keys, entry.lookup, key, templates.to_compact(fusion.template)
                )
                txn.log(
                    "issue_badge", entry.lookup, expires=expiry, replace=replace, model=self._model
                )
        return Badge(text, expiry, self._summary(name, photos, sum(fusion.joined)))

    def revoke_badge(self, subject_id: str) -> None:
        """Destroy the badge's key, so that no copy of it can be read again."""
        with self._transaction() as txn:
            entry = self._require(txn, subject_name(subject_id))
            if not (entry.person.template and entry.person.template.badge_expires_at):
                raise InputError("this person has no badge")
            self._change(
                txn, entry, Event(change=Change.DISCARD_TEMPLATE, at=txn.now), cause="revoke_badge"
            )

    def _enrollable(self, txn: Transaction, name: str) -> Entry:
        self._rules.require_allowed()
        notice.require_complete(self._rules, self._phrases)
        entry = self._find(txn, name)
        if entry is None:
            raise consent.missing()
        consent.require_for_enrolment(entry.person, self._rules)
        if entry.person.held:
            raise EnrollmentError("this person's data is under a legal hold; release it first")
        if retention.is_expired(entry.person, self._rules, latest_time(txn)):
            raise ConsentError("this person's enrolment has expired; record their consent again")
        return entry

    def _describe(self, name: str, images: ImageInput | Iterable[ImageInput]) -> _Photos:
        from faceauth.vision.sources import is_clip

        if isinstance(images, str | os.PathLike) and is_clip(images):
            return self._describe_video(name, images, None)
        self._require_enrollable(name)
        listed, (model, examiner) = as_list(images), self._loaded()
        return self._gather(model, listed, map(examiner.engine.enrolling().describe, listed))

    def _gather(
        self, model: str, images: Sequence[ImageInput], described: Iterable[Described]
    ) -> _Photos:
        photos = _Photos(model)
        for index, (image, found) in enumerate(zip(images, described, strict=True)):
            label = (
                os.fspath(image) if isinstance(image, str | os.PathLike) else f"photo {index + 1}"
            )
            if isinstance(found, ImageError):
                raise found
            if isinstance(found, Unusable):
                hint = self._phrases.hint(found.flaw or found.reason)
                photos.reports.append(PhotoReport(label, False, found.reason, hint))
            else:
                photos.reports.append(PhotoReport(label, False))
                photos.vectors[index] = found
        if not photos.vectors:
            causes = "; ".join(
                dict.fromkeys(f"{each.reason}: {each.hint}" for each in photos.reports)
            )
            raise EnrollmentError(f"no photo is usable ({causes})", photos.reports)
        if self._pack.is_classical:
            photos.likenesses = [
                self._examiner.engine.likeness(images[index]) for index in photos.vectors
            ]
        return photos

    def _describe_video(
        self,
        name: str,
        source: Clip | Camera,
        on_prompt: Callable[[Prompt], object] | None,
        *,
        challenge: bool = False,
    ) -> _Photos:
        from faceauth.liveness.response import Response
        from faceauth.vision.sources import Camera, for_seconds, frames_of

        person = self._require_enrollable(name).person
        model, examiner = self._loaded()
        passive = challenge and (
            self.settings.passive_liveness or "passive" in self._rules.liveness
        )
        examiner.load(video=True, with_passive=passive)
        examiner = examiner.using(examiner.engine.enrolling())
        if challenge:
            steps = pool_for(person.left_out or (), mirrored=self.settings.mirrored).draw()
            found = examiner.for_live_enrolment(
                for_seconds(
                    source if isinstance(source, Camera) else frames_of(source), CHALLENGE_SECONDS
                ),
                Response(steps, mirrored=self.settings.mirrored),
                self._prompter(on_prompt),
                with_passive=passive,
            )
        elif isinstance(source, Camera):
            found = examiner.for_enrolment(
                for_seconds(source, CAMERA_SECONDS), self._prompter(on_prompt)
            )
        else:
            found = examiner.for_enrolment(frames_of(source), None)
        if isinstance(found, Unusable):
            hint = self._phrases.hint(found.flaw or found.reason)
            report = PhotoReport("the video", False, found.reason, hint)
            raise EnrollmentError(f"the video is not usable ({found.reason}: {hint})", [report])
        reports = [PhotoReport(f"chosen frame {number + 1}", False) for number in range(len(found))]
        return _Photos(model, reports, dict(enumerate(found)), tracked=self._pack.is_classical)

    def _require_enrollable(self, name: str) -> Entry:
        """Nothing is computed from a face without consent."""
        with self._transaction(durable=False) as txn:
            return self._enrollable(txn, name)

    def _fuse(self, photos: _Photos) -> Fusion:
        from faceauth.matching import templates

        vectors = list(photos.vectors.values())
        if photos.tracked:
            fusion = templates.vouched_for(
                vectors, [True] * len(vectors), [None] * len(vectors), one_person=True
            )
        elif photos.likenesses:
            found = templates.fuse(photos.likenesses, packs.DEFAULT_THRESHOLD)
            fusion = templates.vouched_for(
                vectors, found.joined, found.scores, one_person=found.one_person
            )
        else:
            fusion = templates.fuse(vectors, self._threshold)
        self._report(photos, fusion)
        if not fusion.one_person:
            raise _mismatch("the photos do not all show the same person", photos)
        return fusion

    def _extend(self, txn: Transaction, entry: Entry, old: Template, photos: _Photos) -> Fusion:
        from faceauth.matching import templates

        if old.badge_expires_at or old.model != self._model:
            held = "carries a badge" if old.badge_expires_at else "was enrolled with another model"
            raise EnrollmentError(f"this person {held}, so photos cannot be added; use replace")
        stored = templates.from_bytes(slots.read(txn, entry.lookup, old.slot, old.model))
        fusion = templates.extend(
            stored, list(photos.vectors.values()), self._threshold, self._pack.poses
        )
        self._report(photos, fusion)
        if not fusion.one_person:
            raise _mismatch(
                "a photo does not match the enrolled person (replace starts afresh)", photos
            )
        return fusion

    def _report(self, photos: _Photos, fusion: Fusion) -> None:
        for index, joined, score in zip(photos.vectors, fusion.joined, fusion.scores, strict=True):
            reason, hint = (
                (None, "") if joined else (Reason.NO_MATCH, self._phrases.hint("unlike_others"))
            )
            photos.reports[index] = PhotoReport(
                photos.reports[index].photo, joined, reason, hint, score
            )

    def _put(
        self,
        txn: Transaction,
        entry: Entry,
        content: bytes,
        photos: int,
        *,
        replace: bool,
        badge_expires_at: datetime | None = None,
    ) -> None:
        person = entry.person
        slot = slots.write(txn, entry.lookup, self._model, content)
        # Through the ledger, so that a backup cannot bring it back.
        if replace and person.template:
            self._change(
                txn, entry, Event(change=Change.DISCARD_TEMPLATE, at=txn.now), cause="replace"
            )
        person.template = Template(
            slot=slot,
            model=self._model,
            photos=photos,
            at=txn.now,
            badge_expires_at=badge_expires_at,
        )
        person.last_use, person.attempts.recent = latest_time(txn), ""
        people.save(txn, entry)
        for rule in self._rules.all.filing:
            if txn.state.enrolled >= rule.people:
                txn.state.milestones.setdefault(rule.people, txn.now)

    def _summary(self, name: str, photos: _Photos, count: int) -> Enrollment:
        advice = self._phrases.hint("add_photos") if count < SOUND_PHOTO_COUNT else ""
        return Enrollment(name, tuple(photos.reports), count, advice)


def _mismatch(cause: str, photos: _Photos) -> EnrollmentError:
    odd = ", ".join(
        f"{each.photo} scores {each.score:.2f}"
        for each in photos.reports
        if each.reason is Reason.NO_MATCH
    )
    unused = [
        PhotoReport(each.photo, False, each.reason, each.hint, each.score)
        for each in photos.reports
    ]
    return EnrollmentError(f"{cause}: {odd}; nothing was enrolled", unused)


def as_list(images: ImageInput | Iterable[ImageInput]) -> list[ImageInput]:
    single = isinstance(images, str | bytes | bytearray | memoryview) or hasattr(images, "dtype")
    many = (
        list(islice(images, MOST_PHOTOS + 1))
        if isinstance(images, Iterable) and not single
        else [images]
    )
    if not 0 < len(many) <= MOST_PHOTOS:
        raise InputError(f"give between 1 and {MOST_PHOTOS} photos")
    return many  # type: ignore[return-value]
