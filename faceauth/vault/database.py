"""What the store needs of a database, shared safely by threads and processes.

Statements are written in SQLAlchemy and compiled once, then run on the driver's cursor:
`Connection.execute` would cost more than the statement itself, twenty times in every decision.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import (
    ClauseElement,
    Connection,
    Dialect,
    MetaData,
    NullPool,
    Table,
    bindparam,
    create_engine,
)
from sqlalchemy.exc import DBAPIError

from faceauth.errors import StoreError

Row = tuple[Any, ...]

BUSY_SECONDS = 15
PAGE_ROWS = 500


class Query:
    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def compiled(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        """The SQL, and the values that the statement itself supplies."""
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            fixed = {
                name: value for name, value in (compiled.params or {}).items() if value is not None
            }
            self._compiled[dialect.name] = str(compiled), fixed
        return self._compiled[dialect.name]


def update_by(table: Table, key: str, *columns: str) -> Query:
    values: dict[str, Any] = {name: bindparam(name) for name in columns}
    return Query(table.update().where(table.c[key] == bindparam("key")).values(values))


class Database(ABC):
    """One connection for each process. `name` says where it is, and holds no password."""

    dialect: Dialect
    scheme: str
    driver_error: type[Exception]

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.RLock()
        self._closed = self._in_transaction = False
        self._process = 0
        self._inherited: list[Any] = []
        self._connection: Any = None

    @abstractmethod
    def exists(self, table: Table) -> bool: ...

    @abstractmethod
    def scrub(self) -> None:
        """Wipes what the database can of overwritten data."""

    @abstractmethod
    def _open(self) -> Any:
        """A connection that begins no transaction by itself."""

    @abstractmethod
    def _begin(self, *, durable: bool) -> None:
        """Begins a transaction, and waits for the one write lock."""

    @abstractmethod
    def _beginning(self, *, writing: bool) -> str:
        """The same as one statement, or else the start of a consistent read."""

    @abstractmethod
    def _translated(self, error: BaseException) -> StoreError: ...

    def all(self, query: Query, **values: Any) -> list[Row]:
        sql, fixed = query.compiled(self.dialect)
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
            try:
                self._begin(durable=durable)
                self._in_transaction = True
                yield
                self._execute("COMMIT")
            except BaseException:
                if self._process == os.getpid():
                    with suppress(self.driver_error):
                        self._connection.rollback()
                raise
            finally:
                self._in_transaction = False

    @contextmanager
    def apart(self, *, writing: bool = True) -> Iterator[Connection]:
        """A transaction on a connection of its own, for migrations and copies."""
        try:
            with create_engine(
                self.scheme, creator=self._open, poolclass=NullPool
            ).begin() as connection:
                connection.exec_driver_sql(self._beginning(writing=writing))
                yield connection
        except (DBAPIError, self.driver_error) as error:
            raise self._translated(getattr(error, "orig", error)) from error

    def copy_to(self, target: "Database", schema: MetaData) -> None:
        """One moment's rows, all or none, while this database stays in use."""
        with self.apart(writing=False) as source, target.apart() as copy:
            for table in schema.sorted_tables:
                copy.execute(table.delete())
                key = table.primary_key.columns[0]
                page = table.select().order_by(key).limit(10 * PAGE_ROWS)
                rows = source.execute(page).all()
                while rows:
                    copy.execute(table.insert(), [row._asdict() for row in rows])
                    rows = source.execute(page.where(key > rows[-1][0])).all()

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            self._closed = True

    def _disconnect(self) -> None:
        if self._process == os.getpid():
            self._connection.close()
            self._connection = None
        self._process = 0

    def _execute(self, sql: str, values: dict[str, Any] | tuple[()] = ()) -> list[Row]:
        with self._lock:
            try:
                cursor = self._connect().execute(sql, values)
                return cursor.fetchall() if cursor.description else []
            except self.driver_error as error:
                raise self._translated(error) from error

    def _connect(self) -> Any:
        if self._process != os.getpid():
            if self._closed:
                raise StoreError("this FaceAuth is closed; open a new one")
            if self._connection:  # Closing a parent's connection in a forked child is unsafe.
                self._inherited.append(self._connection)
            self._connection, self._process = self._open(), os.getpid()
        return self._connection
