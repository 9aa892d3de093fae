"""Decides whether a request is served, in such a way that no caller's load is another's wait."""

import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
from starlette.exceptions import HTTPException

from faceauth.access.api_keys import ApiKey
from faceauth.auth import FaceAuth
from faceauth.server import credentials, limits
from faceauth.server.connections import Connection
from faceauth.server.credentials import Pass
from faceauth.server.fairness import Allowance, FairQueue

MAX_REMEMBERED = 10_000
CHECKING_THREADS = 4
# For this long, a key that has been revoked can still have a body read before it is refused.
RECENT_SECONDS = 1


@dataclass(frozen=True, slots=True)
class _Accepted:
    caller: bytes
    key: ApiKey | None
    path: str
    at: float


class Admission:
    """A caller is a key or a token. Until the store has accepted one, it is a network address.

    Remembering a secret only spares it the strangers' queue: the store checks every request. For a
    busy door's pictures it does so in the worker, where that costs a fraction as much.
    """

    def __init__(self, auth: FaceAuth) -> None:
        self._auth = auth
        self._remembered: OrderedDict[bytes, _Accepted] = OrderedDict()
        self._slow_lane = FairQueue(1, common=0)
        self._checks = FairQueue(CHECKING_THREADS, common=CHECKING_THREADS // 2)
        self._threads = anyio.CapacityLimiter(CHECKING_THREADS + 1)
        self._requests = _requests_in_flight()
        self._open_requests = _requests_in_flight()

    @asynccontextmanager
    async def of_anyone(self, connection: Connection, address: str) -> AsyncIterator[None]:
        connection.belongs_to(address, stranger=True)
        async with self._paced(connection):
            self._open_requests.take(address)
        try:
            yield
        finally:
            self._open_requests.give_back(address)

    @asynccontextmanager
    async def of_holder(
        self, connection: Connection, address: str, path: str, secret: str
    ) -> AsyncIterator[Pass]:
        """Raises 401, 403, 429 or 503."""
        holder = None
        if last := self._remembered.get(credentials.fingerprint(secret)):
            caller = last.caller
            if last.key and last.path == path and time.monotonic() - last.at < RECENT_SECONDS:
                holder = credentials.provisional(path, secret, last.key)
        else:
            connection.belongs_to(address, stranger=True)
            async with self._paced(connection):
                holder = await self._check(path, secret)
            caller = holder.caller
        connection.belongs_to(caller, stranger=False)
        await self._count_in(caller, connection)
        try:
            connection.work()
            if holder is None:
                async with self._checks.turn(caller):
                    holder = await self._check(path, secret)
            yield holder
        finally:
            connection.rest()
            self._requests.give_back(caller)

    async def _count_in(self, caller: Hashable, connection: Connection) -> None:
        try:
            self._requests.take(caller)
        except HTTPException:
            async with self._paced(connection):  # Or retries would keep the event loop busy.
                raise

    async def _check(self, path: str, secret: str) -> Pass:
        if not secret:
            raise credentials.unauthorised("send a key as `Authorization: Bearer KEY`")
        known_as = credentials.fingerprint(secret)
        try:
            holder = await anyio.to_thread.run_sync(
                credentials.check, self._auth, path, secret, limiter=self._threads
            )
        except HTTPException:
            self._remembered.pop(known_as, None)
            raise
        self._remembered[known_as] = _Accepted(holder.caller, holder.key, path, time.monotonic())
        self._remembered.move_to_end(known_as)
        if len(self._remembered) > MAX_REMEMBERED:
            self._remembered.popitem(last=False)
        return holder

    @asynccontextmanager
    async def _paced(self, connection: Connection) -> AsyncIterator[None]:
        """Whoever has gone costs no pause, so the queue is never longer than the connections."""
        async with self._slow_lane.turn(connection.owner):
            if connection.is_closed:
                raise HTTPException(408, "the connection has closed")
            await anyio.sleep(limits.PACE_SECONDS)
            yield


def _requests_in_flight() -> Allowance:
    return Allowance(
        "requests",
        sure=limits.SURE_REQUESTS,
        each=limits.MAX_REQUESTS_PER_CALLER,
        total=limits.MAX_REQUESTS,
    )
