"""`FaceAuth`: the signatures of everything that a program can do with a home."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from faceauth._util.details import Details
from faceauth._util.names import short_text
from faceauth.deployment import setup
from faceauth.deployment.deployment import Deployment
from faceauth.settings import load_settings
from faceauth.vault.records import Change
from faceauth.vault.store import acting
from faceauth.vocabulary import Scope
from faceauth.wiring.services import Services

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from os import PathLike

    from faceauth._util.dates import When
    from faceauth._util.names import SubjectId
    from faceauth.access.api_keys import ApiKeys
    from faceauth.access.checks import Checks
    from faceauth.access.links import Links
    from faceauth.access.master_keys import KeyAdmin
    from faceauth.calibration.fitting import Fit
    from faceauth.compliance.audit import AuditLog
    from faceauth.compliance.consent import Receipt
    from faceauth.compliance.reports import Obligation
    from faceauth.compliance.requests import RequestLog
    from faceauth.compliance.retention import PurgeReport
    from faceauth.decisions.doors import Door
    from faceauth.enrollment.bulk import BulkReport, RowReport
    from faceauth.enrollment.duplicates import DuplicateReport
    from faceauth.enrollment.enroller import Badge
    from faceauth.enrollment.sync import SyncReport
    from faceauth.evaluation.proposals import Proposal
    from faceauth.expressions.analyst import Classifier
    from faceauth.privacy.notice import Notice
    from faceauth.privacy.status import PersonStatus
    from faceauth.results import (
        CameraFit,
        Challenge,
        Enrollment,
        Expression,
        Prompt,
        Result,
        View,
        WatchEvent,
    )
    from faceauth.rosters.rows import RosterRow
    from faceauth.settings import Home
    from faceauth.spellings import (
        ConcernName,
        ConsentMethodName,
        LivenessLevelName,
        Scopes,
        SettingValues,
        StepName,
    )
    from faceauth.vault.inspection import DrillReport
    from faceauth.vault.providers import KeyProvider
    from faceauth.vault.store import Clock
    from faceauth.vision.cameras import Camera, CameraInput
    from faceauth.vision.decode import ImageInput
    from faceauth.vision.sources import Clip


class FaceAuth:
    """An open home. Safe to share between threads; several processes may open one home.

    `clock` returns an aware datetime. `keys` supplies master keys. Any other keyword is a setting,
    and overrides the environment and `faceauth.toml`.

    Any method raises `InputError` for a bad argument, and `SetupError` if the deployment needs an
    admin. One that acts on a person raises `UnknownSubjectError` if nobody has that ID, but a
    decision refuses instead.
    """

    def __init__(
        self,
        home: Home = None,
        clock: Clock | None = None,
        *,
        keys: KeyProvider | None = None,
        **settings: Unpack[SettingValues],
    ) -> None:
        self._attach(Services(Deployment.open(load_settings(home, **settings), clock, keys)))

    def _attach(self, services: Services) -> None:
        self._deployment = services.deployment
        self._services = services
        self._subject = self._deployment.subject
        self.settings = self._deployment.settings

    @classmethod
    def create(
        cls,
        home: Home = None,
        *,
        clock: Clock | None = None,
        keys: KeyProvider | None = None,
        **settings: Unpack[SettingValues],
    ) -> Self:
        """Set up a home, and return it open.

        Raises `PolicyError` without `controller`, `contact` and whatever the `policy` asks for, and
        `StoreError` if the folder is set up already.
        """
        auth = cls(home, clock, keys=keys, **setup.set_up(home, clock, keys, dict(settings)))
        setup.log_set_up(auth._deployment)
        return auth

    @property
    def audit(self) -> AuditLog:
        """The audit log: read it, export it or check its chain."""
        return self._services.audit

    @property
    def requests(self) -> RequestLog:
        """People's requests about their data, with their deadlines."""
        return self._services.requests

    @property
    def keys(self) -> KeyAdmin:
        """The master keys: export or rotate them."""
        return self._services.master_keys

    @property
    def api_keys(self) -> ApiKeys:
        """Keys for the HTTP service."""
        return self._services.api_keys

    @property
    def links(self) -> Links:
        """One-time links to the enrolment page."""
        return self._services.links

    @property
    def checks(self) -> Checks:
        """Face checks in a person's browser."""
        return self._services.checks

    # Decisions

    def verify(
        self,
        subject_id: SubjectId,
        image: ImageInput | Clip,
        *,
        device: str | None = None,
        liveness: bool = False,
        challenge: Challenge | str | None = None,
    ) -> Result:
        """Returns whether this is the person that they claim to be.

        `image` may also be a video or a list of frames. `device` names the door, for the audit log
        and the lock. `liveness` adds the passive check. Raises `ImageError` for an unreadable
        image, and `PolicyError` if the policy forbids the check as it was asked.
        """
        return self._services.faces.verifier.verify(subject_id, image, device, liveness, challenge)

    def verify_many(
        self,
        claims: Iterable[tuple[SubjectId, ImageInput]],
        *,
        device: str | None = None,
        liveness: bool = False,
    ) -> list[Result]:
        """`verify` for many pairs of an ID and an image, in parallel. Returns the results in order.

        An image that cannot be read gives the reason `unreadable`, and does not stop the others.
        """
        return self._services.faces.verifier.verify_many(claims, device, liveness)

    def verify_badge(
        self,
        badge: str,
        image: ImageInput | Clip,
        *,
        device: str | None = None,
        liveness: bool = False,
        challenge: Challenge | str | None = None,
    ) -> Result:
        """Returns whether this is the person whose template the badge carries. Raises as `verify` does."""
        return self._services.faces.verifier.verify_badge(badge, image, device, liveness, challenge)

    def identify(
        self, image: ImageInput | Clip, *, device: str | None = None, liveness: bool = False
    ) -> Result:
        """Returns who this is, among those who gave the `identify` scope. Raises as `verify` does.

        The result for a stranger has no `subject_id`.
        """
        return self._services.faces.verifier.identify(image, device, liveness)

    def challenge(
        self,
        subject_id: SubjectId | None = None,
        *,
        badge: str | None = None,
        device: str | None = None,
    ) -> Challenge:
        """Returns steps for one person to perform, once. Left unanswered, they count as a failure."""
        return self._services.faces.verifier.challenge(subject_id, badge, device)

    def authenticate(
        self,
        subject_id: SubjectId | None,
        camera: CameraInput,
        on_prompt: Callable[[Prompt], object] | None = None,
        *,
        badge: str | None = None,
        timeout: float = 45,
        challenge: bool = True,
        liveness: bool = False,
        device: str | None = None,
    ) -> Result:
        """Wait for a face at a camera, prompt for a challenge's steps, and return the decision.

        `camera` is a `Camera`, what one takes, or any iterable of live frames. Raises
        `CameraError` if it gives no picture.
        """
        return self._services.faces.verifier.authenticate(
            subject_id,
            camera,
            on_prompt,
            badge=badge,
            timeout=timeout,
            challenge=challenge,
            liveness=liveness,
            device=device,
        )

    def door(self, name: str, *, liveness: LivenessLevelName = "none") -> Door:
        """Returns a `Door`, whose decisions hide who is enrolled.

        `liveness` is the least that it accepts: `none`, `passive` or `challenge`.
        """
        return self._services.faces.door(name, liveness)

    def watch(
        self,
        camera: CameraInput | PathLike[str],
        *,
        device: str | None = None,
        liveness: bool | None = None,
        fps: float = 8,
        absence: float = 3,
        expression: bool = False,
        rotate: int | None = None,
        on_view: Callable[[View], object] | None = None,
    ) -> Iterator[WatchEvent]:
        """Yields an event as someone arrives, or has been out of view for `absence` seconds.

        `camera` may be a video file. `rotate` replaces the setting of that name.
        When the frames end, or before any error is raised, everyone present leaves.
        """
        return self._services.faces.watcher.watch(
            camera,
            device=device,
            liveness=liveness,
            fps=fps,
            absence=absence,
            expression=expression,
            rotate=rotate,
            on_view=on_view,
        )

    def expression(
        self,
        subject_id: SubjectId,
        image: ImageInput | Clip,
        *,
        fps: float | None = None,
        classifier: Classifier | None = None,
    ) -> Expression:
        """Returns how a person's face looks. That it is theirs is the caller's word.

        For a video or a list of frames it is the peak's, with its timing and any smile. Raises
        `ConsentError` without the `expression` scope, and `PolicyError` under a ban.
        """
        check = self._services.faces.expressions
        return check.describe(self._subject(subject_id), image, fps, classifier)

    def load_models(self) -> None:
        """Load the models now, so that the first decision is as quick as the rest. Raises `ModelError`."""
        self._services.faces.loader.load()

    # Consent

    def notice(self, language: str | None = None) -> Notice:
        """Returns the text to show before asking for consent."""
        return self._services.consents.notice(language)

    def grant_consent(
        self,
        subject_id: SubjectId,
        method: ConsentMethodName,
        scopes: Scopes = (Scope.VERIFY,),
        *,
        given_at: When | None = None,
        born: When | None = None,
        guardian: str | None = None,
        adult: bool = False,
        language: str | None = None,
        notice_version: str | None = None,
        reference: str | None = None,
        imported: bool = False,
    ) -> Receipt:
        """Record consent to `scopes`, beside any given before, and return the signed receipt.

        `born` is checked and not kept. `reference` says where the signed form is filed.
        `imported` marks consent copied from a list, which needs a date to undo a withdrawal.
        Raises `ConsentError` if it does not meet the policy, or if the person's access has ended.
        """
        from faceauth.compliance.consent import ConsentForm, parse_scopes

        form = ConsentForm(
            method,
            parse_scopes(scopes),
            given_at=given_at,
            born=born,
            guardian=guardian,
            adult=adult,
            language=language,
            notice_version=notice_version,
            reference=reference,
            imported=imported,
        )
        return self._services.consents.grant(self._subject(subject_id), form)

    def decline(self, subject_id: SubjectId, *, language: str | None = None) -> Receipt:
        """Record that the person chose the alternative, which ends any consent. Returns the receipt."""
        return self._services.consents.decline(self._subject(subject_id), language)

    def withdraw(self, subject_id: SubjectId, scopes: Scopes | None = None) -> Receipt:
        """End consent to `scopes`, or to all, and return the receipt.

        The template is destroyed once no scope needs it.
        """
        return self._services.consents.withdraw(self._subject(subject_id), scopes)

    # Enrolment

    def enroll(
        self,
        subject_id: SubjectId,
        images: ImageInput | Iterable[ImageInput],
        *,
        replace: bool = False,
    ) -> Enrollment:
        """Enrol from one photo or, better, three, and return a report on each.

        Later photos must match, unless `replace`. Raises `ConsentError` without consent, and
        `EnrollmentError` if no photo is usable or they show different people. For a face that is
        enrolled under another ID, that is a `DuplicateFaceError`.
        """
        enroller = self._services.faces.enroller
        return enroller.enroll(self._subject(subject_id), images, replace=replace)

    def enroll_video(
        self,
        subject_id: SubjectId,
        source: Clip | Camera,
        *,
        replace: bool = False,
        on_prompt: Callable[[Prompt], object] | None = None,
        challenge: bool = False,
    ) -> Enrollment:
        """`enroll` from the best frame of each pose in a video, a list of frames or a `Camera`.

        With `challenge` the frames are live, and the person must follow random steps.
        """
        return self._services.faces.enroller.enroll_video(
            self._subject(subject_id),
            source,
            replace=replace,
            on_prompt=on_prompt,
            challenge=challenge,
        )

    def enroll_many(
        self,
        rows: Sequence[RosterRow],
        *,
        method: ConsentMethodName | None = None,
        scopes: Scopes = (Scope.VERIFY,),
        given_at: When | None = None,
        on_row: Callable[[RowReport], object] | None = None,
    ) -> BulkReport:
        """Enrol every row, and return a report on each. Running it again redoes only what failed.

        `method`, `scopes` and `given_at` stand in for what a row leaves empty. `on_row` is given
        each report as it is made.
        """
        return self._services.faces.bulk.enroll(rows, method, scopes, given_at, on_row)

    def issue_badge(
        self,
        subject_id: SubjectId,
        images: ImageInput | Iterable[ImageInput],
        *,
        valid_for: str = "1 year",
        replace: bool = False,
    ) -> Badge:
        """Enrol onto a badge, which it returns, and keep no template. Raises as `enroll` does.

        `replace` destroys an earlier badge or template.
        """
        enroller = self._services.faces.enroller
        return enroller.issue_badge(self._subject(subject_id), images, valid_for, replace=replace)

    def revoke_badge(self, subject_id: SubjectId) -> None:
        """Destroy the badge's key, so that no copy of it can be read again."""
        self._services.people.revoke_badge(self._subject(subject_id))

    # People

    def people(
        self, concerns: Iterable[ConcernName] = (), *, include_former: bool = False
    ) -> Iterator[PersonStatus]:
        """Streams people in order of arrival: all, or those with any of the `concerns`.

        Former people are those of whom only the evidence of consent remains.
        """
        return self._services.people.matching(concerns, include_former=include_former)

    def person(self, subject_id: SubjectId) -> PersonStatus:
        """Returns one person's status."""
        return self._services.people.require(self._subject(subject_id))

    def suspend(self, subject_id: SubjectId, reason: str | None = None) -> PersonStatus:
        """Stop matching until `resume`, and return the new status. The retention period keeps running."""
        return self._services.people.amend(self._subject(subject_id), Change.SUSPEND, reason=reason)

    def resume(self, subject_id: SubjectId) -> PersonStatus:
        """End a suspension, and return the new status."""
        return self._services.people.amend(self._subject(subject_id), Change.RESUME)

    def hold(self, subject_id: SubjectId, reason: str) -> PersonStatus:
        """Place a legal hold, which keeps the person's data and stops matching. Returns the new status."""
        return self._services.people.amend(self._subject(subject_id), Change.HOLD, reason=reason)

    def release(self, subject_id: SubjectId) -> PersonStatus:
        """End a legal hold, and return the new status.

        A template whose consent ended meanwhile is destroyed at once.
        """
        return self._services.people.amend(self._subject(subject_id), Change.RELEASE)

    def set_end(self, subject_id: SubjectId, when: When | None) -> PersonStatus:
        """Set the last day of access, which counts in full, and return the new status.

        None clears it. Only this lets a leaver come back.
        """
        return self._services.people.set_end(self._subject(subject_id), when)

    def set_details(
        self,
        subject_id: SubjectId,
        *,
        name: str | None = None,
        email: str | None = None,
        site: str | None = None,
    ) -> PersonStatus:
        """Record a name, an email address or a site, and return the new status. Empty text clears one.

        Raises `InputError` for someone who has neither consented nor been invited.
        """
        details = Details(name, email, site)
        return self._services.people.set_details(self._subject(subject_id), details)

    def mark_visitor(self, subject_id: SubjectId, until: When) -> PersonStatus:
        """Set the last day of someone who is on no roster, so that `sync` leaves them alone.

        Returns the new status.
        """
        return self._services.people.mark_visitor(self._subject(subject_id), until)

    def unmark_visitor(self, subject_id: SubjectId) -> PersonStatus:
        """Remove the visitor mark, but not the end date. Returns the new status."""
        return self._services.people.unmark_visitor(self._subject(subject_id))

    def find_unnecessary(self, subject_id: SubjectId, when: When | None = None) -> PersonStatus:
        """Record that a review found the template no longer needed. Returns the new status."""
        return self._services.people.find_unnecessary(self._subject(subject_id), when)

    def leave_out_steps(self, subject_id: SubjectId, steps: Iterable[StepName]) -> float:
        """Keep steps that the person cannot do out of their challenges. An empty list restores all.

        Returns the odds: a fixed recording then fits at most one of their challenges in so many.
        """
        return self._services.people.leave_out_steps(self._subject(subject_id), steps)

    def allow_duplicate(self, subject_id: SubjectId) -> None:
        """Let the person's next enrolment through even if their face is enrolled already, as a twin's is.

        It is audited. Raises `ConsentError` if they have not consented.
        """
        self._services.people.allow_duplicate(self._subject(subject_id))

    def duplicates(self) -> DuplicateReport:
        """Return the pairs of IDs that have one face, and how many people could not be searched.

        Raises `PolicyError` if the policy bans searching.
        """
        return self._services.faces.duplicates.report()

    def unlock(self, subject_id: SubjectId) -> PersonStatus:
        """Clear the person's failed attempts at every device, and return the new status."""
        return self._services.people.unlock(self._subject(subject_id))

    def sync(
        self,
        rows: Sequence[RosterRow],
        *,
        dry_run: bool = False,
        most_leavers: int | None = None,
        site: str | None = None,
    ) -> SyncReport:
        """Erase people who are off the roster or past its end date, and take on its other end dates.

        With a `site`, other sites are left alone, and those who are missing are only suspended.
        Returns what changed, and the columns used. Raises `RefusedError`, and changes nothing, for
        a roster with a bad row or with more leavers than `most_leavers`.
        """
        return self._services.roster_sync.sync(
            rows, dry_run=dry_run, max_leavers=most_leavers, site=site
        )

    # Rights and retention

    def export(self, subject_id: SubjectId, *, include_template: bool = False) -> dict[str, Any]:
        """Returns everything held on the person, as JSON types.

        Raises `PolicyError` if the template is asked for and the policy withholds it.
        """
        subject = self._subject(subject_id)
        return self._services.rights.export(subject, include_template=include_template)

    def erase(self, subject_id: SubjectId) -> Receipt:
        """Destroy the template and its key, end all consent, and return a signed receipt.

        Raises `RefusedError` under a legal hold.
        """
        return self._services.rights.erase(self._subject(subject_id))

    def purge(self, *, dry_run: bool = False, unattended: bool = False) -> PurgeReport:
        """Delete expired templates, old consent evidence and old audit entries, and report on them.

        Calling it vouches for the clock and the policy, and lets automatic purging resume. A
        scheduled job passes `unattended`, which vouches for neither.
        """
        retention = self._services.retention
        if dry_run:
            return retention.preview()
        return retention.purge_unattended() if unattended else retention.purge()

    def obligations(self) -> list[Obligation]:
        """Returns templates awaiting destruction, open requests and filings, soonest first."""
        return self._services.reports.obligations()

    def write_report(self, folder: str | Path) -> list[Path]:
        """Write the retention schedule, the record of processing, an assessment draft and what is due.

        Returns the paths of the four pages.
        """
        return self._services.reports.write(Path(folder))

    @contextmanager
    def acting_as(self, actor: str) -> Iterator[None]:
        """Name another actor in the audit log, for this thread or task."""
        before = acting.set(short_text(actor, "the actor"))
        try:
            yield
        finally:
            acting.reset(before)

    # Thresholds

    @property
    def threshold(self) -> float:
        """The least score that matches. Raises `SettingsError` if the matcher has none yet."""
        with self._deployment.transaction(durable=False) as txn:
            return self._deployment.models.threshold(txn.state)

    def calibrate(
        self, target_fmr: float = 1e-4, groups: str | Path | None = None, *, encoding: str = "utf-8"
    ) -> Proposal:
        """Returns a threshold proposed from the enrolled templates alone.

        `groups` is a CSV file of IDs and groups. Two templates are more alike than a template and
        a photo, so it errs on the high side.
        """
        return self._services.faces.calibrator.calibrate(target_fmr, groups, encoding)

    def apply_threshold(self, proposal: Proposal | None) -> float | None:
        """Use a proposal from the next decision on, in every process. None goes back to the default.

        Returns the threshold in force, which a setting or a policy can hold higher. Raises
        `RefusedError` for a proposal that has no threshold, or was measured on another matcher.
        """
        return self._services.faces.calibrator.apply(proposal)

    def measure_camera(
        self,
        camera: CameraInput,
        on_prompt: Callable[[Prompt], object] | None = None,
        *,
        device: str | None = None,
    ) -> CameraFit:
        """Prompt for people, a print and a screen, and return a limit for the passive check there.

        Nothing changes until `apply_camera_fit`. Raises `RefusedError` if too few frames of any of
        the three can be judged, and `CameraError` if the camera gives no picture.
        """
        return self._services.faces.cameras.measure(camera, on_prompt, device)

    def apply_camera_fit(self, fit: CameraFit) -> None:
        """Use a fitted limit at its device from the next decision on, and log what was measured.

        Raises `InputError` for a limit under 0.5.
        """
        self._services.faces.cameras.apply(fit)

    def reset_camera(self, device: str | None = None) -> None:
        """Give a device the default limit of the passive check again."""
        self._services.faces.cameras.reset(device)

    def fit_subspace(self, rows: Sequence[RosterRow], *, replace: bool = False) -> Fit:
        """Fit a PCA matcher, and return what it was fitted on.

        Everyone enrolled on an earlier subspace must enrol again. Raises `ConsentError` for anyone
        without the `fit` scope, and `RefusedError` if there is a subspace already, unless `replace`.
        """
        return self._services.faces.fitter.fit(rows, replace=replace)

    # Backups

    def backup(self, path: str | Path) -> None:
        """Write the database and the settings to one file. It holds no key: see `keys.export`.

        Raises `InputError` if the file exists.
        """
        self._services.backups.write(Path(path))

    @staticmethod
    def drill(
        backup: str | Path,
        *,
        home: Home = None,
        key_export: str | Path | None = None,
        passphrase: str = "",
        clock: Clock | None = None,
        keys: KeyProvider | None = None,
        **settings: Unpack[SettingValues],
    ) -> DrillReport:
        """Open every record of a backup, and return a report that is true if it is whole.

        It changes no home, ledger or key. With a `key_export` it uses no other key. Raises
        `InputError` for a file that is no backup, and `MasterKeyError` if no key opens it.
        """
        from faceauth.deployment import restores

        source = restores.Source(backup, key_export, passphrase, keys, dict(settings))
        return restores.drill(source, home, clock)

    @classmethod
    def restore(
        cls,
        backup: str | Path,
        home: Home = None,
        *,
        key_export: str | Path | None = None,
        passphrase: str = "",
        takeover: bool = False,
        clock: Clock | None = None,
        keys: KeyProvider | None = None,
        **settings: Unpack[SettingValues],
    ) -> Self:
        """Set up a home from a backup, apply what its ledgers record, and return it open.

        Raises `RestoredStoreError` if another copy may be in service, unless `takeover` retires
        that one. If the newest ledger may be lost, nobody matches until `recover` accepts that.
        """
        from faceauth.deployment import restores

        source = restores.Source(backup, key_export, passphrase, keys, dict(settings))
        restores.restore(source, home, clock, takeover=takeover)
        return cls(home, clock, keys=keys, **settings)

    @staticmethod
    def import_keys(
        key_export: str | Path,
        passphrase: str,
        home: Home = None,
        *,
        clock: Clock | None = None,
        **settings: Unpack[SettingValues],
    ) -> Path:
        """Merge an export's keys and ledger into the key folder, and return where they went.

        Raises `MasterKeyError` for a wrong passphrase.
        """
        from faceauth.deployment import backups

        chosen = load_settings(home, **settings)
        return backups.import_keys(Path(key_export), passphrase, chosen, clock)

    @staticmethod
    def rebuild_ledger(
        home: Home = None,
        *,
        clock: Clock | None = None,
        keys: KeyProvider | None = None,
        **settings: Unpack[SettingValues],
    ) -> None:
        """Make a lost ledger anew from the store. Nobody matches until `recover` accepts the loss.

        Raises `InputError` if the ledger is not missing.
        """
        from faceauth.deployment import backups

        backups.rebuild_ledger(load_settings(home, **settings), keys, clock)

    def recover(self, *, takeover: bool = False, accept_loss: bool = False) -> int:
        """Bring an older copy into service, apply the ledger, and return how many audit entries it lacks.

        Raises `RestoredStoreError` if another copy may be in service, unless `takeover` retires
        that one. Raises `UnconfirmedRestoreError` if the newest ledger may be lost, unless
        `accept_loss` confirms that whoever it had shut out may then match again.
        """
        return self._services.backups.recover(takeover=takeover, accept_loss=accept_loss)

    def close(self) -> None:
        """Wipe the gallery from memory, and close the store."""
        self._deployment.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"FaceAuth({str(self.settings.home)!r})"


def services_of(auth: FaceAuth) -> Services:
    """For faceauth's own command line and service, which need a little more than programs do."""
    return auth._services
