"""Spares Numba a third of its compiling: a part is optimised only within the kernels that call it.

By itself Numba optimises each part and turns it into machine code, which is then never run. If a later Numba
renames the methods that are overridden here, compiling only gets slower again.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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
