"""A later file or data frame, read as the model's own table was."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crm.core.arrays import Floats
from crm.datasets.table import TableSource
from crm.errors import CrmError
from crm.experiment.checking import Checker
from crm.experiment.document import Document
from crm.features.columns import named
from crm.features.encoding import FREE
from crm.io.messages import listing
from crm.live.inputs import is_blank
from crm.live.state import ModelState
from crm.streams.labels import typed
from crm.streams.stream import UNLABELLED, Label, Stream
from crm.tables.cells.sheet import Sheet, array_of
from crm.tables.rows import open_sheet, read_options

NO_COLUMN = "(no label)"  # for a model that was never told where a table has its labels
FRAME = Path("the data frame")


def source_for(state: ModelState, path: Path, keys: Mapping[str, Any]) -> TableSource:
    """The file at `path` with the table keys that the model's `state` has, and `keys` in place of some."""
    recipe, checker = state.recipe, Checker(Document(""))
    own: dict[str, Any] = {"label": NO_COLUMN, **(state.table.keys if state.table else {})}
    if recipe.classes is None:
        own |= {"target": "number", "loss": recipe.loss}
    else:
        own.setdefault("classes", [_spelled(label) for label in recipe.classes])
    source = checker.options(TableSource, {**own, **keys, "path": path}, ("data",))
    if source is None:
        raise checker.failure()
    return source


def sheet_for(state: ModelState, source: TableSource, frame: Any = None) -> Sheet:
    """The `source`'s file, or else the `frame`. The model's `state` settles what is in doubt."""
    if frame is None:
        sheet = open_sheet(source, state.columns.names or source.features or [])
    else:
        frame = frame.reset_index(allow_duplicates=True) if _has_columns_in_index(frame) else frame
        arrays = [_cells(column) for _, column in frame.items()]
        names = [str(name) for name in frame.columns]
        sheet = Sheet(str(FRAME), names, arrays, lambda row: f"row {row + 1}", read_options(source))
    sheet.habits.update(state.table.habits if state.table else {})
    return sheet


def with_blank_columns(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """The `sheet` with an empty column for each of the `names`."""
    blanks = [pa.nulls(sheet.rows, pa.string())] * len(names)
    return replace(sheet, names=[*sheet.names, *names], arrays=[*sheet.arrays, *blanks])


def absent_note(names: Sequence[str]) -> str:
    """What is said of the features with these `names`, which a file lacks."""
    return f"These columns are absent, and count as blank: {listing([repr(name) for name in names])}."


def class_positions(found: Sequence[Label], classes: Sequence[Any]) -> list[int]:
    """The position of each label that a file was `found` to have among a model's `classes`, or UNLABELLED.

    Each is looked up alone, since one word in a file turns all its labels into text.
    """
    exact = {str(_spelled(label)): at for at, label in enumerate(classes)}
    loose = {typed([_spelled(label)])[0]: at for at, label in enumerate(classes)}
    return [exact.get(str(label), loose.get(typed([label])[0], UNLABELLED)) for label in found]


def with_labels(stream: Stream, labels: Floats, state: ModelState) -> Stream:
    """The `stream` as the model's `state` takes it, with these `labels`, of which a blank is NaN."""
    classes = state.recipe.classes
    y = labels if classes is None else np.nan_to_num(labels, nan=UNLABELLED).astype(np.int64)
    return replace(stream, y=y, classes=classes, loss=state.recipe.loss)


def as_labels(y: Any, found: Sequence[Label] | None, state: ModelState) -> Floats:
    """A file's `y`, with the classes that it `found`, as the model's labels. A blank or new class is NaN."""
    if found is None:
        return np.array(y, float)
    own = np.array([*class_positions(found, state.recipe.classes or ()), UNLABELLED])[y]
    return np.where(own == UNLABELLED, np.nan, own)


def novelties(state: ModelState, stream: Stream) -> list[str]:
    """Notes on the groups and categories in `stream` that the model's `state` has not met."""
    notes, categories = [], named(state.columns.kinds or {}, "category")
    if new := [repr(name) for name in stream.group_names if name not in state.groups]:
        notes.append(f"Groups that are new to the model: {listing(new, 5)}.")
    for at, column in enumerate(categories if state.lanes else ()):
        owners = np.array([lane.engine.inputs.state.encoder.owners[at] for lane in state.lanes])
        codes = stream.x[:, at - len(categories)]
        few = (owners[:, 0] != FREE).any() and (owners[:, -1] == FREE).all()
        if few and np.mean(~np.isnan(codes) & ~np.isin(codes, owners)) > 0.5:
            notes.append(f"Warning: most values of {column!r} are new to the model.")
    return notes


def model_times(state: ModelState, stream: Stream) -> Any:
    """For each row of `stream`, the start of the last step of the engine that will predict it, or NaT."""
    ends = {name: np.datetime64(end, "us") for name, end in (state.table.ends if state.table else {}).items()}
    if state.shares or stream.groups is None:
        return np.full(len(stream.y), max(ends.values(), default=None), "M8[us]")
    return np.array([ends.get(name) for name in stream.group_names], "M8[us]")[stream.groups]


def shown(time: Any) -> str:
    """A `time` in a message."""
    return str(np.datetime64(time, "s")).replace("T", " ")


def _spelled(label: Any) -> Label:
    if isinstance(label, bool):
        return str(label).lower()
    return label if isinstance(label, int | float) else str(label)


def _has_columns_in_index(frame: Any) -> bool:
    if not hasattr(frame, "reset_index"):
        raise CrmError(f"Expected a pandas data frame or a file's path, and got {type(frame).__name__}.")
    return all(name is not None and name not in frame.columns for name in frame.index.names)


def _cells(column: Any) -> pa.Array:
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of several types
        return array_of([None if is_blank(value) else value for value in column])
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
