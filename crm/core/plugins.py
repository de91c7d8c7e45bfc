"""Finding the user's own code by its import path."""

import copy
import hashlib
import inspect
import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from crm.core.options import Options, typed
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


def _parameters(path: str) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(imported(path)).parameters)
    except (ValueError, TypeError):  # as for a class that is written in C
        return {}


def with_seed(value: Any, seed: int) -> Any:
    """An option's value, with the seed for each object in it that names one and is not given its own.

    >>> with_seed({"sklearn.linear_model.Perceptron": None}, 7), with_seed({"collections.Counter": {}}, 7)
    ({'sklearn.linear_model.Perceptron': {'random_state': 7}}, {'collections.Counter': {}})
    """
    if isinstance(value, list):
        return [with_seed(item, seed) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: with_seed(item, seed) for key, item in value.items()}
    if len(value) == 1 and is_import_path(path := next(iter(value))) and isinstance(inner[path], dict | None):
        seeds = {"seed": seed, "random_state": seed % 2**32}
        return {path: {key: seeds[key] for key in _parameters(path) if key in seeds} | (inner[path] or {})}
    return inner


def needs_seed(value: Any) -> bool:
    """Whether `with_seed` has anywhere to put it."""
    return bool(with_seed(value, 0) != with_seed(value, 1))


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


class Imported(Options):
    """The user's class or function, with the options that a config gives it."""

    given: ClassVar[tuple[str, ...]] = ()  # the arguments that crm passes, apart from the seed
    needs: ClassVar[tuple[str, ...]] = ()  # the methods of what it makes

    path: str
    options: dict[str, Any] = {}  # noqa: RUF012

    _typed = field_validator("options", mode="before")(typed)

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        make = imported(self.path)
        if inspect.isclass(make):
            self._check_methods(make)
        try:
            json.dumps(self.options)
        except (TypeError, ValueError):
            raise ValueError("write an option that is an object as {import.path: {options}}") from None
        built(with_seed(copy.deepcopy(list(self.options.values())), 0))
        if clash := self.options.keys() & self.given:
            raise ValueError(f"`{min(clash)}` comes from the data, and cannot be an option")
        try:
            with suppress(ValueError):  # it has no signature
                inspect.signature(make).bind(**self._arguments(0, dict.fromkeys(self.given)))
        except TypeError as error:
            passed = ", ".join([*self.given, *self.options]) or "no arguments"
            raise ValueError(f"{self.path} cannot be called with {passed}: {error}") from None
        return self

    @property
    def name(self) -> str:
        return self.path

    @property
    def params(self) -> dict[str, Any]:
        return self.options

    @property
    def code(self) -> str | None:
        return code_digest({self.path: self.options})

    @property
    def takes_seed(self) -> bool:
        return self._arguments(0, {}) != self._arguments(1, {})

    def made(self, seed: int = 0, /, **given: Any) -> Any:
        """What it returns when called."""
        with blaming(self.path):
            arguments = self._arguments(seed, given)
            own = imported(self.path)(**{key: built(value) for key, value in arguments.items()})
        try:
            self._check_methods(own)
        except ValueError as error:
            raise CrmError(f"{error}.") from None
        return own

    def _arguments(self, seed: int, given: dict[str, Any]) -> dict[str, Any]:
        """A contract that has arguments has the seed among them, so `**options` gets it too."""
        takes_all = any(one.kind is one.VAR_KEYWORD for one in _parameters(self.path).values())
        own: dict[str, Any] = with_seed({self.path: copy.deepcopy(self.options)}, seed)[self.path]
        return given | ({"seed": seed} if self.given and takes_all else {}) | own

    def _check_methods(self, own: Any) -> None:
        if missing := [name for name in self.needs if not callable(getattr(own, name, None))]:
            raise ValueError(f"{self.path} has no method `{missing[0]}`; it needs {' and '.join(self.needs)}")


def plugin_versions(written: Any) -> dict[str, str]:
    """The versions of the plug-ins in a checked config, and of the packages that their modules import.

    A module that belongs to no installed package is known by a hash of its file.
    """
    from importlib.metadata import packages_distributions, version

    modules = {module for path in _texts(written) if (module := _module_at(path))}
    packages, found = packages_distributions() if modules else {}, dict[str, str]()
    for module in modules:
        used = (inspect.getmodule(value) for value in list(vars(module).values()))
        names = {one.__name__.partition(".")[0] for one in (module, *used) if one}
        found |= {name: version(name) for top in names for name in packages.get(top, ())}
        if module.__name__.partition(".")[0] not in packages and (file := getattr(module, "__file__", None)):
            found[module.__name__] = f"sha256:{hashlib.sha256(Path(file).read_bytes()).hexdigest()}"
    return dict(sorted(found.items()))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)
    elif is_import_path(value):
        yield value


def _module_at(path: str) -> Any:
    """The module that checking the config imported for this text, if it was an import path."""
    parts = path.replace(":", ".").split(".")
    for length in range(len(parts) - 1, 0, -1):
        if hasattr(module := sys.modules.get(".".join(parts[:length])), parts[length]):
            return module
    return None
