"""Running work in this process, in the standard library's process pool, or on a Dask cluster.

Two things are added to that pool: its workers end with the run, and a job that kills its process fails alone.
loky does neither, and Pebble waits for ever on a worker that dies while it receives its data.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from multiprocessing.context import SpawnContext
from multiprocessing.process import BaseProcess
from typing import Any, Protocol, TypeVar

from crm.errors import CrmError
from crm.experiment.jobs import reason

T = TypeVar("T")  # a tag, by which the caller knows a task
R = TypeVar("R", covariant=True)

DIED = "Its process died. The usual cause is too little memory; try fewer --jobs."
ON_COMPILING = ("crm.engine.kernels", "crm.engine.compile_cache")  # the loggers, which speak once in a run
MOST_ON_WINDOWS = 61  # processes in a pool


class Task(Protocol[R]):
    """Work that can be pickled, such as an `Order`."""

    def run(self) -> R: ...

    def failed(self, why: str) -> R: ...


def in_process(items: Iterable[tuple[T, Task[R]]]) -> Iterator[tuple[T, R]]:
    return ((tag, task.run()) for tag, task in items)


def in_workers(items: Iterable[tuple[T, Task[R]]], workers: int) -> Iterator[tuple[T, R]]:
    """A process that dies takes its pool along, so what that was running is tried again, each alone."""
    if sys.platform == "win32":
        workers = min(workers, MOST_ON_WINDOWS)
    remaining = iter(items)
    while True:
        suspects: list[tuple[T, Task[R]]] = []
        yield from _until_broken(remaining, workers, suspects)
        if not suspects:
            return
        for tag, task in suspects:
            died_alone: list[tuple[T, Task[R]]] = []
            yield from _until_broken(iter([(tag, task)]), 1, died_alone)
            if died_alone:
                yield tag, task.failed(DIED)


class _Spawner(SpawnContext):
    """Knows the processes that it has made, as against those of other threads."""

    def __init__(self) -> None:
        self.made: list[BaseProcess] = []

    def Process(self, *arguments: Any, **options: Any) -> BaseProcess:  # type: ignore[override]
        process = SpawnContext.Process(*arguments, **options)
        self.made.append(process)
        return process


def _until_broken(
    items: Iterator[tuple[T, Task[R]]], workers: int, lost: list[tuple[T, Task[R]]]
) -> Iterator[tuple[T, R]]:
    spawner = _Spawner()
    with _starting_workers():
        turns = {logger: spawner.Semaphore() for logger in ON_COMPILING}
        pool = ProcessPoolExecutor(workers, spawner, _start_worker, (turns,))

    def submit(task: Task[R]) -> Future[R]:
        try:
            with _starting_workers(), _deferring_ctrl_c():
                return pool.submit(task.run)
        except BrokenProcessPool as error:
            future: Future[R] = Future()
            future.set_exception(error)
            return future

    try:
        for tag, task, future in _completed(items, submit, lambda: 0 if lost else workers + 1):
            if isinstance(future.exception(), BrokenProcessPool):
                lost.append((tag, task))
            else:
                yield tag, _outcome(task, future)
    finally:
        for worker in spawner.made:
            if worker.is_alive():
                worker.kill()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _starting_workers() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CrmError(
            f"Cannot start worker processes: {error.strerror or error}. On Linux they need to write to "
            "/dev/shm. With --jobs 1 there are none."
        ) from error


@contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """A worker inherits the mask, and so leaves Ctrl-C to this process even while it starts."""
    if sys.platform == "win32":  # which has no masks
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_worker(turns: Mapping[str, Any]) -> None:
    """Leave Ctrl-C to the run, and end when it does, however that is. A logger has one turn in a pool."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for logger, turn in turns.items():
        logging.getLogger(logger).addFilter(partial(_takes, turn))

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _takes(turn: Any, record: logging.LogRecord) -> bool:
    return bool(turn.acquire(block=False))


def on_cluster(
    items: Iterable[tuple[T, Task[R]]], address: str, notify: Callable[[str], None]
) -> Iterator[tuple[T, R]]:
    """Each task carries its data and its results, and Dask repeats the tasks of a worker that dies."""
    with _client(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            notify(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        for worker, theirs in client.run(version, "crm", on_error="return").items():
            if theirs != version("crm") and not isinstance(theirs, OSError):  # that one has just gone
                has = f"crm {theirs}" if isinstance(theirs, str) else "no crm"
                raise CrmError(f"The worker {worker} has {has}. Install crm {version('crm')} there.")
        executor = client.get_executor(pure=False)
        try:
            for tag, task, future in _completed(
                iter(items),
                lambda task: executor.submit(task.run),
                lambda: 2 * max(1, sum(client.nthreads().values())),
            ):
                yield tag, _outcome(task, future)
        except (CancelledError, OSError, RuntimeError) as error:
            raise CrmError(f"Lost the scheduler at {address}. The same command goes on from here.") from error


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise CrmError("--scheduler needs Dask: install crm with its extra `dask`.") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise CrmError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def _completed(
    items: Iterator[tuple[T, Task[R]]], submit: Callable[[Task[R]], Future[R]], room: Callable[[], int]
) -> Iterator[tuple[T, Task[R], Future[R]]]:
    """Keep only so much work submitted, since each piece holds its stream in memory."""
    running: dict[Future[R], tuple[T, Task[R]]] = {}
    while True:
        for _, item in zip(range(room() - len(running)), items, strict=False):
            running[submit(item[1])] = item
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield *running.pop(future), future


def _outcome(task: Task[R], future: Future[R]) -> R:
    error = future.exception()
    return future.result() if error is None else task.failed(reason(error))
