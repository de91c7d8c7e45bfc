"""A saved model's file: a zip archive of a JSON header and named arrays. `docs/live.md` describes it."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from crm.engine.state import Arrays
from crm.errors import CrmError
from crm.io.files import exclusive, replacing
from crm.io.messages import quiet

FORMAT = 2
HEADER = "crm-model.json"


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


def write_model(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a `header` and `arrays` to `path`. Equal models give equal files."""
    text = json.dumps({"format": FORMAT, "crm": version("crm"), **header}, indent=1)
    try:
        check_replaceable(path)
        with replacing(path) as scratch, scratch.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(HEADER), text, zipfile.ZIP_DEFLATED)
                for name, array in arrays.items():
                    np.save(content := io.BytesIO(), array, allow_pickle=False)
                    archive.writestr(
                        zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED, 1
                    )
            file.flush()
            if scratch.is_file():
                os.fsync(file.fileno())  # unlike a result, what a deployed model has learned cannot be redone
    except (OSError, ValueError) as error:
        raise CrmError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_model(path: Path, plugins: bool) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays at `path`, in today's format. `plugins` is whether format 1 may import any."""
    if not path.is_file():
        raise CrmError(f"There is no model file {path}.")
    with damaged(path), zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(HEADER))
        if header["format"] > FORMAT:
            raise CrmError(
                f"{path} has format {header['format']}, and this crm reads up to {FORMAT}. Upgrade crm."
            )
        names = (name for name in archive.namelist() if name != HEADER)
        return header, {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in names
        }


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
