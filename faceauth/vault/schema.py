"""Brings a database to this release's format."""

from faceauth._util.bundled import bundled
from faceauth.errors import StoreError
from faceauth.vault.database import Database, Query, Role

REVISION = "0003"

_REVISION = Query("SELECT version_num FROM alembic_version")


def is_migrated(database: Database) -> bool:
    """Whether it holds the tables of any release."""
    return database.exists("alembic_version")


def is_current(database: Database) -> bool:
    return database.first(_REVISION) == (REVISION,)


def newer_format(database: Database) -> StoreError:
    return StoreError(f"{database.name} was written by a newer faceauth; upgrade this one")


def ensure_current(database: Database, role: Role) -> None:
    if not is_current(database):
        migrate(database, role)


def copy_database(source: Database, target: Database, role: Role) -> None:
    """One moment's rows, all or none, into empty tables, while the source stays in use."""
    ensure_current(source, role)
    migrate(target, role)
    if not source.copy_pages_to(target):
        from faceauth.vault.engines import copy_rows

        copy_rows(source, target, role)


def migrate(database: Database, role: Role) -> None:
    from alembic import command, config, util  # Slow to import, and seldom needed.

    from faceauth.vault.engines import connection_to

    settings = config.Config()
    settings.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    with connection_to(database) as connection:
        settings.attributes.update(connection=connection, role=role)
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise newer_format(database) from error
