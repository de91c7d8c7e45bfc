"""All that we ask of Numba, much of it through private parts. Only `numba_tuples.py` also imports it.

`pyproject.toml` allows only the versions that the tests have run with. Check this file before raising that.
"""

import gc
import hashlib
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import Linkage, parse_assembly
from numba._dispatcher import compute_fingerprint
from numba.core import event, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys
from numba.extending import (
    register_jitable,
)

from crm.engine import compile_cache

COMPILES = not numba.config.DISABLE_JIT
ENVIRONMENT = "_ZN08NumbaEnv"  # starts the name of a variable that leads to a function's Python objects
ANY_PROCESSOR = ("generic", "")  # the name and the features that Numba has under NUMBA_CPU_NAME=generic

# Besides its source, its arguments' types and the processor, this is what a kernel's machine code depends on.
_TOOLS = (
    sys.implementation.cache_tag,
    getattr(sys, "abiflags", ""),
    numba.__version__,
    llvmlite.__version__,
    np.__version__,
    bool(numba.config.BOUNDSCHECK),
    int(numba.config.OPT),
)


# Compiling and loading. By itself Numba optimises each part and turns it into machine code, which is then
# never run, since kernels have their parts inlined. That would be a third of its compiling. It also
# optimises each function of a kernel before it optimises the whole, which gains nothing.


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _PlainKernelLibrary(_KernelLibrary):
    """For a kernel that counts no references, which is what Numba's first round of optimising is for."""

    def _optimize_final_module(self) -> None:
        level = min(int(numba.config.OPT), 2)
        passes, builder = self._codegen._module_pass_manager(opt=level, slp_vectorize=level > 0)
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """This is saved with the machine code. Only Python calls such a kernel, so its names are enough."""
        return _placeholders(function.name for function in _exported(self._final_module))


class _PartLibrary(_KernelLibrary):
    """It is joined with the parts that it calls only when a kernel needs it."""

    def finalize(self) -> None:
        """Numba needs the module's variables in memory, but none of its functions."""
        self._own_code: Any = vars(self)["_final_module"]
        names = (variable.name for variable in self._own_code.global_variables)
        self._final_module = _placeholders(name for name in names if name.startswith(ENVIRONMENT))
        for function in _exported(self._own_code):
            function.linkage = "linkonce_odr"  # which a kernel drops once it has inlined it
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        *needed, whole = self._modules({}).values()
        whole = whole.clone()
        for module in reversed(needed):
            whole.link_in(module, preserve=True)
        return whole

    def _modules(self, found: dict[Any, Any]) -> dict[Any, Any]:
        """Add the code that this part needs, by library. A function comes after all those that it calls."""
        for library in self._linking_libraries:
            if library in found:
                continue
            if isinstance(library, _PartLibrary):
                library._modules(found)
            else:
                found[library] = library._get_module_for_linking()
        found[self] = self._own_code
        return found


def _placeholders(names: Iterable[str]) -> Any:
    """A module with an empty pointer under each name."""
    return parse_assembly("\n".join(f'@"{name}" = common global ptr null' for name in names))


def _exported(module: Any) -> list[Any]:
    defined = (function for function in module.functions if not function.is_declaration)
    return [function for function in defined if function.linkage == Linkage.external]


class _KernelCompiler(Compiler):
    library_class: type = _KernelLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _PlainKernelCompiler(_KernelCompiler):
    library_class = _PlainKernelLibrary


class _PartCompiler(_KernelCompiler):
    library_class = _PartLibrary


class _Cache(NullCache):
    """Keeps a kernel's machine code in `compile_cache`. Numba calls it under the compiler's lock.

    Numba's own cache fails on a damaged file and on a full disk, ignores a folder that is read-only, and
    takes half a second to import all that Numba can compile.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, arguments: Sequence[Any], context: Any) -> Any:
        for name in self.files(arguments, context):
            if content := compile_cache.read(name):
                saved_arguments, code = pickle.loads(content)
                if saved_arguments == tuple(arguments):  # a script's own classes come back as other classes
                    rtsys.initialize(context)
                    return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, arguments: Sequence[Any], result: Any) -> None:
        if result.library.has_dynamic_globals:
            warnings.warn(f"{self._name} reads a large global array, so it cannot be kept.", stacklevel=1)
            return
        *code, environments = result._reduce()
        if isinstance(result.library, _PlainKernelLibrary):
            environments = ()  # of its parts, which never use them. Loading them imports much of Numba
        content = serialize.dumps((tuple(arguments), (*code, environments)))
        compile_cache.write(self._file(arguments, result.codegen.magic_tuple()), content)

    def files(self, arguments: Sequence[Any], context: Any) -> list[str]:
        system, *processor = context.codegen().magic_tuple()
        return [self._file(arguments, (system, *own)) for own in (processor, ANY_PROCESSOR)]

    def _file(self, arguments: Sequence[Any], target: tuple[str, ...]) -> str:
        key = repr((_TOOLS, target, [str(kind) for kind in arguments]))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.code"


_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
PART = _COMMON | {"forceinline": True, "pipeline_class": _PartCompiler}


def register_part(function: Callable[..., Any]) -> None:
    register_jitable(**PART)(function)


def register_allocating(function: Callable[..., Any]) -> None:
    register_jitable(**_COMMON, _nrt=True)(function)


def dispatcher_of(function: Callable[..., Any], allocates: bool, frees_threads: bool) -> Any:
    """What compiles the function on its first call, or loads it. Its name must change when its code does."""
    compiler = _KernelCompiler if allocates else _PlainKernelCompiler
    dispatcher = numba.njit(**_COMMON, pipeline_class=compiler, _nrt=allocates, nogil=frees_threads)(function)
    dispatcher._cache = _Cache(function.__qualname__)
    return dispatcher


def files_of(dispatcher: Any, kinds: Sequence[Any]) -> list[str]:
    """Those that may hold the code for arguments of these types. Compiling writes the first."""
    return list(dispatcher._cache.files(kinds, dispatcher.targetctx))


def types_of(arguments: tuple[Any, ...]) -> list[Any]:
    return [numba.typeof(argument) for argument in arguments]


def fingerprint_of(arguments: tuple[Any, ...]) -> bytes:
    """It is the same for arguments of the same types, and much quicker to find than those."""
    return bytes(compute_fingerprint(arguments))


class _Compiling(event.Listener):
    """Rests Python's cycle collector while one of our kernels compiles, which saves a tenth of the time.

    Numba compiles under a lock, so one thread at a time comes here.
    """

    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        self._resume: list[bool] = []  # for each function that is being compiled, the outermost first

    def on_start(self, started: Any) -> None:
        ours = str(started.data["dispatcher"].py_func.__module__).startswith("crm.")
        self._resume.append(ours and gc.isenabled())
        if ours:
            gc.disable()
            self._announce()

    def on_end(self, ended: Any) -> None:
        if self._resume.pop():
            gc.enable()


def when_compiling(announce: Callable[[], None]) -> None:
    """Have `announce` called before each of our functions is compiled. Loading one is no compiling."""
    event.register("numba:compile", _Compiling(announce))


class _CompilingTime(event.Listener, threading.local):
    """Adds up each thread's processor time in which Numba compiles code or loads it. Spells can be nested."""

    in_all_threads = 0.0

    def __init__(self) -> None:
        self.seconds = 0.0
        self._start, self._depth = 0.0, 0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._start = time.thread_time()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        if self._depth == 1:
            spell = time.thread_time() - self._start
            self.seconds += spell
            _CompilingTime.in_all_threads += spell
        self._depth = max(self._depth - 1, 0)  # the spell may have begun before this module was imported


_compiling_time = _CompilingTime()
event.register("numba:compiler_lock", _compiling_time)


def seconds_compiling(all_threads: bool) -> float:
    """The processor time that this thread, or all, have spent on compiling and loading code."""
    return _CompilingTime.in_all_threads if all_threads else _compiling_time.seconds
