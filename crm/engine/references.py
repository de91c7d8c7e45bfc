"""Lets compiled code pass a named tuple by its address, and call its methods.

Numba passes a tuple by copying all its arrays' headers. For a state of twenty arrays, that makes each part
several times slower to compile.
"""

import inspect
from typing import Any, TypeVar

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, make_overload_method_template
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    overload,
    register_model,
    type_callable,
)

T = TypeVar("T")


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.instance_class.__module__}.{target.name}")


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


def reference(state: T) -> T:
    """In a kernel, the address of an argument. In Python, the argument itself."""
    return state


@type_callable(reference)
def _typed(context: Any) -> Any:
    return lambda state: Reference(state)


@lower_builtin(reference, types.BaseNamedTuple)
def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.alloca_once_value(builder, arguments[0])


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        if name not in kind.target.fields:
            return None
        field = kind.target[kind.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    position = kind.target.fields.index(name)
    field, address = kind.target[position], cgutils.gep_inbounds(builder, pointer, 0, position)
    if isinstance(field, types.BaseNamedTuple):
        return address
    return impl_ret_borrowed(context, builder, field, builder.load(address))


def add_method(name: str, signature: inspect.Signature, options: dict[str, Any]) -> None:
    """Numba's `overload_method`, except that a field of this name in another class stays a field."""

    def find(self: Any, *arguments: Any) -> Any:
        return getattr(self.target.instance_class, name)

    def resolve(self: Any, kind: Reference, attribute: str) -> Any:
        return None if attribute in kind.target.fields else template._resolve(self, kind, attribute)

    find.__signature__ = signature  # type: ignore[attr-defined]
    template = make_overload_method_template(Reference, name, find, inline="never")
    infer_getattr(type(template)(template.__name__, (template,), {"_resolve": resolve}))
    overload(find, strict=False, jit_options=options)(find)
