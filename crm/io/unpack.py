"""The files in folders, archives and compressed files, one at a time. Nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from crm.errors import Damaged
from crm.io.limits import check_size
from crm.io.messages import quiet

PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")  # most are zips, which must stay whole
DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {  # by a file's first bytes
    b"\x1f\x8b": gzip.open,
    b"BZh": lambda file: pa.input_stream(file, "bz2", 1 << 20),  # unlike Python's, it seldom needs the GIL
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.input_stream(file, "zstd"),
}
PIECE = 1 << 20  # bytes
_BROKEN_ARCHIVE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Member(NamedTuple):
    """A file's unpacked content, which can be read until the next member is asked for."""

    file: str  # the name of the file on disk
    name: str  # the same, followed in an archive by the path inside it
    stream: Any
    on_read: Callable[[], None]

    def read(self, size: int = -1) -> bytes:
        with _reporting_damage(self.name):
            content = bytes(self.stream.read(size))
        self.on_read()
        return content

    def blocks(self, size: int = 4 << 20) -> Generator[bytes, None, None]:
        """The content as whole lines, about `size` bytes at a time. A second thread unpacks the next."""
        with ThreadPoolExecutor(1) as reader:
            chunk, rest = self.read(size), b""
            while chunk:
                ahead, text = reader.submit(self.read, size), rest + chunk
                if end := text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1:
                    yield text[:end]
                elif len(text) > size:
                    raise Damaged(f"{self.name} is not a CSV file: it has a line of over {size:,} bytes.")
                chunk, rest = ahead.result(), text[end:]
            if rest:
                yield rest


class _Counted(io.RawIOBase):
    """A stream that tells `count` how many bytes each read has given."""

    def __init__(self, stream: Any, count: Callable[[int], None]) -> None:
        self.stream, self.count = stream, count

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.count(size)
        return size

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(PIECE), b""))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self.stream.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self.stream.seek(offset, whence))


class _Meter:
    """Holds what has been unpacked from the file `name` against what has been read of it."""

    def __init__(self, name: str) -> None:
        self.name, self.packed, self.unpacked = name, 0, 0

    def on_disk(self, file: Any) -> Any:
        return io.BufferedReader(_Counted(file, self._add_packed))

    def unpacking(self, stream: Any) -> Any:
        return io.BufferedReader(_Counted(stream, self.add_unpacked))

    def add_unpacked(self, size: int) -> None:
        self.unpacked += size
        check_size(self.name, self.packed, self.unpacked)

    def _add_packed(self, size: int) -> None:
        self.packed += size


def members_of(files: Mapping[str, Path], progress: Callable[[int, int], None] = quiet) -> Iterator[Member]:
    """The members of `files`, which are given by name. A file that is no archive is its own only member.

    A file's first bytes say how it is packed, because a download need not have a suffix. `progress` is
    told how many bytes of the files have been read, and of how many. Reading stops with an error once a file
    has unpacked to more than `check_size` allows.
    """
    done, total = 0, sum(path.stat().st_size for path in files.values())

    def report() -> None:
        progress(done + file.tell() if file.seekable() else done, total)

    for name, path in files.items():
        with path.open("rb") as file:
            meter = _Meter(name)
            for inner_name, stream in _unpacked(name, meter.on_disk(file), meter, on_disk=True):
                report()
                yield Member(name, inner_name, stream, report)
        done += path.stat().st_size


def _unpacked(name: str, stream: Any, meter: _Meter, on_disk: bool = False) -> Iterator[tuple[str, Any]]:
    with _reporting_damage(name):
        start = stream.peek(512) if on_disk or name.lower().endswith(PACKED) else b""
        if magic := next(filter(start.startswith, DECOMPRESSORS), None):
            stream, on_disk = meter.unpacking(DECOMPRESSORS[magic](stream)), False
            start = stream.peek(512)
        if start.startswith(b"PK\x03\x04") and format_of(name) not in WORKBOOKS:
            with zipfile.ZipFile(stream if on_disk else io.BytesIO(stream.read())) as zipped:
                for entry in zipped.infolist():
                    if not entry.is_dir() and not is_hidden(entry.filename):
                        with zipped.open(entry) as content:
                            yield from _unpacked(f"{name}/{entry.filename}", meter.unpacking(content), meter)
        elif start[257:262] == b"ustar":
            with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
                for info in tar:
                    if info.isfile() and not is_hidden(info.name):
                        meter.add_unpacked(info.size if info.issparse() else 0)
                        yield from _unpacked(f"{name}/{info.name}", tar.extractfile(info), meter)
            while stream.read(PIECE):
                pass  # gzip's checksum comes after the last member
        else:
            yield name, stream


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, ValueError, *_BROKEN_ARCHIVE) as error:
        raise Damaged(f"{name} is cut off or damaged ({error}). Get the file again.") from error


def format_of(name: str) -> str:
    """The suffix that says what a file holds once it is unpacked: `.csv` for `A.CSV.gz`."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in PACKED else path.suffix


def files_in(folder: Path) -> list[Path]:
    """The files under `folder`, sorted, without hidden ones."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [n for n in folders if not is_hidden(n) and Path(parent, n).resolve() not in visited]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(found)


def is_hidden(path: str) -> bool:
    """Whether a path is one that a file manager left behind.

    >>> [is_hidden(path) for path in ("./s1/a.txt", "s1/._a.txt", "__MACOSX/s1/a.txt")]
    [False, True, True]
    """
    return any(part == "__MACOSX" or re.match(r"\.[^.]", part) for part in re.split(r"[/\\]", path))
