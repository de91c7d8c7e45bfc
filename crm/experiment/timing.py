"""The processor time of results. It is kept apart from their files, which are the same in every run."""

import re
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from crm.engine.numba_internals import seconds_compiling
from crm.io.files import write_text

T = TypeVar("T")

SECONDS = "seconds.txt"
LINE = re.compile(r"^([0-9a-f]{24}) (\d+\.\d{9})$", re.MULTILINE)  # one that was cut short does not match


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """What it returns, and its processor time less any compiling, which only a first run would pay for.

    Work in the main thread counts with the threads that it starts. Any other thread may have neighbours, as
    on a Dask worker, and so counts alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    clock = time.process_time if is_main else time.thread_time
    start = clock() - seconds_compiling(all_threads=is_main)
    returned = work()
    return returned, clock() - seconds_compiling(all_threads=is_main) - start


class Timings:
    """The seconds of an experiment's result files, by key. Each is added to the file as its result comes."""

    def __init__(self, experiment: Path) -> None:
        self._path = experiment / SECONDS
        text = self._path.read_text("utf-8", "replace") if self._path.is_file() else ""
        self._seconds = {key: float(seconds) for key, seconds in LINE.findall(text)}

    def get(self, key: str) -> float | None:
        return self._seconds.get(key)

    def put(self, key: str, seconds: float) -> None:
        self._seconds[key] = round(seconds, 9)
        with self._path.open("a", encoding="utf-8") as file:
            file.write(self._line(key))

    def tidy(self, keep: Collection[str] | None = None) -> None:
        """Leave one line for each key, and with `keep` for those keys alone."""
        keys = (key for key in self._seconds if keep is None or key in keep)
        write_text(self._path, "".join(map(self._line, keys)))

    def _line(self, key: str) -> str:
        return f"{key} {self._seconds[key]:.9f}\n"
