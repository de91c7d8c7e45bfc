"""A restricted unpickler. Our own classes become inert stand-ins, and only a plug-in's state is imported."""

import io
import pickle
from collections import OrderedDict, deque
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from crm.errors import CrmError


class StandIn:
    """An object's attributes, and the `arguments` that it was made with, such as a named tuple's fields."""

    kind: str  # the name of its class
    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> "StandIn":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {"state": state})


def _from_buffer(buffer: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    array = np.frombuffer(buffer, dtype)
    return array.reshape(shape).transpose(axes) if order == "K" else array.reshape(shape, order=order)


_DATA = {
    (kind.__module__, kind.__name__): kind
    for kind in (range, set, OrderedDict, deque, date, datetime, Decimal)
}
_NUMPY = {
    "dtype": np.dtype,
    "_frombuffer": _from_buffer,
    "_reconstruct": lambda *_: np.empty(0),
    "scalar": lambda dtype, content: np.frombuffer(content, dtype)[0],
}


class _Restricted(pickle.Unpickler):
    plugins = False  # whether the caller allows them
    has_plugin = False  # whether the model's learner is one, which the pickle says before any of its state

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if package == "crm":
            self.has_plugin |= name == "Plugin"
            if self.has_plugin and not self.plugins:
                raise CrmError("The model would run a plug-in, and plug-ins are not allowed.")
        elif self.has_plugin:
            try:
                return super().find_class(module, name)
            except AttributeError as error:
                raise ImportError(error) from None
        elif (module, name) in _DATA:
            return _DATA[module, name]
        elif package == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        elif not module.startswith("numpy.random") and (package, name) not in (
            ("numpy", "ndarray"),
            ("functools", "partial"),
        ):
            raise CrmError(
                f"The model's file names {module}.{name}, which is no part of a model. It was not run."
            )
        return type(name, (StandIn,), {"kind": name})


def unpickled(content: bytes, plugins: bool) -> Any:
    unpickler = _Restricted(io.BytesIO(content))
    unpickler.plugins = plugins
    return unpickler.load()
