"""Loads and saves people, and keeps each in step with the ledger."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from faceauth.errors import IntegrityError
from faceauth.vault import failures, journal, standing, subspaces, template_rows
from faceauth.vault.cipher import Cipher, new_key
from faceauth.vault.database import Query
from faceauth.vault.keyring import Keyring
from faceauth.vault.records import Change, Event, Person, to_ticks
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import Scope


class Columns(NamedTuple):
    """The columns in clear, all derived from the record."""

    slot: int | None = None
    searchable: int = 0
    held: int = 0
    last_use_day: int | None = None
    stops_at: int | None = None
    closed_at: int | None = None


@dataclass(slots=True)
class Entry:
    """A person and their row. `cipher` seals the record and the evidence, never the template."""

    id: int
    lookup: bytes
    cipher: Cipher
    person: Person
    saved: Columns
    saved_failures: failures.Counts


_FIND = Query(
    "SELECT id, wrapped_key, record, slot, searchable, held, last_use_day, stops_at, "
    "closed_at FROM people WHERE lookup = :lookup"
)
_ADD = Query(
    "INSERT INTO people (id, lookup, wrapped_key, record, slot, searchable, held, "
    "last_use_day, stops_at, closed_at, revision) "
    "VALUES (:id, :lookup, :wrapped_key, :record, :slot, :searchable, :held, :last_use_day, "
    ":stops_at, :closed_at, :revision)"
)
_SET_KEY = Query("UPDATE people SET wrapped_key = :wrapped_key WHERE id = :key")
_SAVE_RECORD = Query("UPDATE people SET record = :record WHERE id = :key")
_SAVE_ALL = Query(
    "UPDATE people "
    "SET record = :record, slot = :slot, searchable = :searchable, held = :held, "
    "last_use_day = :last_use_day, stops_at = :stops_at, closed_at = :closed_at, "
    "revision = :revision, standing = :standing WHERE id = :key"
)
_DROP_EVIDENCE = Query("DELETE FROM evidence WHERE person = :id")


def load(txn: Transaction, lookup: bytes) -> Entry | None:
    """Applies what the ledger knows and the row does not, so an old row put back changes nothing."""
    row = txn.database.first(_FIND, lookup=lookup)
    if row is None or row[2] is None:
        return None
    cipher, person = unseal(txn.keys, lookup, row[1], row[2])
    failures.bring_up_to_date(txn, lookup, cipher, person)
    entry = Entry(row[0], lookup, cipher, person, Columns(*row[3:]), failures.counts_of(person))
    if person.ledger_seq < txn.state.ledger_seq:
        for seq, event in txn.ledger.events_of(lookup, person.ledger_seq):
            _apply(txn, entry, seq, event)
            txn.log("replay", lookup, change=event.change, first_made=event.at)
    if person.closed:
        _complete_closed(txn, entry)
    return entry


def create(txn: Transaction, name: str) -> Entry:
    lookup = txn.keys.lookup(name)
    key = new_key()
    row = txn.database.first(_FIND, lookup=lookup)
    row_id = row[0] if row else txn.state.next_id()
    if row is None:
        blank = Columns()._asdict() | {"wrapped_key": None, "record": None, "revision": 0}
        txn.database.all(_ADD, id=row_id, lookup=lookup, **blank)
    wrapped = txn.keys.masters.wrap(txn.master_id, key, key_aad(lookup))
    txn.database.all(_SET_KEY, key=row_id, wrapped_key=wrapped)
    person = newcomer(txn, name)
    return Entry(row_id, lookup, Cipher(key), person, Columns(), failures.counts_of(person))


def newcomer(txn: Transaction, name: str) -> Person:
    """Someone with no record, under whatever limits the ledger remembers for their ID."""
    person = Person(
        subject_id=name, last_use=txn.now, ledger_seq=txn.state.ledger_seq, epoch=txn.time.epoch
    )
    for _, event in txn.ledger.events_of(txn.keys.lookup(name)):
        person.apply(event)
    if person.ends_at or person.unnecessary_at:
        person.epoch = 0  # Those dates have seen every earlier time.
    person.reopen()
    person.last_use = txn.now
    return person


def save(txn: Transaction, entry: Entry, *, revise: bool = False) -> None:
    """`revise` has every gallery read the row again, for a change that no column shows."""
    counts = failures.counts_of(entry.person)
    if counts != entry.saved_failures:
        failures.keep(txn, entry.lookup, entry.cipher, entry.person)
        entry.saved_failures = counts
    sealed = entry.cipher.seal(entry.person.encoded(), b"record " + entry.lookup)
    columns = _columns(entry.person)
    if columns == entry.saved and not revise:  # The usual case, which then touches no index.
        txn.database.all(_SAVE_RECORD, key=entry.id, record=sealed)
    else:
        _save_all(txn, entry.id, sealed, entry.saved, columns, _standing(txn, entry, columns))
        entry.saved = columns


def change(txn: Transaction, entry: Entry, event: Event, entry_id: bytes | None = None) -> None:
    _apply(txn, entry, journal.record(txn, entry.lookup, event, entry_id), event)


def forget(txn: Transaction, lookup: bytes) -> None:
    """Leaves only the keyed hash. Reads nothing sealed, so it also works on a damaged row."""
    for row_id, _, _, *saved in txn.database.all(_FIND, lookup=lookup):
        _save_all(txn, row_id, None, Columns(*saved), Columns(), None)
        txn.database.all(_SET_KEY, key=row_id, wrapped_key=None)
        txn.database.all(_DROP_EVIDENCE, id=row_id)
    txn.needs_scrub = True


def unseal(keys: Keyring, lookup: bytes, wrapped: bytes, record: bytes) -> tuple[Cipher, Person]:
    cipher = Cipher(keys.masters.unwrap(wrapped, key_aad(lookup)))
    return cipher, Person.model_validate_json(cipher.open(record, b"record " + lookup))


def key_aad(lookup: bytes) -> bytes:
    return b"evidence key " + lookup


def day_of(moment: datetime) -> int:
    return int(moment.timestamp() // 86400)


def _apply(txn: Transaction, entry: Entry, seq: int, event: Event) -> None:
    person = entry.person
    person.apply(event)
    person.ledger_seq = seq
    if person.subspace and Scope.FIT not in person.grants and not person.held:
        if txn.state.subspace and txn.state.subspace.slot == person.subspace:
            subspaces.destroy(txn)
        person.subspace = None
    if Scope.LEARN not in person.grants and not person.held:
        _unlearn(txn, entry)
    save(txn, entry, revise=True)


def _unlearn(txn: Transaction, entry: Entry) -> None:
    template = entry.person.template
    if template is None or not template.learned:
        return
    where = (entry.lookup, template.slot, template.model)
    template.learned = 0
    txn.needs_scrub = True
    try:
        parts = template_rows.read_parts(txn, *where)
    except IntegrityError:  # A damaged template must not stop a withdrawal.
        template_rows.shred(txn, template.slot)
    else:
        template_rows.rewrite(txn, *where, parts._replace(learned=b""))


def _complete_closed(txn: Transaction, entry: Entry) -> None:
    """A record closed in format 1 lacks its end date, and still holds its last use."""
    person = entry.person
    stored = person.encoded()
    person.drop_traces_of_use()
    if person.ends_at is None:
        for _, event in txn.ledger.events_of(entry.lookup):
            if event.change is Change.SET_END:
                person.ends_at = event.moment
    if person.encoded() != stored:
        save(txn, entry)


def _save_all(
    txn: Transaction,
    row_id: int,
    record: bytes | None,
    old: Columns,
    new: Columns,
    sealed_standing: bytes | None,
) -> None:
    if old.slot is not None and old.slot != new.slot:
        template_rows.shred(txn, old.slot)
    txn.state.enrolled += (new.slot is not None) - (old.slot is not None)
    txn.state.revision += 1
    txn.database.all(
        _SAVE_ALL,
        key=row_id,
        record=record,
        revision=txn.state.revision,
        standing=sealed_standing,
        **new._asdict(),
    )


def _standing(txn: Transaction, entry: Entry, columns: Columns) -> bytes | None:
    if columns.slot is None or columns.last_use_day is None:
        return None
    return standing.seal(txn.keys, entry.person, entry.lookup, columns.slot, columns.last_use_day)


def _columns(person: Person) -> Columns:
    template = person.template
    active = person.closed is None
    stops = [person.ends_at, person.unnecessary_at]
    if not active:
        stops = [person.kept_until, person.details_until]
    return Columns(
        slot=template.slot if template else None,
        searchable=int(person.searchable),
        held=int(person.held),
        last_use_day=day_of(person.last_use) if active else None,
        stops_at=min((to_ticks(stop) for stop in stops if stop), default=None),
        closed_at=to_ticks(person.closed_at) if person.closed_at else None,
    )
