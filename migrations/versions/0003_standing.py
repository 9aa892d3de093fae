"""Each person's standing beside their record, so that a large gallery opens quickly."""

import sqlalchemy as sa
from alembic import context, op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """An older row has none until it next changes, and its record is read instead."""
    if context.config.attributes["role"] != "ledger":
        op.add_column("people", sa.Column("standing", sa.LargeBinary))
