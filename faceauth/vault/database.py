"""One SQLite file, shared safely by threads and processes.

Statements are written in SQLAlchemy and compiled once, then run on the driver's cursor:
`Connection.execute` would cost more than the statement itself, twenty times in every decision.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import ClauseElement, Connection, NullPool, Table, bindparam, create_engine
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from faceauth.errors import StoreError, UnavailableError

Row = tuple[Any, ...]

BUSY_SECONDS = 15
PAGE_ROWS = 500

_PRAGMAS = (
    "secure_delete=ON",
    "synchronous=FULL",
    "fullfsync=ON",
    "temp_store=MEMORY",
    # A short log is soon overwritten in place, and syncing that is quicker than syncing growth.
    "wal_autocheckpoint=200",
)
_DIALECT = sqlite.dialect(paramstyle="named")


class Query:
    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement

    @cached_property
    def compiled(self) -> tuple[str, dict[str, Any]]:
        """The SQL, and the values that the statement itself supplies."""
        compiled = self._statement.compile(dialect=_DIALECT)
        fixed = {
            name: value for name, value in (compiled.params or {}).items() if value is not None
        }
        return str(compiled), fixed


def update_by(table: Table, key: str, *columns: str) -> Query:
    values: dict[str, Any] = {name: bindparam(name) for name in columns}
    return Query(table.update().where(table.c[key] == bindparam("key")).values(values))


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._closed = False
        self._process = 0
        self._inherited: list[sqlite3.Connection] = []
        self._connection: sqlite3.Connection | None = None
        self._durable = True
        if create:
            path.touch(mode=0o600, exist_ok=False)  # SQLite gives its side files the same mode.

    def all(self, query: Query, **values: Any) -> list[Row]:
        sql, fixed = query.compiled
        return self._execute(sql, fixed | values if fixed else values)

    def first(self, query: Query, **values: Any) -> Row | None:
        rows = self.all(query, **values)
        return rows[0] if rows else None

    def pages(self, query: Query, after: int = 0, **values: Any) -> Iterator[Row]:
        """Streams a query that orders by its first column, from `after`, and has a LIMIT."""
        while rows := self.all(query, after=after, **values):
            yield from rows
            after = rows[-1][0]

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Holds the write lock throughout. Only a durable commit survives a power cut."""
        with self._lock:
            self._connect()
            if durable != self._durable:
                self._execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            self._execute("BEGIN IMMEDIATE")
            try:
                yield
                self._execute("COMMIT")
            except BaseException:
                self._connect().rollback()
                raise

    def scrub(self) -> None:
        """Empties the write-ahead log, which still holds the pages as they were before a change."""
        if self._execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise UnavailableError(
                f"the change is saved, but another program is reading {self.path}, so old pages "
                "stay in its write-ahead log; close that program and run `faceauth purge`"
            )

    def snapshot(self, target: Path) -> None:
        """On a connection of its own, so that this process's decisions go on meanwhile."""
        target.touch(mode=0o600)
        try:
            with closing(self._open()) as source, closing(sqlite3.connect(target)) as copy:
                source.backup(copy)  # Unlike VACUUM INTO, this keeps WAL mode.
        except sqlite3.Error as error:
            raise self._translated(error) from error

    @contextmanager
    def for_migration(self) -> Iterator[Connection]:
        engine = create_engine("sqlite://", creator=self._open, poolclass=NullPool)
        try:
            with closing(self._open()) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
            with engine.begin() as migration:
                migration.exec_driver_sql("BEGIN IMMEDIATE")
                yield migration
        except (DBAPIError, sqlite3.Error) as error:
            raise self._translated(getattr(error, "orig", error)) from error

    def close(self) -> None:
        with self._lock:
            if self._connection and self._process == os.getpid():
                self._connection.close()
            self._closed, self._process = True, 0

    def _execute(self, sql: str, values: dict[str, Any] | tuple[()] = ()) -> list[Row]:
        with self._lock:
            try:
                return self._connect().execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self._translated(error) from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None or self._process != os.getpid():
            if self._closed:
                raise StoreError("this FaceAuth is closed; open a new one")
            if self._connection:  # Closing a parent's connection in a forked child is unsafe.
                self._inherited.append(self._connection)
            self._connection, self._process, self._durable = self._open(), os.getpid(), True
        return self._connection

    def _open(self) -> sqlite3.Connection:
        try:
            connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode=rw",
                uri=True,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error as error:
            raise self._translated(error) from error
        return connection

    def _translated(self, error: BaseException) -> StoreError:
        if isinstance(error, sqlite3.OperationalError) and "no such" not in str(error):
            return UnavailableError(f"cannot use {self.path}: {error}")
        return StoreError(f"{self.path} is damaged ({error}); restore a backup")
