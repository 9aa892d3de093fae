"""Keeps this process's decrypted gallery in step with the store, and with who may be searched."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from faceauth._util import forks
from faceauth.deployment.sieve import Sieve
from faceauth.errors import FaceAuthError, IntegrityError
from faceauth.privacy import retention
from faceauth.privacy.rules import Rules
from faceauth.results import Reason
from faceauth.vault import queries, template_parts, template_rows
from faceauth.vault.queries import GalleryRow
from faceauth.vault.store import Store
from faceauth.vault.timeline import Time

if TYPE_CHECKING:
    from faceauth.matching.index import TemplateIndex

# So that an idle process, too, lets go of a template that another process erased.
IDLE_CHECK_SECONDS = 1.0


class LiveGallery:
    """Loads at the first search. Never call it inside a transaction: it takes its lock first.

    It holds those who may be identified or, `for_duplicates`, those who may be checked for them.
    """

    def __init__(self, store: Store, rules: Rules, *, for_duplicates: bool = False) -> None:
        self._for_duplicates = for_duplicates
        self._store = store
        self._rules = rules
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._index: TemplateIndex | None = None
        self._time: Time | None = None
        self._revision = 0
        self._expired: set[bytes] = set()
        forks.in_child(self._after_fork)

    @contextmanager
    def filled(
        self, model: str, time: Time, new_index: Callable[[], TemplateIndex]
    ) -> Iterator[TemplateIndex]:
        """The templates of everyone who may be searched at `time`, under the gallery's lock."""
        with forks.critical, self._lock:
            index = self._index
            if index is None or index.model != model:
                index = new_index()
                self._adopt(index)
            before = self._time
            self._time = time
            self._update(index, time)
            if before and _hours(before) != _hours(time):
                self._review_expiry(index, time)
            yield index

    @property
    def revision(self) -> int:
        """The store's, as of the last change that was read."""
        return self._revision

    def follow(self, revision: int | None = None, *, patient: bool = True) -> None:
        """Unless `patient`, it leaves the work to the idle check while the gallery is in use."""
        if self._index is None or (revision is not None and revision <= self._revision):
            return
        with forks.critical:
            if not self._lock.acquire(blocking=patient):
                return
            try:
                if self._time:
                    self._update(self._index, self._time)
            finally:
                self._lock.release()

    def close(self) -> None:
        self._closed.set()
        with forks.critical, self._lock:
            if self._index is not None:
                self._index.clear()

    def _adopt(self, index: TemplateIndex) -> None:
        if self._index is None:
            self._start_following()
        else:
            self._index.clear()
        self._index = index
        self._revision = 0
        self._expired = set()

    def _start_following(self) -> None:
        arguments = (weakref.ref(self), self._closed)
        threading.Thread(
            target=_follow_while_idle, args=arguments, name="faceauth-gallery", daemon=True
        ).start()

    def _after_fork(self) -> None:
        """The child has the templates, but not the thread that keeps them in step."""
        if self._index is not None and not self._closed.is_set():
            self._closed = threading.Event()
            self._start_following()

    def _update(self, index: TemplateIndex, time: Time) -> None:
        while not self._closed.is_set():
            rows = queries.changed_since(self._store.database, self._revision)
            if not rows:
                return
            self._take(index, rows, time)
            self._revision = rows[-1].revision

    def _review_expiry(self, index: TemplateIndex, time: Time) -> None:
        """Time changes no row, so those whom it may have stopped, or stopped wrongly, are read again."""
        latest = time.latest_since(0)
        database = self._store.database
        due = queries.maybe_expired(database, latest, retention.idle_before(self._rules, latest))
        self._take(index, queries.gallery_rows(database, self._expired.union(due)), time)

    def _take(self, index: TemplateIndex, rows: Sequence[GalleryRow], time: Time) -> None:
        sieve = Sieve(self._store.keys, self._rules, time, for_duplicates=self._for_duplicates)
        templates = {}
        for row in rows:
            if template := self._template(row, index.model, sieve):
                templates[row.id] = template
            else:
                index.remove(row.id)
        if templates:
            index.put(templates)

    def _template(self, row: GalleryRow, model: str, sieve: Sieve) -> bytes | None:
        self._expired.discard(row.lookup)
        if not (row.searchable or self._for_duplicates) or row.model != model:
            return None
        keys = self._store.keys
        try:
            refusal = sieve.refusal(row)
            if refusal is None:
                keys.refresh_for(row.template_key)
                aad = template_rows.aad_of(row.lookup, row.slot, model)
                content = template_rows.unseal(keys, aad, row.template_key, row.template)
                return template_parts.split(content).original
        except IntegrityError:
            queries.report_damaged(row.lookup)
            return None
        if refusal is Reason.EXPIRED:
            self._expired.add(row.lookup)
        return None


def _hours(time: Time) -> tuple[datetime, datetime, bool]:
    """Expiry is reviewed hourly. In between, settling refuses whoever has just expired."""
    now, latest = (
        moment.replace(minute=0, second=0, microsecond=0)
        for moment in (time.now, time.latest_since(0))
    )
    return now, latest, time.behind


def _follow_while_idle(reference: weakref.ref[LiveGallery], closed: threading.Event) -> None:
    while not closed.wait(IDLE_CHECK_SECONDS) and (gallery := reference()) is not None:
        with suppress(FaceAuthError):  # The next call meets the same fault, and reports it.
            gallery.follow()
        del gallery
