"""Keeps the store in step with a roster: who has left, and who will."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from faceauth._util.dates import end_of
from faceauth._util.details import Details, same_site
from faceauth._util.names import short_text
from faceauth._util.parallel import chunks
from faceauth._util.validation import suggestion
from faceauth.compliance.people import amendable, limit_access, put_details
from faceauth.deployment import registry
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.enrollment.roster_checks import GoodRow, check_rows, first_few, problems
from faceauth.enrollment.sync_plan import Known, Plan, Planner
from faceauth.errors import RefusedError
from faceauth.privacy import eligibility, retention
from faceauth.rosters.rows import RosterColumns, RosterRow, RosterStatus, columns_of
from faceauth.vault import credentials
from faceauth.vault.people import Entry
from faceauth.vault.records import Change, Event
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import LinkKind


@dataclass(frozen=True, slots=True)
class SyncReport:
    """`leavers` are erased. `not_enrolled` are on the roster only. `blocked` is why nothing may change.

    `suspended` are newly so, and `details` get a new name, email address or site. `still_ended`
    and `still_suspended` are on the roster, but only an admin gives their access back. A run for
    one site leaves alone those with `no_site`, and those whom it lists but who belong `elsewhere`.
    `uninvited` are leavers who had only been invited. `columns` is None for rows from no file.
    """

    dry_run: bool
    leavers: tuple[str, ...]
    end_dates: dict[str, date | None]
    not_enrolled: tuple[str, ...]
    blocked: str | None
    still_ended: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    still_suspended: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    no_site: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()
    uninvited: tuple[str, ...] = ()
    columns: RosterColumns | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Preview:
    """A dry run, and the changes behind it. With `too_many`, only the number of leavers blocks it."""

    report: SyncReport
    plan: Plan
    too_many: bool


class RosterSync:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._zone = deployment.rules.zone

    def sync(
        self, rows: Sequence[RosterRow], *, dry_run: bool, max_leavers: int | None, site: str | None
    ) -> SyncReport:
        preview = self.preview(rows, max_leavers=max_leavers, site=site)
        return preview.report if dry_run else self.apply(preview)

    def apply(self, preview: Preview) -> SyncReport:
        """Raises `RefusedError` if the preview was blocked."""
        with self._deployment.auditing_refusal("sync", None):
            if preview.report.blocked:
                raise RefusedError(f"nothing was changed: {preview.report.blocked}")
        self._apply(preview.plan)
        return replace(preview.report, dry_run=False)

    def preview(
        self, rows: Sequence[RosterRow], *, max_leavers: int | None, site: str | None
    ) -> Preview:
        site = None if site is None else short_text(site, "the site")
        checked = check_rows(self._deployment, rows)
        listed = {each.subject.name: each.row for each in checked if isinstance(each, GoodRow)}
        known = self._known()
        unreadable = {each.row.subject_id for each in checked if not isinstance(each, GoodRow)}
        readable = {name: each for name, each in known.items() if name not in unreadable}
        plan = self._plan(listed, readable, site)
        not_enrolled = tuple(
            name
            for name, row in listed.items()
            if not (name in known and known[name].active) and _is_expected(row, site)
        )
        bad_rows = problems(checked) + _respelt(listed, known, plan)
        fault = first_few(bad_rows) or _why_not_this_site(site, listed, known)
        blocked = fault or _why_too_many(plan, max_leavers)
        report = SyncReport(
            dry_run=True,
            leavers=_names(each for each in plan.leavers if each.active),
            end_dates={subject.name: day for subject, day in plan.end_dates.items()},
            not_enrolled=not_enrolled,
            blocked=blocked,
            still_ended=_names(plan.still_ended),
            suspended=_names(plan.suspensions),
            still_suspended=_names(plan.still_suspended),
            details=tuple(subject.name for subject in plan.details),
            no_site=_names(plan.no_site),
            elsewhere=_names(plan.elsewhere),
            uninvited=_names(each for each in plan.leavers if each.invited and not each.active),
            columns=columns_of(rows),
        )
        return Preview(report, plan, too_many=bool(blocked) and not fault)

    def _known(self) -> dict[str, Known]:
        with self._deployment.transaction(durable=False) as txn:
            invited = [
                Known(Subject(link.name, txn.keys.lookup(link.name)), active=False, invited=True)
                for link in credentials.links(txn).values()
                if link.kind is LinkKind.ENROLL
            ]
        on_record = registry.visit_everyone(self._deployment, _as_known)
        return {each.subject.name: each for each in (*invited, *on_record)}

    def _plan(
        self, listed: dict[str, RosterRow], known: dict[str, Known], site: str | None
    ) -> Plan:
        with self._deployment.transaction(durable=False) as txn:
            planner = Planner(self._zone, txn.time.trusted, site)
        for name, person in known.items():
            planner.add(person, listed.get(name))
        return planner.plan

    def _apply(self, plan: Plan) -> None:
        def set_end(txn: Transaction, subject: Subject) -> None:
            entry = amendable(txn, subject)
            day = plan.end_dates[subject]
            moment = end_of(day, self._zone) if day else None
            if not eligibility.has_ended(entry.person, txn.time):  # An admin may have acted since.
                limit_access(txn, entry, Event(change=Change.SET_END, at=txn.now, moment=moment))

        def set_details(txn: Transaction, subject: Subject) -> None:
            put_details(txn, registry.require(txn, subject), plan.details[subject])

        self._in_batches(_remove, (each.subject for each in plan.leavers))
        self._in_batches(_suspend, (each.subject for each in plan.suspensions))
        self._in_batches(set_end, plan.end_dates)
        self._in_batches(set_details, plan.details)
        with self._deployment.transaction() as txn:
            txn.log(
                "sync",
                leavers=sum(each.active for each in plan.leavers),
                end_dates=len(plan.end_dates),
                suspended=len(plan.suspensions),
            )

    def _in_batches(
        self, change: Callable[[Transaction, Subject], None], subjects: Iterable[Subject]
    ) -> None:
        for batch in chunks(subjects, registry.PEOPLE_PER_BATCH):
            with self._deployment.transaction() as txn:
                for subject in batch:
                    change(txn, subject)


def _as_known(txn: Transaction, entry: Entry) -> Known:
    person = entry.person
    details = None
    if retention.may_have_details(person, txn.now):
        details = Details(person.name, person.email, person.site)
    return Known(
        Subject(person.subject_id, entry.lookup),
        active=person.held or not person.closed,
        invited=person.is_invited,
        ended=eligibility.has_ended(person, txn.time),
        ends_at=person.ends_at,
        suspended=person.suspended,
        visitor=person.visitor,
        details=details,
    )


def _names(people: Iterable[Known]) -> tuple[str, ...]:
    return tuple(each.subject.name for each in people)


def _is_expected(row: RosterRow, site: str | None) -> bool:
    at_this_site = site is None or same_site(row.details.site or site, site)
    return at_this_site and row.status is RosterStatus.ACTIVE


def _remove(txn: Transaction, subject: Subject) -> None:
    entry = amendable(txn, subject)
    limit_access(txn, entry, Event(change=Change.SET_END, at=txn.now, moment=txn.now))
    if not (entry.person.held or entry.person.closed):
        registry.expire(txn, entry)


def _suspend(txn: Transaction, subject: Subject) -> None:
    event = Event(change=Change.SUSPEND, at=txn.now)
    limit_access(txn, amendable(txn, subject), event, reason="roster")


def _respelt(listed: dict[str, RosterRow], known: dict[str, Known], plan: Plan) -> list[str]:
    """Spreadsheets drop leading zeros, and that must not turn someone into a leaver."""
    losing = (each for each in (*plan.leavers, *plan.missing) if each.present)
    folded = {name.casefold().lstrip("0") for name in _names(losing) if name not in listed}
    return [
        f"{row.place}: {name!r} is on record with other leading zeros or letter case"
        for name, row in listed.items()
        if name.casefold().lstrip("0") in folded and not (name in known and known[name].active)
    ]


def _why_not_this_site(
    site: str | None, listed: dict[str, RosterRow], known: dict[str, Known]
) -> str | None:
    """A misspelt site would pass for one where nobody has left."""
    sites = {each.site.casefold() for each in known.values() if each.site}
    sites |= {row.details.site.casefold() for row in listed.values() if row.details.site}
    if site is None or site.casefold() in sites:
        return None
    meant = suggestion(site, sites, 0.8)
    takes_someone = any(
        name in known and not known[name].site and not row.details.site
        for name, row in listed.items()
    )
    return None if takes_someone and not meant else f"nobody is at the site {site!r}{meant}"


def _why_too_many(plan: Plan, limit: int | None) -> str | None:
    count = sum(each.counts for each in (*plan.leavers, *plan.missing))
    if limit is None:
        limit = min(retention.max_at_once(plan.covered), plan.covered // 2)
    if count <= limit:
        return None
    fate = "erased or suspended" if plan.missing else "erased"
    return (
        f"{count} of {plan.covered} people would be {fate}; check the roster with a dry run, "
        f"then allow it with --most-leavers {count}"
    )
