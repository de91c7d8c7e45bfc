"""The progress of a run, however many processes share its work, and that of downloads."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from .terminal import err

SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Callable[[int, int, float], None]]:
    """A bar on a terminal, and elsewhere a plain line now and then."""
    bar = Progress(BarColumn(), TextColumn("{task.description}"), console=err, transient=True)
    task = bar.add_task("Reading the data", total=None)
    started = printed = time.monotonic()

    def report(done: int, total: int, share: float) -> None:
        nonlocal started, printed
        now = time.monotonic()
        if not share:
            started = now
        text = f"{done:,} of {total:,} results"
        if 0 < share < 1:
            text += f", about {timedelta(seconds=round((now - started) * (1 - share) / share))} left"
        bar.update(task, description=text, completed=share, total=1)
        if not err.is_interactive and (share in (0, 1) or now - printed >= SECONDS_BETWEEN_LINES):
            err.print(text)
            printed = now

    with bar if err.is_interactive else nullcontext():
        yield report


@contextmanager
def showing_downloads() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar of bytes for each task that reports, or one plain line where there is no terminal."""
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        console=err,
        transient=True,
    )
    tasks: dict[str, TaskID] = {}

    def report(task: str, done: int, total: int | None) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task, total=total, completed=done)
            if not err.is_interactive:
                err.print(task)
        bars.update(tasks[task], completed=done, total=total)

    with bars if err.is_interactive else nullcontext():
        yield report
