"""The Parquet files of results and streams. Each is named by a key for what it depends on, and a checksum."""

import hashlib
import json
import re
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from crm.core.arrays import Ints
from crm.io.files import replacing

NAME = re.compile(r"([0-9a-f]{24})-([0-9a-f]{8})\.parquet")


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def ragged(edges: Ints, values: NDArray[Any]) -> Any:
    """A column of lists."""
    return pa.LargeListArray.from_arrays(edges, pa.array(values, from_pandas=True))


def unpacked(column: Any) -> tuple[Ints, NDArray[Any]]:
    """The edges and values of a column of lists."""
    lists = column.combine_chunks()
    edges = np.array(lists.offsets, np.int64)
    values = lists.flatten()
    return edges - edges[0], np.array(values, float if pa.types.is_floating(values.type) else np.int64)


def _array(column: Any) -> Any:
    """A matrix becomes a column of lists, and NaN a null."""
    if isinstance(column, pa.Array):
        return column
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(_array(column.ravel()), column.shape[1])
    return pa.array(column, from_pandas=isinstance(column, np.ndarray))


def encode(columns: Mapping[str, Any], notes: Mapping[str, Any]) -> bytes:
    """Columns that are None are left out, and each note is JSON in the file's metadata."""
    metadata = {name: json.dumps(note) for name, note in notes.items()}
    arrays = {name: _array(column) for name, column in columns.items() if column is not None}
    table = pa.Table.from_arrays(list(arrays.values()), list(arrays), metadata=metadata)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_statistics=False, use_dictionary=False)
    return bytes(sink.getvalue())


def decode(content: bytes) -> Any:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def note(content: bytes, name: str) -> Any:
    """None if the file has no such note."""
    return json.loads(pq.read_metadata(pa.BufferReader(content)).metadata.get(name.encode(), b"null"))


def read_whole(path: Path) -> bytes | None:
    """The file's bytes, or None if it is missing or damaged."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    return content if path.stem.endswith(f"-{zlib.crc32(content):08x}") else None


class FileStore:
    """The files in one subfolder of an experiment. Nothing from the user's data reaches their paths."""

    def __init__(self, experiment: Path, name: str) -> None:
        self._experiment = experiment
        self._folder = experiment / name
        paths = sorted(self._folder.glob("*.parquet"), key=lambda path: path.stat().st_mtime_ns)
        self._paths = {match[1]: path for path in paths if (match := NAME.fullmatch(path.name))}

    def get(self, key: str) -> bytes | None:
        return read_whole(self._paths[key]) if key in self._paths else None

    def put(self, key: str, content: bytes) -> None:
        path = self._folder / f"{key}-{zlib.crc32(content):08x}.parquet"
        with replacing(path) as scratch:
            scratch.write_bytes(content)
        self._paths[key] = path

    def file(self, key: str) -> str:
        return self._paths[key].relative_to(self._experiment).as_posix()

    def tidy(self, keep: Collection[str] | None = None) -> None:
        """Remove what a killed run left, files that were replaced, and with `keep` all other keys."""
        for path in self._folder.glob("*"):
            if match := NAME.fullmatch(path.name):
                if path != self._paths.get(match[1]) or (keep is not None and match[1] not in keep):
                    path.unlink()
            elif path.suffix == ".part":
                path.unlink()
