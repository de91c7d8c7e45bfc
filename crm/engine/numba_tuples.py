"""Named tuples in compiled code: by address, and with their methods. This too uses Numba's private parts.

Numba passes a tuple by copying all its arrays' headers. For a state of twenty arrays, that makes each part
several times slower to compile, and a call from Python slower than the step that it makes.
"""

import inspect
import struct
from functools import cache
from typing import Any, TypeVar

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, make_overload_method_template
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    overload,
    register_model,
    type_callable,
    unbox,
)

from crm.engine.numba_internals import PART

T = TypeVar("T")

# Where things lie in Python's objects, in bytes. An array's fields are those of NumPy's binary interface.
WORD = struct.calcsize("P")
FIRST_ITEM = tuple.__basicsize__
FIRST_FIELD = object.__basicsize__
DATA, _, SHAPE, STRIDES = range(4)


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.instance_class.__module__}.{target.name}")


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


class Unread(types.Type):
    """A named tuple that is still a Python object. `reference` reads it."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"unread {target.instance_class.__module__}.{target.name}")


register_model(Unread)(models.OpaqueModel)


@unbox(Unread)
def _as_it_is(kind: Unread, thing: Any, unboxing: Any) -> Any:
    return NativeValue(thing)


def left_unread(kind: Any) -> Any:
    """The type of an argument that a kernel reads for itself, if it is a named tuple."""
    return Unread(kind) if isinstance(kind, types.BaseNamedTuple) else kind


def reference(state: T) -> T:
    """In a kernel, the address of an argument. In Python, the argument itself."""
    return state


@type_callable(reference)
def _typed(context: Any) -> Any:
    return lambda state: Reference(state.target if isinstance(state, Unread) else state)


@lower_builtin(reference, types.BaseNamedTuple)
def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.alloca_once_value(builder, arguments[0])


@lower_builtin(reference, Unread)
def _address_of_unread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0].target
    address = cgutils.alloca_once(builder, context.get_value_type(kind))
    _read(context, builder, kind, arguments[0], address)
    return address


def _read(context: Any, builder: Any, kind: Any, thing: Any, address: Any) -> None:
    """Store a Python object as Numba has it. Its type is known, and the optimiser drops what is not used."""
    python = context.get_python_api(builder)
    if isinstance(kind, types.BaseTuple):
        for position, field in enumerate(kind):
            item = _word(builder, thing, FIRST_ITEM, position, thing.type)
            _read(context, builder, field, item, cgutils.gep_inbounds(builder, address, 0, position))
    elif isinstance(kind, types.Array):
        builder.store(_array(context, builder, kind, thing), address)
    elif kind == types.int64:
        builder.store(python.long_as_longlong(thing), address)
    elif kind == types.float64:
        builder.store(python.float_as_double(thing), address)
    elif kind == types.boolean:
        builder.store(cgutils.is_not_null(builder, python.object_istrue(thing)), address)
    else:
        raise TypeError(f"A state holds arrays, tuples, int, float and bool, and cannot hold {kind}.")


def _array(context: Any, builder: Any, kind: Any, thing: Any) -> Any:
    array, size = context.make_array(kind)(context, builder), context.get_value_type(types.intp)
    shape, strides = (_word(builder, thing, FIRST_FIELD, field, thing.type) for field in (SHAPE, STRIDES))
    context.populate_array(
        array,
        data=_word(builder, thing, FIRST_FIELD, DATA, array.data.type),
        shape=[_word(builder, shape, 0, axis, size) for axis in range(kind.ndim)],
        strides=[_word(builder, strides, 0, axis, size) for axis in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()


def _word(builder: Any, pointer: Any, start: int, position: int, kind: Any) -> Any:
    """Load one of the words that follow the first `start` bytes."""
    address = cgutils.gep_inbounds(builder, pointer, start + position * WORD)
    return builder.load(builder.bitcast(address, kind.as_pointer()))


def _is_static(kind: Reference, name: str) -> bool:
    """A static method is a part like any other, which is compiled once for all classes that have it."""
    return isinstance(inspect.getattr_static(kind.target.instance_class, name, None), staticmethod)


@infer_getattr
class _Attributes(AttributeTemplate):
    """One template for fields and all methods, since Numba would try each of many for every attribute."""

    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        if name in kind.target.fields:
            field = kind.target[kind.target.fields.index(name)]
            return Reference(field) if isinstance(field, types.BaseNamedTuple) else field
        if _is_static(kind, name):
            return self.context.resolve_value_type(getattr(kind.target.instance_class, name))
        return _method_template(name, self.context).resolve(kind, name) if name in _signatures else None


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    if _is_static(kind, name):
        return context.get_dummy_value()
    position = kind.target.fields.index(name)
    field, address = kind.target[position], cgutils.gep_inbounds(builder, pointer, 0, position)
    if isinstance(field, types.BaseNamedTuple):
        return address
    return impl_ret_borrowed(context, builder, field, builder.load(address))


_signatures: dict[str, inspect.Signature] = {}


def add_method(name: str, signature: inspect.Signature) -> None:
    """Let compiled code call the method of this name, in whichever class a reference's target has."""
    known = _signatures.setdefault(name, signature)
    if len(known.parameters) != len(signature.parameters):
        raise TypeError(
            f"A compiled method {name!r} must take {len(known.parameters)} arguments, as others do."
        )


@cache
def _method_template(name: str, context: Any) -> Any:
    """What Numba's `overload_method` would make."""

    def find(self: Any, *arguments: Any) -> Any:
        return getattr(self.target.instance_class, name)

    find.__signature__ = _signatures[name]  # type: ignore[attr-defined]
    overload(find, strict=False, jit_options=PART)(find)
    context.refresh()
    return make_overload_method_template(Reference, name, find, inline="never")(context)
