"""Using several processor cores from one process."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

OWN_THREAD = "crm side by side"


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """What each task returns, with a thread for each core. No task may write what another one reads.

    >>> side_by_side([lambda: 1, lambda: 2, lambda: 3])
    [1, 2, 3]
    """
    threads = min(cores(), len(tasks))
    if threads <= 1 or not _may_start_threads():
        return [task() for task in tasks]
    with ThreadPoolExecutor(threads, thread_name_prefix=OWN_THREAD) as pool:
        return list(pool.map(lambda task: task(), tasks))


def _may_start_threads() -> bool:
    """A program with threads of its own shares out the cores itself. At its exit, no thread can start."""
    current, main = threading.current_thread(), threading.main_thread()
    return main.is_alive() and (current is main or current.name.startswith(OWN_THREAD))
