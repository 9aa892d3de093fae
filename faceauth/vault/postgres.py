"""A database on a PostgreSQL server, shared by several machines."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Table
from sqlalchemy.dialects.postgresql.psycopg import dialect

from faceauth.errors import SettingsError, StoreError, UnavailableError
from faceauth.vault import database
from faceauth.vault.database import Database, Row

# What the address does not set itself. A server that has gone is noticed within seconds.
_PATIENCE = {
    "connect_timeout": 3,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
}


class Postgres(Database):
    """Writers take one advisory lock in turn, as SQLite's do, which the audit chain needs anyway."""

    dialect, scheme, driver_error = dialect(), "postgresql+psycopg://", psycopg.Error  # type: ignore[no-untyped-call]

    def __init__(self, url: str, setting: str, lock: int) -> None:
        try:
            if not re.match(r"postgres(ql)?(\+psycopg)?://([^@/]*@)?[^@]*$", url):
                raise psycopg.ProgrammingError
            self._options: dict[str, Any] = _PATIENCE | conninfo_to_dict(
                url.replace("+psycopg", "", 1)
            )
        except psycopg.Error:  # Its message can quote the password.
            raise SettingsError(
                f"{setting} must be like postgresql://user:password@host/database, URL-encoded"
            ) from None
        self._advisory_lock = f"SELECT pg_advisory_xact_lock({0xFACE}, {lock})"
        super().__init__(
            "PostgreSQL at {host}:{port}/{dbname}".format_map(
                {"host": "", "port": 5432, "dbname": ""} | self._options
            )
        )

    def exists(self, table: Table) -> bool:
        return self._execute("SELECT to_regclass(%(name)s)", {"name": table.name}) != [(None,)]

    def scrub(self) -> None:
        """Dead rows are beyond a client's reach: see docs/postgres.md."""

    def _begin(self, *, durable: bool) -> None:
        syncing = "" if durable else "; SET LOCAL synchronous_commit = off"
        self._execute(self._beginning(writing=True) + syncing)

    def _beginning(self, *, writing: bool) -> str:
        if writing:
            return f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._advisory_lock}"
        return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"

    def _execute(self, sql: str, values: dict[str, Any] | tuple[()] = ()) -> list[Row]:
        """Outside a transaction, a connection that the server has dropped is replaced once."""
        with self._lock:
            was_connected = self._process and not self._in_transaction
            try:
                return super()._execute(sql, values)
            except UnavailableError:
                if not (was_connected and self._connection.closed):
                    raise
            self._disconnect()
            return super()._execute(sql, values)

    def _open(self) -> psycopg.Connection[Row]:
        connection = psycopg.connect(autocommit=True, **self._options)
        # The second frees the lock from a node that froze while holding it.
        for limit in ("lock_timeout", "idle_in_transaction_session_timeout"):
            connection.execute(f"SET {limit} = {round(database.BUSY_SECONDS * 1000):d}".encode())
        # A commit that the server may still lose would leave the ledger ahead of it.
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        return connection

    def _translated(self, error: BaseException) -> StoreError:
        cause = str(error).partition("\n")[0]
        gone = (
            psycopg.OperationalError,
            psycopg.errors.ReadOnlySqlTransaction,
            psycopg.errors.IdleInTransactionSessionTimeout,
        )
        if isinstance(error, gone):
            return UnavailableError(f"{self.name} is unavailable: {cause}")
        return StoreError(f"cannot use {self.name}: {cause}")
