"""Opens a store, and runs transactions on it."""

import hmac
import logging
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from contextvars import ContextVar
from datetime import datetime

from faceauth._util.files import remove_drafts
from faceauth.errors import IntegrityError, RestoredStoreError, StoreError, UnavailableError
from faceauth.settings import Settings
from faceauth.vault import copies, locations, replay, timeline
from faceauth.vault.cipher import new_key
from faceauth.vault.database import Database, Query, Row
from faceauth.vault.keyring import Keyring
from faceauth.vault.ledger import Ledger, Position
from faceauth.vault.providers import FileKeys, KeyProvider
from faceauth.vault.records import State
from faceauth.vault.schema import REVISION, is_current, migrate, newer_format
from faceauth.vault.transaction import Transaction

_MAC_BYTES = 32
_IDENTITY = Query("SELECT store_id, wrapped_keys FROM store")
_STATE = Query(
    "SELECT state, (SELECT version_num FROM alembic_version), "
    "(SELECT successor FROM retirement) FROM store"
)
_ADD = Query(
    "INSERT INTO store (id, store_id, wrapped_keys, state) "
    "VALUES (:id, :store_id, :wrapped_keys, :state)"
)
_SAVE_STATE = Query("UPDATE store SET state = :state WHERE id = :key")

Clock = Callable[[], datetime]

# Who the audit log names, where one process acts for many.
acting: ContextVar[str | None] = ContextVar("acting", default=None)

_log = logging.getLogger("faceauth")


class Store:
    """`location` is where the ledger is told to find it, if that is not yet where it is."""

    def __init__(
        self,
        database: Database,
        ledger: Ledger,
        keys: Keyring,
        clock: Clock,
        actor: str,
        location: str | None = None,
    ) -> None:
        self.database = database
        self.ledger = ledger
        self.keys = keys
        self.clock = clock
        self.location = location or copies.location_of(database)
        self._actor = actor
        self._is_located = False

    def transaction(self, *, durable: bool = True) -> AbstractContextManager[Transaction]:
        """Refuses unless this copy is the one in service, and first applies what the ledger knows."""
        commit = self.database.transaction(durable=durable)
        return self._transaction(commit, durable=durable, checked=True)

    def decision(self) -> AbstractContextManager[Transaction]:
        """As durable as `transaction`, but decisions made side by side share their wait for the disk."""
        return self._transaction(self.database.decision(), durable=True, checked=True)

    def unchecked_transaction(self) -> AbstractContextManager[Transaction]:
        """For the work that puts a copy into service."""
        return self._transaction(self.database.transaction(), durable=True, checked=False)

    def state(self) -> State:
        return self._authenticated(self._stored()[0])

    def version(self) -> object:
        """Differs after any change that is logged. It takes no lock, and vouches for nothing."""
        return self._stored(), self.ledger.position()

    def close(self) -> None:
        self.database.close()
        self.ledger.database.close()

    @contextmanager
    def _transaction(
        self, commit: AbstractContextManager[None], *, durable: bool, checked: bool
    ) -> Iterator[Transaction]:
        with commit:
            stored, successor = self._stored()
            state = self._authenticated(stored)
            position = self.ledger.position()
            txn = Transaction(
                database=self.database,
                ledger=self.ledger,
                keys=self.keys,
                state=state,
                time=timeline.observe(state, self.clock(), always_record=durable),
                actor=acting.get() or self._actor,
                ledger_in_doubt=position.doubted,
            )
            self.keys.require(txn.master_id)
            if checked:
                self._require_in_service(txn, position, successor)
                replay.catch_up(txn, position)
            yield txn
            encoded = state.encoded()
            if changed := encoded != stored[_MAC_BYTES:]:
                self.database.all(_SAVE_STATE, key=1, state=self.keys.state_mac(encoded) + encoded)
        # Only after a synced commit: a ledger ahead of the disk would read as a restored copy.
        if durable and changed and state.audit_seq > position.audit_seq:
            self.ledger.advance(state.audit_seq, bytes.fromhex(state.audit_mac), state.copy_id)
        if state.unrecorded and checked:
            self._finish_replacement()
        elif txn.needs_scrub:
            self.database.scrub()

    def _require_in_service(
        self, txn: Transaction, position: Position, successor: str | None
    ) -> None:
        if successor:
            raise RestoredStoreError(
                f"this copy of the store was retired when the one at {successor} took over; "
                "to go back to this one, run `faceauth recover --takeover`"
            )
        if problem := replay.mismatch(txn, position):
            raise RestoredStoreError(problem)
        if not self._is_located and position.location != self.location:
            if copies.is_another(position.location, self.keys.store_id, self.location):
                raise RestoredStoreError(
                    f"this is a second copy of a store that is in service at {position.location}; "
                    "to retire that one for this one, run `faceauth recover --takeover`"
                )
            self.ledger.set_location(self.location)
        self._is_located = True

    def _finish_replacement(self) -> None:
        """A reader that keeps old pages must not cost the caller the new template, or its badge."""
        with self.transaction():
            pass  # Every transaction first tells the ledger what it is owed.
        try:
            self.database.scrub()
        except UnavailableError as error:
            _log.warning("%s", error)

    def _stored(self) -> tuple[bytes, str | None]:
        """The signed state, and where the copy is that took over from this one, if any did."""
        stored, revision, successor = self.database.first(_STATE) or (b"", REVISION, None)
        if revision != REVISION:
            raise newer_format(self.database)
        return stored if isinstance(stored, bytes) else b"", successor

    def _authenticated(self, stored: bytes) -> State:
        mac = stored[:_MAC_BYTES]
        unverified = stored[_MAC_BYTES:]
        if not hmac.compare_digest(mac, self.keys.state_mac(unverified)):
            raise IntegrityError(
                "the store's state is damaged or was tampered with; restore a backup"
            )
        return State.model_validate_json(unverified)


def open_store(settings: Settings, provider: KeyProvider, clock: Clock, actor: str) -> Store:
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(locations.store_database(settings)))
        if is_set_up(database) and not is_current(database):
            migrate(database, "store")
            remove_drafts(settings.home)  # Before format 0002, a killed restore left a copy there.
        keys = open_keyring(database, provider)
        ledger_database = locations.ledger_database(settings, keys.store_id)
        ledger = Ledger(on_failure.enter_context(closing(ledger_database)), keys.store_id)
        on_failure.pop_all()
    return Store(database, ledger, keys, clock, actor)


def open_keyring(database: Database, provider: KeyProvider) -> Keyring:
    if not is_set_up(database):
        raise StoreError(
            f"{database.name} is not set up, or belongs to another user; run "
            "`faceauth init --controller NAME --contact EMAIL`, or set FACEAUTH_HOME"
        )
    store_id, wrapped = identity(database)
    return Keyring(store_id, provider, wrapped)


def create_store(
    database: Database, settings: Settings, provider: KeyProvider, now: datetime, digest: str
) -> None:
    timeline.require_set(now)
    store_id = uuid.uuid4().hex
    if isinstance(provider, FileKeys):
        provider.save(store_id, [new_key()])
    keys = Keyring(store_id, provider, None)
    with closing(locations.ledger_database(settings, store_id, create=True)) as ledger:
        Ledger.start(ledger, store_id, doubted=False)
    master_id = keys.masters.ids[0]
    state = State(
        thresholds_are_normalised=True,
        master_id=master_id.hex(),
        trusted_time=now,
        swept_at=now,
        retention_digest=digest,
        ledger_digest="",
    )
    signed = keys.state_mac(state.encoded()) + state.encoded()
    migrate(database, "store")
    with database.transaction():
        database.all(
            _ADD, id=1, store_id=store_id, wrapped_keys=keys.wrapped(master_id), state=signed
        )


def is_set_up(database: Database) -> bool:
    return database.exists("store") and database.first(_IDENTITY) is not None


def identity(database: Database) -> Row:
    """The store's ID and its wrapped keys."""
    row = database.first(_IDENTITY)
    if row is None or not str(row[0]).isalnum() or not isinstance(row[1], bytes):
        raise StoreError(f"{database.name} is damaged; restore a backup")
    return row
