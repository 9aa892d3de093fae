"""The first format of the store and of its ledger."""

import sqlalchemy as sa
from alembic import context, op

revision = "0001"
down_revision = None


def upgrade() -> None:
    if context.config.attributes["role"] == "ledger":
        _create_ledger()
    else:
        _create_store()


def _key(name: str) -> sa.Column[int]:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    return sa.Column(name, serial, primary_key=True, autoincrement=False)


def _bytes(name: str, *, index: bool = False) -> sa.Column[bytes]:
    return sa.Column(name, sa.LargeBinary, nullable=False, index=index)


def _create_store() -> None:
    op.create_table(
        "store",
        _key("id"),
        sa.Column("store_id", sa.String(32), nullable=False),
        _bytes("wrapped_keys"),
        _bytes("state"),
    )
    op.create_table(
        "people",
        _key("id"),
        sa.Column("lookup", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("wrapped_key", sa.LargeBinary),
        sa.Column("record", sa.LargeBinary),
        sa.Column("slot", sa.BigInteger),
        sa.Column("searchable", sa.Integer, nullable=False),
        sa.Column("held", sa.Integer, nullable=False, index=True),
        sa.Column("last_use_day", sa.Integer, index=True),
        sa.Column("stops_at", sa.BigInteger, index=True),
        sa.Column("closed_at", sa.BigInteger, index=True),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "templates",
        _key("slot"),
        sa.Column("model", sa.String(64), nullable=False),
        _bytes("wrapped_key"),
        _bytes("sealed"),
    )
    op.create_table(
        "evidence",
        _key("id"),
        sa.Column("person", sa.BigInteger, nullable=False, index=True),
        _bytes("sealed"),
    )
    op.create_table(
        "notices", sa.Column("version", sa.String(32), primary_key=True), _bytes("sealed")
    )
    op.create_table(
        "requests",
        _key("id"),
        _bytes("lookup", index=True),
        sa.Column("closed_at", sa.BigInteger, index=True),
        _bytes("sealed"),
    )
    op.create_table(
        "credentials",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("lookup", sa.LargeBinary, index=True),
        sa.Column("expires_at", sa.BigInteger, index=True),
        _bytes("sealed"),
    )
    op.create_table(
        "audit",
        _key("seq"),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("lookup", sa.LargeBinary, index=True),
        _bytes("sealed"),
        _bytes("mac"),
    )


def _create_ledger() -> None:
    op.create_table(
        "ledger_head",
        _key("id"),
        sa.Column("store_id", sa.String(32), nullable=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
        _bytes("mac"),
    )
    op.create_table(
        "ledger_events",
        _key("seq"),
        _bytes("lookup", index=True),
        sa.Column("event", sa.String, nullable=False),
    )
