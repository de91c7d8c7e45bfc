"""Decorators that compile sequential loops with Numba.

A *kernel* is called from Python, and its machine code is kept on disk. It is made of *parts*: functions, and
the methods of named tuples of arrays. Parts stay ordinary Python, and with `NUMBA_DISABLE_JIT=1` so do
kernels. `docs/engine.md` says how to write code that gives the same digits both ways.
"""

import hashlib
import inspect
import logging
import sys
import threading
import types
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from crm.engine import compile_cache, numba_internals, numba_tuples
from crm.engine.numba_internals import COMPILES as COMPILES
from crm.engine.numba_tuples import reference as reference

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

_parts: set[int] = set()  # by id
_versions: dict[tuple[Any, bytes], "Version"] = {}  # by kernel and types of arguments
_making_a_kernel = threading.Lock()  # so that all threads get the same one


@cache
def _explain_the_wait() -> None:
    """Once in a process."""
    logging.getLogger(__name__).warning(
        "Compiling what this needs. That can take up to a minute, and later runs use the result."
    )


numba_internals.when_compiling(_explain_the_wait)


def _register(thing: Any) -> None:
    _parts.add(id(thing))
    _fingerprint(thing.__module__)  # now, since an upgrade may replace its file while this process runs


def part(function: F) -> F:
    """Let kernels call a function that makes no arrays and returns none."""
    _register(function)
    numba_internals.register_part(function)
    return function


def allocating(function: F) -> F:
    """Let kernels call a function that makes arrays or lists of its own."""
    _register(function)
    numba_internals.register_allocating(function)
    return function


def compiled(cls: C) -> C:
    """Let kernels call the methods of a named tuple. Methods of one name take equally many arguments."""
    _register(cls)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            numba_tuples.add_method(name, inspect.signature(method))
    return cls


def kernel(function: F) -> F:
    """Compile a loop that may make arrays."""
    return cast(F, _cached(function, (), allocates=True))


def long_kernel(function: F) -> F:
    """Compile a loop that makes no arrays, and takes so long that other threads should run meanwhile."""
    return cast(F, _cached(function, (), allocates=False, frees_threads=True))


class Version:
    """A kernel for arguments of certain types."""

    def __init__(self, dispatcher: Any, kinds: tuple[Any, ...]) -> None:
        self._dispatcher, self._kinds = dispatcher, kinds
        self._files = numba_internals.files_of(dispatcher, kinds)
        self._code: Callable[..., Any] | None = None

    def is_compiled(self) -> bool:
        return self._code is not None or any(map(compile_cache.has, self._files))

    def is_being_compiled(self) -> bool:
        return compile_cache.is_being_written(self._files[0])

    def code(self) -> Callable[..., Any]:
        """Load it or compile it. If another process is compiling it, wait for that."""
        if self._code is None:
            turn = compile_cache.turn_to_write(self._files[0], when_taken=_explain_the_wait)
            with nullcontext() if self.is_compiled() else turn:
                self._code = self._dispatcher.compile(self._kinds)
        return self._code


def compile_together(versions: Sequence[Version]) -> None:
    """Compile those that no other process is at. On meeting one, go on from the other end of the list."""
    missing = [version for version in versions if not version.is_compiled()]
    while missing:
        version = missing.pop(0)
        if version.is_being_compiled():
            missing.reverse()
        elif not version.is_compiled():
            version.code()


class Specialised:
    """`function` as a kernel for states that are made of the same classes as this one.

    It makes no arrays and counts no references, which can cost more than its sums. It must pass each named
    tuple among its arguments through `reference`.
    """

    def __init__(self, function: Callable[..., Any], state: Any, classes: tuple[type, ...] = ()) -> None:
        self._function = function
        self._classes = classes or tuple(_classes(state))
        with _making_a_kernel:
            self._dispatcher = _cached(function, self._classes, allocates=False)

    def __call__(self, *arguments: Any) -> Any:
        return self.code_for(*arguments)(*arguments)

    def code_for(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code itself. It checks nothing, so it may only get arguments of the same types."""
        if not COMPILES:
            return cast(Callable[..., Any], self._dispatcher)
        return self.version_for(*arguments).code()

    def version_for(self, *arguments: Any) -> "Version":
        key = self._dispatcher, numba_internals.fingerprint_of(arguments)
        if key not in _versions:
            kinds = tuple(map(numba_tuples.left_unread, numba_internals.types_of(arguments)))
            _versions[key] = Version(self._dispatcher, kinds)
        return _versions[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Specialised, (self._function, None, self._classes)


def _classes(state: Any) -> Iterable[type]:
    if isinstance(state, tuple):
        yield type(state)
        for item in state:
            yield from _classes(item)


@cache
def _cached(function: Any, classes: tuple[type, ...], allocates: bool, frees_threads: bool = False) -> Any:
    """A kernel whose name has a hash of its parts' files, by which its machine code is found again."""
    if not COMPILES:
        return np.errstate(all="ignore")(function)  # as silent about NaN and infinity as compiled code is
    modules = {function.__module__, *(cls.__module__ for cls in classes)}
    modules = _with_their_parts(modules) | {numba_internals.__name__, numba_tuples.__name__}
    sources = b"".join(_fingerprint(name) for name in sorted(modules)) + repr(classes).encode()
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(sources).hexdigest()[:16]}"
    return numba_internals.dispatcher_of(copy, allocates, frees_threads)


def _with_their_parts(modules: set[str]) -> set[str]:
    values = (value for name in modules for value in list(vars(sys.modules[name]).values()))
    found = modules | {value.__module__ for value in values if id(value) in _parts}
    return found if found == modules else _with_their_parts(found)


@cache
def _fingerprint(name: str) -> bytes:
    """A hash of a module's file, and of the constants and tuples' fields that it may have from others."""
    module = sys.modules[name]
    file = getattr(module, "__file__", None)
    digest = hashlib.sha256(Path(file).read_bytes() if file else b"")
    for key, value in list(vars(module).items()):
        if isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
        elif key.isupper() and isinstance(value, np.ndarray | np.generic):
            digest.update(value.tobytes())
        elif key.isupper() and isinstance(value, int | float):
            digest.update(repr(value).encode())
    return digest.digest()
