"""Where machine code is kept between runs.

Each piece is a file of its own, named by a hash of all that it depends on, and checked when it is read. So a
damaged file only means compiling again, processes cannot mix up each other's code, and neither the times nor
the places of the source files matter.
"""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from crm.io.files import replacing
from crm.io.locks import CannotLock, exclusive, is_free
from crm.io.messages import quiet

INSTALLATION = Path(__file__).parents[1] / "__pycache__" / "compiled"
CHECKSUM_BYTES = hashlib.sha256().digest_size


def folders() -> list[Path]:
    """Code is read from any of these, and written to the first that takes it."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    first = Path(chosen, "crm") if chosen else INSTALLATION
    personal = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "crm")  # noqa: PTH111
    return [first, personal] if personal.is_absolute() else [first]  # a user with no home keeps the "~"


def writable_folder() -> Path:
    """The one that code is written to. Raises the first one's `OSError` if there is none."""
    errors = []
    for folder in folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
        except OSError as error:
            errors.append(OSError(error.errno, error.strerror, str(folder)))
    raise errors[0]


def has(name: str) -> bool:
    """Whether something was written under this name. It may be damaged."""
    return any(os.path.isfile(folder / name) for folder in folders())  # noqa: PTH113 (which never raises)


@contextmanager
def turn_to_write(name: str, when_taken: Callable[[], None] = quiet) -> Iterator[None]:
    """Wait while another process has this turn, to spare the same work. Without locks, go ahead."""
    with ExitStack() as turn:
        with suppress(OSError, CannotLock):
            turn.enter_context(exclusive(_lock(name), when_taken))
        yield


def is_being_written(name: str) -> bool:
    """Whether some process has the turn to write this name."""
    try:
        return not is_free(_lock(name))
    except (OSError, CannotLock):
        return False


def _lock(name: str) -> Path:
    return writable_folder() / "locks" / name


def read(name: str) -> bytes | None:
    """What was written under this name, or None if it is missing or damaged."""
    for folder in folders():
        try:
            stored = (folder / name).read_bytes()
        except OSError:
            continue
        checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if checksum == _checksum(name, content):
            return content
    return None


def write(name: str, content: bytes) -> None:
    """If no folder takes it, that is logged and is no error."""
    reasons = []
    for folder in folders():
        try:
            with replacing(folder / name) as scratch:
                scratch.write_bytes(_checksum(name, content) + content)
            return
        except OSError as error:
            reasons.append(f"{folder}: {error.strerror}")
    _warn_once(reasons[0])


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


@cache
def _warn_once(reason: str) -> None:
    logging.getLogger(__name__).warning(
        f"The compiled code cannot be kept in {reason}. The next run will compile it again, unless you run "
        "`crm compile` as a user who may write there, or name another folder in NUMBA_CACHE_DIR."
    )
