"""What the routes share: the home, the queues for work, and the caller."""

import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ParamSpec

import anyio
from fastapi import Depends, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from faceauth._util.memory import release_freed_memory
from faceauth._util.names import MAX_ID_CHARACTERS
from faceauth.access.api_keys import ApiKey
from faceauth.auth import FaceAuth, services_of
from faceauth.server import limits, problems
from faceauth.server.credentials import REVOKED, Pass, unauthorised
from faceauth.server.fairness import FairQueue
from faceauth.server.jobs import Job, NeedsMemory, Outcome, Revoked, TooLarge
from faceauth.server.metrics import Metrics
from faceauth.server.workers import Workers
from faceauth.vision.budget import decoding_within
from faceauth.wiring.oversight import Oversight

Arguments = ParamSpec("Arguments")

SubjectId = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS, examples=["alice"])]


# A form's only values are text. Of that, `1` or `on` is as likely a slip as a choice.
Flag = Annotated[
    bool, BeforeValidator(lambda given: {"true": True, "false": False}.get(str(given).lower()))
]


class Body(BaseModel):
    """A misspelt `liveness` must not pass for a request without it."""

    model_config = ConfigDict(extra="forbid")


class Service:
    """Each kind of caller has its own queue, so that a long export keeps no door waiting."""

    def __init__(self, auth: FaceAuth, workers: Workers) -> None:
        self.auth = auth
        self.workers = workers
        self.oversight = Oversight(services_of(auth))
        self.metrics = Metrics(workers.process_ids)
        self.for_doors = FairQueue(4, common=2)
        self.for_admin = FairQueue(4, common=2)
        self.for_visitors = FairQueue(2, common=0)
        self.for_cameras = FairQueue(limits.MAX_CAMERAS, common=0)
        self.for_jobs = FairQueue(workers.capacity, common=workers.capacity // 2)
        self.memory = FairQueue(limits.MAX_DECODING_BYTES, common=limits.MAX_DECODING_BYTES // 2)
        self.threads = anyio.CapacityLimiter(math.inf)  # The queues are the limit.


@dataclass(frozen=True, slots=True)
class Caller:
    """With `patience`, a caller who would wait longer than that for a turn is refused."""

    service: Service
    holder: Pass
    queue: FairQueue
    patience: float | None = None

    @property
    def auth(self) -> FaceAuth:
        return self.service.auth

    @property
    def oversight(self) -> Oversight:
        return self.service.oversight

    @property
    def token(self) -> str:
        return self.holder.secret

    @property
    def key(self) -> ApiKey:
        if self.holder.key is None:
            raise LookupError("this route was reached with a token, not a key")
        return self.holder.key

    async def call(
        self,
        work: Callable[Arguments, Outcome],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Outcome:
        """On a thread, in the caller's turn. A picture larger than a camera's frame is refused."""
        async with self._turn():
            with self.auth.acting_as(self._actor), decoding_within(limits.SURE_DECODING_BYTES):
                return await anyio.to_thread.run_sync(
                    partial(work, *args, **kwargs), limiter=self.service.threads
                )

    async def examine(
        self, work: Callable[[FaceAuth, Sequence[bytes]], Outcome], uploads: list[UploadFile]
    ) -> Outcome:
        """In a worker, within the budgets for pixels. `work` is a function of `jobs`."""
        service = self.service
        secret = self.token if self.holder.is_provisional else None
        job = Job(work, self._actor, limits.SURE_DECODING_BYTES, list(map(_taken, uploads)), secret)
        if sum(map(len, job.uploads)) > limits.SURE_BUFFERED_BYTES:
            release_freed_memory()  # The body's pieces, and the form's copy of them.
        async with service.for_jobs.turn(self.token):
            outcome = await service.workers.run(job)
        while isinstance(outcome, NeedsMemory):
            # Under another name, so that it does not hold memory while behind its own other jobs.
            async with (
                service.memory.turn(self.token, outcome.size),
                service.for_jobs.turn((self.token, "large")),
            ):
                outcome = await service.workers.run(replace(job, memory=outcome.size))
        if isinstance(outcome, Revoked):
            raise unauthorised(REVOKED)
        if isinstance(outcome, TooLarge):
            raise HTTPException(413, outcome.cause)
        return outcome

    @property
    def _actor(self) -> str:
        return self.holder.actor[:MAX_ID_CHARACTERS]

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self.queue.turn(self.token, patience=self.patience))
            except TimeoutError:
                raise problems.busy(503, "too many cameras are on; try again in a minute") from None
            yield


def _taken(upload: UploadFile) -> bytes:
    """Closed at once, so that it is not held twice."""
    with upload.file as file:
        return file.read()


def _callers(scheme: str, queue_of: Callable[[Service], FairQueue]) -> Callable[..., object]:
    # Only for the schema: the gate has checked it.
    bearer = Depends(HTTPBearer(scheme_name=scheme, auto_error=False))

    async def caller(connection: HTTPConnection, _: object = bearer) -> Caller:
        service = connection.app.state.service
        return Caller(service, connection.state.holder, queue_of(service))

    return caller


async def _at_camera(connection: HTTPConnection) -> Caller:
    service = connection.app.state.service
    return Caller(service, connection.state.holder, service.for_cameras, limits.CAMERA_WAIT_SECONDS)


AtDoor = Annotated[Caller, Depends(_callers("key", lambda service: service.for_doors))]
Admin = Annotated[Caller, Depends(_callers("key", lambda service: service.for_admin))]
Visitor = Annotated[Caller, Depends(_callers("link", lambda service: service.for_visitors))]
AtCamera = Annotated[Caller, Depends(_at_camera)]
