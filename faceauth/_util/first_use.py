"""Builds a part, and imports its code, only when something asks for it."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING, Any

from faceauth._util import forks

_building = threading.RLock()


class _OnFirstUse(cached_property[Any]):
    """Threads share one result. A fork waits, since a child could never finish a parent's import."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        with forks.busy, _building:
            return super().__get__(instance, owner)


if TYPE_CHECKING:
    on_first_use = cached_property
else:
    on_first_use = _OnFirstUse
