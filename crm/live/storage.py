"""A saved model's file: a zip archive of a JSON header and named arrays. `docs/live.md` describes it."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from crm.core.state import Arrays
from crm.errors import CrmError
from crm.io.files import replacing

FORMAT = 2
HEADER = "crm-model.json"


def write_model(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Equal models give equal files."""
    text = json.dumps({"format": FORMAT, "crm": version("crm"), **header}, indent=1)
    try:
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
    """The header and the arrays, in today's format."""
    if not path.is_file():
        raise CrmError(f"There is no model file {path}.")
    with damaged(path), zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(HEADER))
        if header["format"] > FORMAT:
            raise CrmError(
                f"{path} has format {header['format']}, and this crm reads up to {FORMAT}. Upgrade crm."
            )
        if header["format"] == 1:
            from crm.live.format1.models import converted

            return converted(archive.read("models.pickle"), header["table"], plugins)
        names = (name for name in archive.namelist() if name != HEADER)
        return header, {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in names
        }


@contextmanager
def damaged(path: Path) -> Iterator[None]:
    """Report whatever goes wrong in opening a model as a fault of its file."""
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
