"""Keeps rewritten graphs between runs."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path

from faceauth._util.files import private_folder, write_private
from faceauth.errors import UnavailableError
from faceauth.inference.catalogue import ModelFile

_DIGEST_BYTES = 32
_log = logging.getLogger("faceauth")


def cached(folder: Path, model: ModelFile, name: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns. An entry that is missing or damaged is built again."""
    path = folder / f"{name}-{model.sha256[:12]}-{_recipe_version()}"
    try:
        with path.open("rb", buffering=0) as file:  # A buffer would copy it all once more.
            digest = file.read(_DIGEST_BYTES)
            content = file.read()
        if hashlib.sha256(content).digest() == digest:
            return content
    except OSError:
        pass
    content = build()
    try:
        if not folder.is_dir():
            private_folder(folder)
        write_private(path, hashlib.sha256(content).digest() + content)
    except UnavailableError as error:
        _log.warning("start-up stays slow until FACEAUTH_CACHE_DIR is writable: %s", error)
    return content


@cache
def _recipe_version() -> str:
    """Changes whenever the code or data that builds the graphs does."""
    sources = sorted(Path(__file__).with_name("graphs").glob("*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
