"""Sets up a home folder: new, or from a backup."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from faceauth import phrases
from faceauth.errors import InputError, SettingsError, StoreError
from faceauth.files import private_folder, sync_folder, write_private
from faceauth.privacy import policy
from faceauth.settings import FILE_NAME, Settings, load_settings
from faceauth.vault import archives, ledger, store
from faceauth.vault.database import Database
from faceauth.vault.keyring import Keyring
from faceauth.vault.providers import KeyProvider, provider_for

# These describe a machine rather than a deployment, so they are saved only when given as arguments.
_OF_THE_MACHINE = {"key_dir", "model_dir", "cache_dir", "threads", "actor"}


def require_set_up(settings: Settings) -> None:
    _require_keys_apart(settings)
    if not os.access(settings.home / store.FILE_NAME, os.R_OK):
        raise StoreError(
            f"{settings.home} is not set up, or belongs to another user; run "
            "`faceauth init --controller NAME --contact EMAIL`, or set FACEAUTH_HOME"
        )


def create_home(
    settings: Settings, arguments: Iterable[str], make_store: Callable[[Path], None]
) -> None:
    import tomli_w

    _require_keys_apart(settings)
    saved = settings.model_fields_set - {"home", "master_key"} - (_OF_THE_MACHINE - set(arguments))
    values = settings.model_dump(
        mode="json", include=saved | {"policy", "purpose"}, exclude_none=True
    )
    with _staging(settings.home) as stage:
        values["policy"] = [_adopt_policy(name, stage) for name in settings.policy]
        write_private(stage / FILE_NAME, tomli_w.dumps(values).encode())
        make_store(stage / store.FILE_NAME)


def restore_home(backup: Path, settings: Settings, keys: KeyProvider | None) -> None:
    """Nothing reaches the home until the keys are known to open the backup."""
    with _staging(settings.home) as stage:
        archives.unpack_backup(backup, stage)
        given = settings.model_dump(include=settings.model_fields_set - {"home"})
        restored = load_settings(stage, **given).model_copy(update={"home": settings.home})
        _require_keys_apart(restored)
        with closing(Database(stage / store.FILE_NAME)) as database:
            store_id, wrapped = store.identity(database)
        Keyring(store_id, keys or provider_for(restored), wrapped)
        archives.adopt_ledger(
            stage / ledger.FILE_NAME, store.ledger_path(restored.key_dir, store_id)
        )
        (stage / ledger.FILE_NAME).unlink()


def own_files(home: Path) -> dict[str, Path]:
    """The settings, policies and phrases that a backup carries beside the database."""
    patterns = (
        FILE_NAME,
        f"{policy.FOLDER_NAME}/*.toml",
        f"{phrases.FOLDER_NAME}/*.toml",
        "*.toml",
    )
    return {
        path.relative_to(home).as_posix(): path
        for pattern in patterns
        for path in home.glob(pattern)
    }


@contextmanager
def _staging(home: Path) -> Iterator[Path]:
    """The database moves in last, so a home is either whole or not set up."""
    if os.path.lexists(home / store.FILE_NAME):
        raise StoreError(f"{home} is already set up; choose another folder, or move this one away")
    with tempfile.TemporaryDirectory(dir=private_folder(home), prefix=".faceauth-") as scratch:
        stage = Path(scratch)
        yield stage
        for leftover in home.glob(
            f"{store.FILE_NAME}-*"
        ):  # Another database's log would corrupt this one.
            leftover.unlink()
        for source in sorted(stage.rglob("*"), key=lambda path: path.name == store.FILE_NAME):
            if source.is_file():
                target = home / source.relative_to(stage)
                private_folder(target.parent)
                shutil.move(source, target)
    sync_folder(home)


def _adopt_policy(name: str, stage: Path) -> str:
    """A policy file is copied into the home, so that backups carry it."""
    if not policy.is_file_name(name):
        return name
    target = private_folder(stage / policy.FOLDER_NAME) / f"{Path(name).stem}.toml"
    if target.exists():
        raise InputError(f"two policy files are named {target.name}; rename one")
    write_private(target, Path(name).read_bytes())
    return target.relative_to(stage).as_posix()


def _require_keys_apart(settings: Settings) -> None:
    if settings.key_dir.resolve().is_relative_to(settings.home.resolve()):
        raise SettingsError(
            f"the key folder {settings.key_dir} is inside the home, so a copy of the home would "
            "hold its own keys; set FACEAUTH_KEY_DIR to a folder outside it"
        )
