"""What a fetcher converts: the path or address that the user gave, or the official files."""

import hashlib
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from crm.datasets.store import Damaged, Provenance, Request
from crm.errors import CrmError

DOWNLOADS = "downloads"
_BROKEN_ARCHIVE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Files(NamedTuple):
    paths: dict[str, Path]  # by the name to use in messages
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # for the summary


class Input(NamedTuple):
    """Its provenance costs nothing to know. Only `obtain` may download."""

    source: Provenance
    obtain: Callable[[], AbstractContextManager[Files]]


def is_address(location: str) -> bool:
    return bool(re.match(r"https?://", location, re.IGNORECASE))


def given(
    location: str, parent: Path, request: Request, files_in: Callable[[Path], tuple[list[Path], list[Path]]]
) -> Input:
    """What the user named with --from. A download is kept under `parent`.

    `files_in` gives the files of a folder that may hold the data, and the others.
    """
    if not location:
        raise CrmError("--from is empty. Give a file, a folder or an address.")
    if is_address(location):
        return _address(location, parent, request)
    path = Path(location).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise CrmError(f"There is no file or folder {path}. An address must start with http:// or https://.")
    files, others = files_in(path) if path.is_dir() else ([path], [])
    base = path if path.is_dir() else path.parent
    paths = {printable(file.relative_to(base)): file for file in files}
    ignored = tuple(printable(file.relative_to(base)) for file in others)
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    path = path.resolve() if path.is_dir() else path.absolute()
    source = Provenance(name=printable(path.name), location=printable(path), fingerprint=_hash(stamps))
    return Input(source, lambda: nullcontext(Files(paths, ignored)))


def _address(url: str, parent: Path, request: Request) -> Input:
    from crm.io.download import downloaded, shown

    name = printable(shown(url).rstrip("/").rpartition("/")[2])
    source = Provenance(name=name, location=printable(shown(url)), fingerprint=_hash(url))
    plain_name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[-100:]
    target = parent / DOWNLOADS / f"{source.fingerprint[:8]}-{plain_name}"

    @contextmanager
    def obtain() -> Iterator[Files]:
        with downloaded(
            url, target, again=request.force, progress=request.progress, notify=request.notify
        ) as path:
            yield Files({shown(url): path}, notes=(f"The download is kept as {target}.",))

    return Input(source, obtain)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def printable(path: Path | str) -> str:
    """A file's name need not be valid text, and a manifest must be."""
    return str(path).encode(errors="replace").decode()


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Report whatever a decompressor raises as damage to the file."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, ValueError, *_BROKEN_ARCHIVE) as error:
        raise Damaged(f"{name} is cut off or damaged ({error}). Get the file again.") from error
