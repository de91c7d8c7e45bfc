"""Decorators that compile sequential loops with Numba.

A *kernel* is called from Python, and its machine code is kept on disk. It is made of *parts*: functions, and
the methods of named tuples of arrays. Parts stay ordinary Python, so they also run uncompiled.
"""

import inspect
import logging
import sys
import types
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from crm.engine.linking import PartCompiler, QuickCache
from crm.engine.references import add_method

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

_PART = {"error_model": "numpy", "forceinline": True, "pipeline_class": PartCompiler}
_parts: set[int] = set()  # by id
_arguments: dict[str, int] = {}  # how many the compiled methods of each name take


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process. Loading a kernel from disk is no compiling."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("crm."):
            self.said = True
            logging.getLogger(__name__).warning(
                "Compiling what this needs. That can take a minute or two, and is not done again."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())


def part(function: F) -> F:
    """Let kernels call a function that makes no arrays and returns none."""
    _parts.add(id(function))
    return cast(F, register_jitable(**_PART)(function))


def allocating(function: F) -> F:
    """Let kernels call a function that makes arrays or lists of its own."""
    _parts.add(id(function))
    return cast(F, register_jitable(error_model="numpy", _nrt=True)(function))


def compiled(cls: C) -> C:
    """Let kernels call the methods of a named tuple. Methods of one name take equally many arguments."""
    _parts.add(id(cls))
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _arguments:
                add_method(name, inspect.signature(method), _PART)
                _arguments[name] = method.__code__.co_argcount
            if _arguments[name] != method.__code__.co_argcount:
                raise TypeError(f"{cls.__name__}.{name} must take {_arguments[name]} arguments.")
    return cls


def kernel(function: F) -> F:
    """Compile a loop that may make arrays."""
    return cast(F, _cached(function, (), nrt=True))


class Specialised:
    """`function` as a kernel for states that are made of the same classes as this one.

    It makes no arrays and counts no references, which can cost more than its sums. Checking the types of its
    arguments can too, so after one call a caller whose types have not changed may use `unchecked`.
    """

    def __init__(self, function: Callable[..., Any], state: Any, classes: tuple[type, ...] = ()) -> None:
        self._function, self._classes = function, classes or tuple(_classes(state))
        self._dispatcher = _cached(function, self._classes, nrt=False)
        self.unchecked: Callable[..., Any] = self

    def __call__(self, *arguments: Any) -> Any:
        result = self._dispatcher(*arguments)
        if self.unchecked is self:
            self.unchecked = _only_version(self._dispatcher)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return Specialised, (self._function, None, self._classes)


@cache
def _only_version(dispatcher: Any) -> Any:
    dispatcher.disable_compile()  # other types would be a fault, such as an array that is not contiguous
    (only,) = dispatcher.overloads.values()
    return only.entry_point


def _classes(state: Any) -> Iterable[type]:
    if isinstance(state, tuple):
        yield type(state)
        for item in state:
            yield from _classes(item)


@cache
def _cached(function: Any, classes: tuple[type, ...], nrt: bool) -> Any:
    """Numba notices a change to the kernel's own file only, so the cache is named after its parts' files."""
    modules = {function.__module__, *(cls.__module__ for cls in classes)}
    sources = b"".join(_source(name) for name in sorted(_with_their_parts(modules)))
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ += f"_{zlib.crc32(sources + repr(classes).encode()):08x}"
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, _nrt=nrt)(copy)
    # The cache goes beside the source or else into the user's cache folder. With neither, each run compiles.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        dispatcher._cache = QuickCache(copy)
    return dispatcher


def _with_their_parts(modules: set[str]) -> set[str]:
    values = (value for name in modules for value in list(vars(sys.modules[name]).values()))
    found = modules | {value.__module__ for value in values if id(value) in _parts}
    return found if found == modules else _with_their_parts(found)


@cache
def _source(module: str) -> bytes:
    file = getattr(sys.modules[module], "__file__", None)
    return Path(file).read_bytes() if file else b""
