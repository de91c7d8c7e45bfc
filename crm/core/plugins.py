"""Finding the user's own code by its import path."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from crm.errors import CrmError


def is_import_path(name: Any) -> bool:
    return isinstance(name, str) and ("." in name or ":" in name)


def imported(path: str) -> Any:
    """The class or function at `package.module.Name`. Raises a `ValueError`, as a validator should."""
    try:
        found = resolve_name(path)
    except Exception as error:  # importing runs the module, which can fail in any way
        raise ValueError(f"cannot import {path!r}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise ValueError(f"{path!r} is not a class or a function")
    return found


def built(value: Any) -> Any:
    """An option's value, where `{import.path: {options}}` stands for that object."""
    if isinstance(value, list):
        return [built(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and is_import_path(path := next(iter(value))):
        options = {} if value[path] is None else value[path]
        if not isinstance(options, dict):
            raise ValueError(f"the options of {path} must be keys and values, and are {options!r}")
        make, arguments = imported(path), {key: built(item) for key, item in options.items()}
        try:
            return make(**arguments)
        except Exception as error:
            raise ValueError(f"cannot make a {path}: {type(error).__name__}: {error}") from None
    return {key: built(item) for key, item in value.items()}


def code_digest(value: Any) -> str | None:
    """A hash of the code at an import path, or at those among options, so that results end with an edit.

    It covers the module that a path names, the one that defines the object, and their packages' versions.
    """
    if isinstance(value, dict | list):
        keys, items = (list(value), value.values()) if isinstance(value, dict) else ([], value)
        parts = keys[:1] * (len(keys) == 1) + [item for item in items if not isinstance(item, str)]
        return "".join(filter(None, map(code_digest, parts))) or None
    if not is_import_path(value):
        return None
    digest = hashlib.sha256()
    defining = inspect.getmodule(imported(value))
    for module in filter(None, [sys.modules.get(value.replace(":", ".").rpartition(".")[0]), defining]):
        package = sys.modules.get(module.__name__.partition(".")[0])
        digest.update(str(getattr(package, "__version__", "")).encode())
        if file := getattr(module, "__file__", None):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()


def _file_of(path: str) -> str | None:
    return getattr(inspect.getmodule(imported(path)), "__file__", None)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Report a failure inside a plug-in as the plug-in's, with its last line that ran."""
    try:
        yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        frames, file = traceback.extract_tb(error.__traceback__), _file_of(path)
        where = next((frame for frame in reversed(frames) if frame.filename == file), frames[-1])
        raise CrmError(
            f"{path} failed at {where.filename}:{where.lineno}: {type(error).__name__}: {error}"
        ) from error
