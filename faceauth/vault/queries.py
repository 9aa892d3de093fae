"""Queries over many people. Each streams, or is bounded by an index."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from faceauth.vault import people as rows
from faceauth.vault.database import PAGE_ROWS, Database, Query
from faceauth.vault.records import to_ticks

_log = logging.getLogger("faceauth")

_ON_RECORD = Query(
    "SELECT id, lookup FROM people WHERE id > :after AND record IS NOT NULL "
    f"ORDER BY id LIMIT {PAGE_ROWS}"
)
_HAS_RECORD = Query("SELECT id FROM people WHERE lookup = :lookup AND record IS NOT NULL")
# "+ 0" avoids the held index.
_IDLE = Query("SELECT lookup FROM people WHERE held + 0 = 0 AND last_use_day <= :day")
_STOPPED = Query(
    "SELECT lookup FROM people WHERE held + 0 = 0 AND stops_at <= :now AND last_use_day IS NOT NULL"
)
_PAST_RECEIPT = Query(
    "SELECT lookup FROM people WHERE held + 0 = 0 AND stops_at <= :now AND last_use_day IS NULL"
)
_CLOSED = Query("SELECT lookup FROM people WHERE held + 0 = 0 AND closed_at <= :before")
_HELD = Query("SELECT lookup FROM people WHERE held = 1")
_LOOKUP = Query("SELECT lookup FROM people WHERE id = :id")
_DATED_AFTER = Query("SELECT lookup FROM people WHERE last_use_day > :day OR closed_at > :now")
_REVISED = Query(
    "SELECT revision, lookup FROM people WHERE revision > :after "
    f"ORDER BY revision LIMIT {PAGE_ROWS}"
)
_LOGGED = Query(f"SELECT seq, lookup FROM audit WHERE seq > :after ORDER BY seq LIMIT {PAGE_ROWS}")
_GALLERY = (
    "SELECT people.revision, people.id, people.lookup, people.searchable, people.wrapped_key, "
    "people.record, people.standing, people.last_use_day, "
    "templates.slot, templates.model, templates.wrapped_key, templates.sealed "
    "FROM people LEFT JOIN templates ON people.slot = templates.slot"
)
_CHANGED = Query(
    f"{_GALLERY} WHERE people.revision > :after ORDER BY people.revision LIMIT {PAGE_ROWS}"
)
_GALLERY_ROW = Query(f"{_GALLERY} WHERE people.lookup = :lookup")


class GalleryRow(NamedTuple):
    """A person's row beside their template's, both still sealed."""

    revision: int
    id: int
    lookup: bytes
    searchable: int
    person_key: bytes
    record: bytes
    standing: bytes | None
    last_use_day: int | None
    slot: int
    model: str
    template_key: bytes
    template: bytes


def on_record(database: Database) -> Iterator[bytes]:
    return (lookup for _, lookup in database.pages(_ON_RECORD))


def is_on_record(database: Database, lookup: bytes) -> bool:
    return database.first(_HAS_RECORD, lookup=lookup) is not None


def maybe_expired(database: Database, now: datetime, idle_since: datetime | None) -> list[bytes]:
    """Everyone who may be due. The sealed record has the last word."""
    found = database.all(_STOPPED, now=to_ticks(now))
    if idle_since:
        found += database.all(_IDLE, day=rows.day_of(idle_since))
    return list(dict.fromkeys(lookup for (lookup,) in found))


def maybe_forgettable(database: Database, now: datetime, closed_before: datetime) -> list[bytes]:
    """Everyone whose evidence may be due, by the policy or by the date on their receipt."""
    found = database.all(_CLOSED, before=to_ticks(closed_before))
    found += database.all(_PAST_RECEIPT, now=to_ticks(now))
    return list(dict.fromkeys(lookup for (lookup,) in found))


def maybe_past_details(database: Database, now: datetime) -> list[bytes]:
    """Everyone whose name, email address and site may be due."""
    return [lookup for (lookup,) in database.all(_PAST_RECEIPT, now=to_ticks(now))]


def held(database: Database) -> list[bytes]:
    return [lookup for (lookup,) in database.all(_HELD)]


def lookup_of(database: Database, row_id: int) -> bytes:
    return bytes((database.first(_LOOKUP, id=row_id) or [b""])[0])


def dated_after(database: Database, moment: datetime) -> list[bytes]:
    """Those whose last use or withdrawal was dated by a clock that was ahead."""
    found = database.all(_DATED_AFTER, day=rows.day_of(moment), now=to_ticks(moment))
    return [lookup for (lookup,) in found]


def revised_since(database: Database, revision: int) -> list[tuple[int, bytes]]:
    """One page of revisions, each with the look-up of its person."""
    return database.all(_REVISED, after=revision)


def logged_since(database: Database, seq: int) -> list[tuple[int, bytes]]:
    """One page of audit entries' numbers, each with the look-up of its person, if any."""
    return database.all(_LOGGED, after=seq)


def changed_since(database: Database, revision: int) -> list[GalleryRow]:
    """One page, in the order of their revisions."""
    return list(map(GalleryRow._make, database.all(_CHANGED, after=revision)))


def gallery_rows(database: Database, lookups: Iterable[bytes]) -> list[GalleryRow]:
    return [
        GalleryRow._make(row)
        for lookup in lookups
        for row in database.all(_GALLERY_ROW, lookup=lookup)
    ]


def report_damaged(lookup: bytes) -> None:
    _log.warning("skipping the damaged record of the person with pseudonym %s", lookup.hex())
