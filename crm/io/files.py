"""Writing a file so that a reader sees all of it or none of it, and one writer at a time."""

import errno
import hashlib
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

SCRATCH = re.compile(r"\.crm-(\d{1,9})-\w+\.part")  # with the id of the process that writes it
_STARTED = time.time()
OPEN_FILES = ("/dev", "/dev/fd", "/proc/self/fd")  # /dev/stdout may lead to a file that the shell holds open


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file whose content goes to `path` once the block has ended without an error.

    A regular file is replaced in one step, and keeps its mode and, if allowed, its owner. A symbolic link is
    followed. A named pipe or a device is written into.
    """
    try:
        earlier = path.stat()
    except FileNotFoundError:
        earlier = None
    if earlier and stat.S_ISDIR(earlier.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if earlier and (not stat.S_ISREG(earlier.st_mode) or str(path.absolute().parent) in OPEN_FILES):
        with _scratch_in(Path(tempfile.gettempdir()), 0o600, path) as scratch:
            yield scratch
            with scratch.open("rb") as content, path.open("ab") as destination:
                shutil.copyfileobj(content, destination)
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_in(target.parent, 0o600 if earlier else 0o666, path) as scratch:
        yield scratch
        if earlier:
            with suppress(OSError):  # only root may give a file away, and some file systems have no owners
                os.chown(scratch, -1, earlier.st_gid)
                os.chown(scratch, earlier.st_uid, -1)
            with suppress(OSError):
                scratch.chmod(stat.S_IMODE(earlier.st_mode))
        scratch.replace(target)


@contextmanager
def _scratch_in(folder: Path, mode: int, path: Path) -> Iterator[Path]:
    """An empty file that is gone after the block. Errors name `path`, which the user knows."""
    _remove_leftovers(folder)
    scratch = folder / f".crm-{os.getpid()}-{os.urandom(6).hex()}.part"
    try:
        scratch.touch(mode, exist_ok=False)
        yield scratch
    except OSError as error:
        if error.errno and str(error.filename) == str(scratch):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@cache  # once per folder, since a run writes thousands of files into one
def _remove_leftovers(folder: Path) -> None:
    """Remove the scratch files of processes that were killed."""
    for path in folder.glob(".crm-*.part"):
        if found := SCRATCH.fullmatch(path.name):
            with suppress(OSError):
                if _is_left_over(path, int(found[1])):
                    path.unlink()


def _is_left_over(path: Path, process: int) -> bool:
    if process == os.getpid():  # in a container, every run has the same id
        return path.stat().st_mtime < _STARTED - 2
    try:
        os.kill(process, 0)  # sends nothing
    except ProcessLookupError:
        return True
    return False


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


@contextmanager
def exclusive(path: Path, when_taken: Callable[[], None]) -> Iterator[None]:
    """Hold a lock that ends with this process. If another has it, call `when_taken` and then wait."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        when_taken()
        held = lock.acquire()
    with held:
        yield


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
