"""Spares Numba work that no kernel needs, when it compiles one and when it loads one from disk.

By itself Numba optimises each part and turns it into machine code, which is then never run: that is a third
of its compiling. If a later Numba renames the methods that are overridden here, it only gets slower again.
"""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys


class _PartLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Numba needs the module's variables in memory, so it gets a copy whose functions are not emitted."""
        whole: Any = vars(self)["_final_module"]
        self._final_module = whole.clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()
        self._variables, self._final_module = self._final_module, whole


class PartCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class QuickCache(FunctionCache):
    """Loads machine code without first importing all that Numba can compile, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        context.refresh = lambda: None  # the caller holds the compiler's lock
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh
