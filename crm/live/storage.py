"""A saved model: a zip archive of a JSON header and a pickle."""

import json
import os
import pickle
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crm.errors import CrmError
from crm.io.files import replacing

FORMAT = 1
HEADER, MODELS = "crm-model.json", "models.pickle"


def write_models(path: Path, models: Mapping[str, Any], table: Mapping[str, Any] | None = None) -> None:
    """`models` are by stream, and `table` holds the keys that their rows were read with, if any."""
    header = {"format": FORMAT, "crm": version("crm"), "streams": list(models), "table": table}
    try:
        content = pickle.dumps(dict(models), protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise CrmError(f"Cannot save {path}, since a plug-in cannot be pickled: {error}.") from None
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(HEADER, json.dumps(header, indent=1))
                archive.writestr(MODELS, content)
            file.flush()
            os.fsync(file.fileno())  # unlike a result, what a deployed model has learned cannot be redone
    except (OSError, ValueError) as error:
        raise CrmError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_models(path: Path) -> tuple[dict[str, Any], dict[str, Any] | None]:
    if not path.is_file():
        raise CrmError(f"There is no model file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
            if header["format"] > FORMAT:
                raise CrmError(
                    f"{path} has format {header['format']}, and this crm reads up to {FORMAT}. Upgrade crm."
                )
            content, table = archive.read(MODELS), header["table"]
    except (CrmError, MemoryError):
        raise
    except PermissionError as error:
        raise CrmError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception:  # each decompressor has errors of its own
        raise CrmError(f"{path} is not a crm model, or it is damaged.") from None
    try:
        return pickle.loads(content), table
    except (ImportError, AttributeError) as error:
        raise CrmError(f"{path} needs code that is not installed here: {error}.") from None
    except ValidationError as error:  # a plug-in's path is checked as in a config
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise CrmError(f"{path} needs code that is not installed here: {reason}.") from None
    except (pickle.UnpicklingError, EOFError, TypeError, ValueError) as error:
        raise CrmError(f"{path} is damaged, or was saved with other libraries: {error}.") from None
