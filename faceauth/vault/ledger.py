"""What must outlive a restored backup: the audit head, and every change that limits access.

It lives beside the keys, outside the home, and holds keyed hashes instead of names.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import bindparam, func, select

from faceauth.errors import StoreError
from faceauth.vault.database import PAGE_ROWS, Database, Query
from faceauth.vault.records import Event
from faceauth.vault.schema import ensure_current, migrate
from faceauth.vault.tables import ledger_events as events, ledger_head as head

_OWNER = Query(select(head.c.store_id))
_START = Query(head.insert())
_LAST_EVENT = select(func.max(events.c.seq))
_POSITION = Query(select(head.c.seq, head.c.mac, _LAST_EVENT.scalar_subquery()))
_ADVANCE = Query(
    head.update()
    .where(head.c.seq < bindparam("to"))
    .values(seq=bindparam("to"), mac=bindparam("mac"))
)
_APPEND = Query(events.insert())
_AFTER = select(events).where(events.c.seq > bindparam("after")).order_by(events.c.seq)
_PAGE = Query(_AFTER.limit(PAGE_ROWS))
_OF_PERSON = Query(_AFTER.where(events.c.lookup == bindparam("lookup")))


@dataclass(frozen=True, slots=True)
class Position:
    audit_seq: int
    audit_mac: bytes
    event_seq: int


class Ledger:
    def __init__(self, database: Database, store_id: str, *, create: bool = False) -> None:
        """`create` makes the ledger if there is none, and keeps one that is there."""
        self.database = database
        if create:
            migrate(database, "ledger")
            with database.transaction():
                if not database.first(_OWNER):
                    database.all(_START, id=1, store_id=store_id, seq=0, mac=b"")
        if not database.exists(head):
            raise StoreError(
                f"this store's ledger ({database.name}) is missing; check FACEAUTH_KEY_DIR and "
                "FACEAUTH_LEDGER_URL, or run `faceauth keys import`"
            )
        ensure_current(database, "ledger")
        if database.first(_OWNER) != (store_id,):
            raise StoreError(f"{database.name} is the ledger of another store")

    def position(self) -> Position:
        row = self.database.first(_POSITION)
        if row is None:
            raise StoreError(f"{self.database.name} is damaged; restore it from a key export")
        return Position(row[0], row[1], row[2] or 0)

    def advance(self, seq: int, mac: bytes) -> None:
        """Not synced: a database ahead of its ledger is valid."""
        with self.database.transaction(durable=False):
            self.database.all(_ADVANCE, to=seq, mac=mac)

    def append(self, seq: int, lookup: bytes, event: Event) -> None:
        with self.database.transaction():
            self.database.all(_APPEND, seq=seq, lookup=lookup, event=event.encoded().decode())

    def absorb(self, other: "Ledger") -> None:
        """Take on whatever another copy of this ledger has seen beyond this one."""
        ahead = other.position()
        with self.database.transaction():
            for seq, lookup, event in other.database.pages(_PAGE, self.position().event_seq):
                self.database.all(_APPEND, seq=seq, lookup=lookup, event=event)
            self.database.all(_ADVANCE, to=ahead.audit_seq, mac=ahead.audit_mac)

    def lookups_after(self, seq: int) -> Iterator[bytes]:
        return (lookup for _, lookup, _ in self.database.pages(_PAGE, seq))

    def events_of(self, lookup: bytes, after: int = 0) -> list[tuple[int, Event]]:
        rows = self.database.all(_OF_PERSON, lookup=lookup, after=after)
        return [(seq, Event.model_validate_json(text)) for seq, _, text in rows]
