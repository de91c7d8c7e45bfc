"""Running work in this process, in the standard library's process pool, or on a Dask cluster.

Two things are added to that pool: its workers end with the run, and a job that kills its process fails alone.
loky does neither, and Pebble waits for ever on a worker that dies while it receives its data.
"""

import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import version
from typing import Any, TypeVar

from crm.errors import CrmError
from crm.experiment.jobs import Done, Order, reason

T = TypeVar("T")

DIED = "Its process died. The usual cause is too little memory; try fewer --jobs."


def in_process(items: Iterable[tuple[T, Order]]) -> Iterator[tuple[T, Done]]:
    return ((tag, order.run()) for tag, order in items)


def in_workers(items: Iterable[tuple[T, Order]], workers: int) -> Iterator[tuple[T, Done]]:
    """A process that dies takes its pool along, so what that was running is tried again, each alone."""
    remaining = iter(items)
    while True:
        suspects: list[tuple[T, Order]] = []
        yield from _until_broken(remaining, workers, suspects)
        if not suspects:
            return
        for tag, order in suspects:
            died_alone: list[tuple[T, Order]] = []
            yield from _until_broken(iter([(tag, order)]), 1, died_alone)
            if died_alone:
                yield tag, order.failed(DIED)


def _until_broken(
    items: Iterator[tuple[T, Order]], workers: int, lost: list[tuple[T, Order]]
) -> Iterator[tuple[T, Done]]:
    earlier = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (context.Semaphore(),))

    def submit(order: Order) -> Future[Done]:
        # A worker inherits the mask, and so leaves Ctrl-C to this process even while it starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return pool.submit(order.run)
        except BrokenProcessPool as error:
            future: Future[Done] = Future()
            future.set_exception(error)
            return future
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        for tag, order, future in _completed(items, submit, lambda: 0 if lost else workers + 1):
            if isinstance(future.exception(), BrokenProcessPool):
                lost.append((tag, order))
            else:
                yield tag, _outcome(order, future)
    finally:
        for worker in set(multiprocessing.active_children()) - earlier:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(first_to_compile: Any) -> None:
    """End this worker when the run ends, however it does. Only one of them says that it is compiling."""
    logging.getLogger("crm.engine.kernels").addFilter(lambda _: first_to_compile.acquire(block=False))

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_cluster(
    items: Iterable[tuple[T, Order]], address: str, notify: Callable[[str], None]
) -> Iterator[tuple[T, Done]]:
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
            for tag, order, future in _completed(
                iter(items),
                lambda order: executor.submit(order.run),
                lambda: 2 * max(1, sum(client.nthreads().values())),
            ):
                yield tag, _outcome(order, future)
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
    items: Iterator[tuple[T, Order]], submit: Callable[[Order], Future[Done]], room: Callable[[], int]
) -> Iterator[tuple[T, Order, Future[Done]]]:
    """Keep only so much work submitted, since each piece holds its stream in memory."""
    running: dict[Future[Done], tuple[T, Order]] = {}
    while True:
        for _, item in zip(range(room() - len(running)), items, strict=False):
            running[submit(item[1])] = item
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield *running.pop(future), future


def _outcome(order: Order, future: Future[Done]) -> Done:
    error = future.exception()
    return future.result() if error is None else order.failed(reason(error))
