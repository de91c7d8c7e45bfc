"""A saved model's file: a zip archive of a JSON header and bundles of named arrays."""

import json
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crm.engine.state import Arrays
from crm.errors import CrmError
from crm.io.files import exclusive, replacing
from crm.io.messages import quiet

FORMAT = 3
HEADER = "crm-model.json"
BUNDLE = ".npy.zst"


def is_model(path: Path) -> bool:
    """Whether the file at `path` is a model of any format, even a damaged one."""
    with path.open("rb") as file:
        start = file.read(30 + len(HEADER))  # a zip's first member has its name after 30 bytes
    return start.startswith(b"PK") and start.endswith(HEADER.encode())


def check_replaceable(path: Path) -> None:
    """Refuse a `path` that holds anything but a model."""
    if path.is_file() and path.stat().st_size and not is_model(path):
        raise CrmError(f"Writing {path} would overwrite a file that is no model. Name another file.")


@contextmanager
def locked(path: Path, when_taken: Callable[[], None] = quiet) -> Iterator[None]:
    """Be the only one to change the model at `path`. If another is, call `when_taken` and wait."""
    target = path.resolve()
    with (
        exclusive(target.with_name(f".{target.name}.lock"), when_taken) if target.is_file() else nullcontext()
    ):
        yield


def packed(arrays: Arrays) -> bytes:
    """A bundle: the arrays' names and then each array, as `np.save` writes them, in one Zstandard stream."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        for array in (np.array(list(arrays), str), *arrays.values()):
            np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)
    return bytes(sink.getvalue())


def unpacked(bundle: bytes) -> Arrays:
    stream = pa.CompressedInputStream(pa.BufferReader(bundle), "zstd")
    names = np.lib.format.read_array(stream, allow_pickle=False).tolist()
    return {name: np.lib.format.read_array(stream, allow_pickle=False) for name in names}


def write_model(path: Path, header: Mapping[str, Any], bundles: Mapping[str, bytes]) -> None:
    """Write a `header` and named `bundles` to `path`. Equal models give equal files."""
    text = json.dumps({"format": FORMAT, "crm": version("crm"), **header}, indent=1)
    try:
        check_replaceable(path)
        with replacing(path) as scratch, scratch.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(HEADER), text, zipfile.ZIP_DEFLATED)
                for name, bundle in bundles.items():
                    archive.writestr(zipfile.ZipInfo(name + BUNDLE), bundle)
            file.flush()
            if scratch.is_file():
                os.fsync(file.fileno())  # unlike a result, what a deployed model has learned cannot be redone
    except (OSError, ValueError) as error:
        raise CrmError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_model(path: Path, plugins: bool) -> tuple[dict[str, Any], Mapping[str, Arrays | bytes]]:
    """The header and bundles at `path`, in today's format. `plugins` is whether format 1 may import any."""
    if not path.is_file():
        raise CrmError(f"There is no model file {path}.")
    with damaged(path), zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(HEADER))
        if header["format"] > FORMAT:
            raise CrmError(
                f"{path} has format {header['format']}, and this crm reads up to {FORMAT}. Upgrade crm."
            )
        members = {name: archive.read(name) for name in archive.namelist() if name != HEADER}
        if header["format"] < FORMAT:
            from crm.migrations.models import migrated

            return migrated(header, members, plugins)
        return header, {name.removesuffix(BUNDLE): bundle for name, bundle in members.items()}


@contextmanager
def damaged(path: Path) -> Iterator[None]:
    """Report whatever goes wrong in opening a model as a fault of its file at `path`."""
    try:
        yield
    except (CrmError, MemoryError):
        raise
    except PermissionError as error:
        raise CrmError(f"Cannot read {path}: {error.strerror}.") from None
    except ImportError as error:
        raise CrmError(f"{path} needs code that is not installed here: {error}.") from None
    except Exception as error:  # each decompressor and parser has errors of its own
        raise CrmError(f"{path} is not a crm model, or it is damaged.") from error
