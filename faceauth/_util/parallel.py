"""Spreads the work on pictures over threads."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_this_thread = threading.local()


def in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], workers: int
) -> list[Outcome]:
    if workers == 1 or len(items) < 2:
        return [work(item) for item in items]
    with _threads(work, min(workers, len(items))) as submit:
        futures = [submit(item) for item in items]
        return [future.result() for future in futures]


def worked_ahead(
    work: Callable[[Item], Outcome], items: Iterable[Item], lead: Callable[[Item], int]
) -> Generator[Outcome, None, None]:
    """Like `map`, but a second thread does the work, in order, while the caller uses earlier outcomes.

    The items are still drawn on the caller's thread. `lead` says how many such as one may wait.
    """
    pending: deque[Future[Outcome]] = deque()
    with _threads(work, 1) as submit:
        for item in items:
            pending.append(submit(item))
            while len(pending) > lead(item):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def is_in_batch() -> bool:
    """Whether this thread is one of several that keep every core busy already."""
    return hasattr(_this_thread, "in_batch")


@contextmanager
def _threads(
    work: Callable[[Item], Outcome], count: int
) -> Iterator[Callable[[Item], Future[Outcome]]]:
    """Not a `ThreadPoolExecutor`, which refuses work once an app's main thread has ended."""
    queue: SimpleQueue[tuple[Item, Future[Outcome]] | None] = SimpleQueue()
    ended = threading.Event()

    def submit(item: Item) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        queue.put((item, future))
        return future

    def serve() -> None:
        _this_thread.in_batch = True
        while (job := queue.get()) and not ended.is_set():
            item, future = job
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    threads = []
    try:
        for _ in range(count):
            thread = threading.Thread(target=serve, name="faceauth-worker", daemon=True)
            thread.start()
            threads.append(thread)
        yield submit
    finally:
        ended.set()
        for _ in threads:
            queue.put(None)
        for thread in threads:
            thread.join()


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    source = iter(items)
    while chunk := list(islice(source, size)):
        yield chunk
