"""Where jobs run: on this process's threads, or in worker processes.

One process takes every connection and hands out the jobs, so each limit and each count is kept
in one place however many workers there are.
"""

import asyncio
import logging
import multiprocessing
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, BinaryIO, Protocol

import anyio

from faceauth._util.memory import release_freed_memory
from faceauth.auth import FaceAuth
from faceauth.errors import FaceAuthError, UnavailableError
from faceauth.server import jobs
from faceauth.server.jobs import Job, Outcome, Unrun

# More than one, so that a long clip or a wait for the disk does not hold up a whole core.
THREADS_PER_WORKER = 4
STOP_SECONDS = 10
LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"

_LENGTH_BYTES = 4
_JOINED_BYTES = 2**20
_log = logging.getLogger("faceauth")


class Workers(Protocol):
    @property
    def capacity(self) -> int:
        """How many jobs may run at once. The caller keeps to it."""

    def process_ids(self) -> list[int]:
        """Those other than this one."""

    async def run(self, job: Job[Outcome]) -> Outcome | Unrun: ...


class Threads:
    capacity = 2 * THREADS_PER_WORKER

    def __init__(self, auth: FaceAuth) -> None:
        self._auth = auth
        self._threads = anyio.CapacityLimiter(self.capacity)

    def process_ids(self) -> list[int]:
        return []

    async def run(self, job: Job[Outcome]) -> Outcome | Unrun:
        return await anyio.to_thread.run_sync(job.run, self._auth, limiter=self._threads)


class Processes:
    """Each calls `open_home`, which must be picklable. One that dies is replaced."""

    def __init__(self, open_home: Callable[[], FaceAuth], count: int) -> None:
        self._open_home = open_home
        self._workers = [_Worker(open_home) for _ in range(count)]
        self.capacity = count * THREADS_PER_WORKER

    def process_ids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers if worker.process.pid]

    def load_models(self) -> None:
        """The first goes alone, since it may have to download them and build their graphs."""

        async def load() -> None:
            job = Job(jobs.load_models, "serve", 0, ())
            await self._workers[0].run(job)
            await asyncio.gather(*(worker.run(job) for worker in self._workers[1:]))

        asyncio.run(load())

    async def run(self, job: Job[Outcome]) -> Outcome | Unrun:
        for index, worker in enumerate(self._workers):
            if not worker.process.is_alive():
                _log.error(
                    "a worker ended with status %s; starting another", worker.process.exitcode
                )
                worker.close()
                self._workers[index] = _Worker(self._open_home)
        outcome: Outcome = await max(self._workers, key=lambda each: len(each.free)).run(job)
        return outcome

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for worker in self._workers:
            worker.process.join(STOP_SECONDS)
            worker.process.kill()


class _Worker:
    """A process, with a channel to each of its threads. It ends when they are all closed."""

    def __init__(self, open_home: Callable[[], FaceAuth]) -> None:
        pairs = [socket.socketpair() for _ in range(THREADS_PER_WORKER)]
        self.free = [ours for ours, _ in pairs]
        self.process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(open_home, [theirs for _, theirs in pairs])
        )
        self.process.start()
        for ours, theirs in pairs:
            ours.setblocking(False)
            theirs.close()

    async def run(self, job: Job[Any]) -> Any:
        channel = self.free.pop()
        try:
            await _send(channel, job)
            length = int.from_bytes(await _receive(channel, _LENGTH_BYTES))
            outcome = pickle.loads(await _receive(channel, length))
        except BaseException as error:
            channel.close()
            if not isinstance(error, OSError):
                raise
            self.process.kill()
            self.process.join()
            raise UnavailableError("a worker died; is the machine out of memory?") from error
        self.free.append(channel)
        if isinstance(outcome, FaceAuthError):
            raise outcome
        return outcome

    def close(self) -> None:
        while self.free:
            self.free.pop().close()


async def _send(channel: socket.socket, job: Job[Any]) -> None:
    """The uploads follow as they are, since pickling would copy them."""
    sizes = [len(upload) for upload in job.uploads]
    pieces = [_framed((replace(job, uploads=()), sizes)), *job.uploads]
    if sum(sizes) <= _JOINED_BYTES:
        pieces = [b"".join(pieces)]
    for piece in pieces:
        await asyncio.get_running_loop().sock_sendall(channel, piece)


async def _receive(channel: socket.socket, length: int) -> bytes:
    content = b""
    while len(content) < length:
        piece = await asyncio.get_running_loop().sock_recv(channel, length - len(content))
        if not piece:
            raise ConnectionResetError
        content += piece
    return content


def _framed(value: object) -> bytes:
    content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(content).to_bytes(_LENGTH_BYTES) + content


def _work(open_home: Callable[[], FaceAuth], channels: list[socket.socket]) -> None:
    # A terminal and systemd signal every process. This one finishes the requests in flight first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    logging.basicConfig(format=LOG_FORMAT)
    opened = cache(open_home)
    opening = threading.Lock()

    def home() -> FaceAuth:
        with opening:
            return opened()

    threads = [threading.Thread(target=_answer_all, args=(home, each)) for each in channels]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if opened.cache_info().currsize:
        opened().close()


def _answer_all(home: Callable[[], FaceAuth], channel: socket.socket) -> None:
    channel.setblocking(True)
    with suppress(OSError, EOFError), channel, channel.makefile("rb") as incoming:
        while True:
            job = _read_job(incoming)
            channel.sendall(_framed(_outcome(home, job)))
            was_large = sum(map(len, job.uploads)) > _JOINED_BYTES
            del job
            if was_large:
                release_freed_memory()


def _read_job(incoming: BinaryIO) -> Job[Any]:
    def read(length: int) -> bytes:
        if len(content := incoming.read(length)) < length:
            raise EOFError
        return content

    head: tuple[Job[Any], list[int]] = pickle.loads(read(int.from_bytes(read(_LENGTH_BYTES))))
    job, sizes = head
    return replace(job, uploads=[read(size) for size in sizes])


def _outcome(home: Callable[[], FaceAuth], job: Job[Any]) -> object:
    try:
        return job.run(home())
    except FaceAuthError as error:
        return error
    except Exception as error:
        _log.exception("a job failed")
        return UnavailableError(f"a job failed with {type(error).__name__}")
