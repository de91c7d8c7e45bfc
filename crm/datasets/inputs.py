"""What a fetcher converts: the path or address that the user gave, or the official files."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crm.datasets.store import Provenance, Request
from crm.errors import CrmError
from crm.io.unpack import files_in

if TYPE_CHECKING:
    from crm.io.download import Downloader

DOWNLOADS = "downloads"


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


def downloader_for(request: Request) -> "Downloader":
    from crm.io.download import Downloader

    return request.downloader or Downloader(request.force, request.progress, request.notify)


def given(location: str, parent: Path, request: Request, may_hold_data: Callable[[str], bool]) -> Input:
    """What the user named with --from. A download is kept under `parent`.

    Of a folder, only the files are read whose path in it `may_hold_data`.
    """
    if not location:
        raise CrmError("--from is empty. Give a file, a folder or an address.")
    if is_address(location):
        return _address(location, parent, request)
    path = Path(location).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise CrmError(f"There is no file or folder {path}. An address must start with http:// or https://.")
    paths = {printable(path.name): path}
    ignored: tuple[str, ...] = ()
    if path.is_dir():
        found = {printable(file.relative_to(path)): file for file in files_in(path)}
        paths = {name: file for name, file in found.items() if may_hold_data(name) and file.is_file()}
        ignored = tuple(name for name in found if name not in paths)
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in paths.values()]
    path = path.resolve() if path.is_dir() else path.absolute()
    source = Provenance(name=printable(path.name), location=printable(path), fingerprint=_hash(stamps))
    return Input(source, lambda: nullcontext(Files(paths, ignored)))


def _address(url: str, parent: Path, request: Request) -> Input:
    from crm.io.download import shown

    name = printable(shown(url).rstrip("/").rpartition("/")[2])
    source = Provenance(name=name, location=printable(shown(url)), fingerprint=_hash(url))
    plain_name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[-100:]
    target = parent / DOWNLOADS / f"{source.fingerprint[:8]}-{plain_name}"

    @contextmanager
    def obtain() -> Iterator[Files]:
        with downloader_for(request).downloaded(url, target) as path:
            yield Files({shown(url): path}, notes=(f"The download is kept as {target}.",))

    return Input(source, obtain)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def printable(path: Path | str) -> str:
    """A file's name need not be valid text, and a manifest must be."""
    return str(path).encode(errors="replace").decode()
