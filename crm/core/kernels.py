"""Decorators that compile sequential loops with Numba."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def inlined(function: F) -> F:
    """Compile a part of a kernel. It may take other parts as arguments, and the kernel still caches."""
    return cast(F, njit(inline="always", error_model="numpy")(function))


def kernel(function: F, **options: Any) -> F:
    """Compile a loop, and keep its machine code on disk.

    Numba notices a change to the kernel's own file only. The cache is named after the sources of its
    parts too, or an update to one of those would leave the old code running.
    """
    sources = b"".join(Path(file).read_bytes() for file in sorted(_files(function)))
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    compiled = njit(error_model="numpy", **options)(function)
    # The cache goes beside the source or else into the user's cache folder. With neither, each run compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)


def lean_kernel(function: F) -> F:
    """A kernel that makes no arrays. It counts no references either, which can cost more than its sums."""
    return kernel(function, _nrt=False)


def _files(function: Callable[..., Any]) -> set[str]:
    names = (function.__globals__.get(name) for name in function.__code__.co_names)
    parts = [part.py_func for part in names if hasattr(part, "py_func") and part is not None]
    return {function.__code__.co_filename}.union(*map(_files, parts))
