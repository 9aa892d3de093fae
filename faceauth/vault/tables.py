"""The tables. Columns in clear serve look-ups only: decisions read the sealed records."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, MetaData, String, Table

store_schema = MetaData()
ledger_schema = MetaData()

# SQLite makes a column the row ID only if it is spelt INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")


def _key(name: str) -> Column[int]:
    return Column(name, Serial, primary_key=True, autoincrement=False)


store = Table(
    "store",
    store_schema,
    _key("id"),
    Column("store_id", String(32), nullable=False),
    Column("wrapped_keys", LargeBinary, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

# A row is blanked when its evidence expires, never deleted, so every gallery sees it go.
people = Table(
    "people",
    store_schema,
    _key("id"),
    Column("lookup", LargeBinary, nullable=False, unique=True),
    Column("wrapped_key", LargeBinary),
    Column("record", LargeBinary),
    Column("slot", BigInteger),
    Column("searchable", Integer, nullable=False),
    Column("held", Integer, nullable=False, index=True),
    Column("last_use_day", Integer, index=True),
    Column("stops_at", BigInteger, index=True),
    Column("closed_at", BigInteger, index=True),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("standing", LargeBinary),
)

# Rows are only appended, or overwritten at the same size. SQLite then never moves them between
# pages, which is where it leaves stale copies even with secure_delete on.
templates = Table(
    "templates",
    store_schema,
    _key("slot"),
    Column("model", String(64), nullable=False),
    Column("wrapped_key", LargeBinary, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

evidence = Table(
    "evidence",
    store_schema,
    _key("id"),
    Column("person", BigInteger, nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

notices = Table(
    "notices",
    store_schema,
    Column("version", String(32), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

requests = Table(
    "requests",
    store_schema,
    _key("id"),
    Column("lookup", LargeBinary, nullable=False, index=True),
    Column("closed_at", BigInteger, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

# API keys, and links, which have a person and an expiry.
credentials = Table(
    "credentials",
    store_schema,
    Column("digest", LargeBinary, primary_key=True),
    Column("lookup", LargeBinary, index=True),
    Column("expires_at", BigInteger, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

audit = Table(
    "audit",
    store_schema,
    _key("seq"),
    Column("at", BigInteger, nullable=False),
    Column("lookup", LargeBinary, index=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("mac", LargeBinary, nullable=False),
)

# The ledger's entries that this store has taken in, by which it can meet a ledger with another past.
applied_entries = Table(
    "applied_entries",
    store_schema,
    _key("seq"),
    Column("sealed", LargeBinary, nullable=False),
)

# One row, once a copy beside another ledger has taken over from this one.
retirement = Table(
    "retirement",
    store_schema,
    _key("id"),
    Column("successor", String, nullable=False),
)

ledger_state = Table(
    "ledger_state",
    ledger_schema,
    _key("id"),
    Column("store_id", String(32), nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("mac", LargeBinary, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("copy_id", String(32), nullable=False),
    Column("location", String),
    Column("doubted", Integer, nullable=False),
)

ledger_entries = Table(
    "ledger_entries",
    ledger_schema,
    _key("seq"),
    Column("id", LargeBinary, nullable=False),
    Column("lookup", LargeBinary, nullable=False, index=True),
    Column("event", String, nullable=False),
    Column("supersedes", LargeBinary, nullable=False),
    Column("digest", LargeBinary, nullable=False),
)

ledger_failures = Table(
    "ledger_failures",
    ledger_schema,
    Column("lookup", LargeBinary, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)
