"""An assembly as named arrays, and back. Those of a stage are `<stage>/layout` and `<stage>/<field>`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.engine.assembly import Assembly, Layout
from crm.engine.state import Arrays


def saved(assembly: Assembly) -> Arrays:
    arrays: Arrays = {}
    for name, stage in assembly.stages.items():
        arrays[f"{name}/layout"] = np.array(assembly.layouts[name].lines())
        arrays |= stage.arrays(name)
    return arrays


def restore_all(fresh: Assembly, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Give each stage its saved state. Raises `KeyError` or `ValueError` unless the arrays are just those."""
    unread = _Unread(arrays)
    for name, layout in fresh.layouts.items():
        _restore(fresh, name, unread, unrecorded=layout._replace(version=1))
    if unread.names:
        raise ValueError(f"no stage takes {min(unread.names)}")


def restore_fitting(fresh: Assembly, arrays: Mapping[str, NDArray[Any]]) -> set[str]:
    """Restore what can be restored, and give the names of the stages that may be used so.

    Stages that are tied count together or not at all: a pool has a model for each that its router started.
    """
    fitting = set[str]()
    for earlier, (name, layout) in enumerate(fresh.layouts.items()):
        if layout.experts and len(fitting) < earlier:  # its trust in them may be out of date
            continue
        with suppress(KeyError, ValueError):
            _restore(fresh, name, arrays, unrecorded=Layout(tied_to=layout.tied_to))
            fitting.add(name)
    ties = [{name, layout.tied_to} for name, layout in fresh.layouts.items() if layout.tied_to]
    while broken := [tie for tie in ties if len(tie & fitting) == 1]:
        fitting = fitting.difference(*broken)
    return fitting


def _restore(fresh: Assembly, name: str, arrays: Mapping[str, NDArray[Any]], unrecorded: Layout) -> None:
    """`unrecorded` is what a stage that was saved without a layout is taken to have had."""
    key = f"{name}/layout"
    lines = arrays[key].tolist() if key in arrays else unrecorded.lines()
    if lines != fresh.layouts[name].lines():
        raise ValueError(f"the stage {name!r} was saved with another layout")
    fresh.stages[name].restore(arrays, name)


class _Unread(dict[str, NDArray[Any]]):
    """Arrays that know which of them have not been asked for."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(arrays)
        self.names = set(arrays)

    def __getitem__(self, name: str) -> NDArray[Any]:
        self.names.discard(name)
        return super().__getitem__(name)
