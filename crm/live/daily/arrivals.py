"""The rows of one day's file. Each is a whole row, or no more than a label for an earlier one."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Times
from crm.core.options import as_list
from crm.datasets.table import TableSource
from crm.features.columns import as_matrix
from crm.live.daily.ledger import Hashes, Mask, Naming, content_hashes, mixed, text_hashes
from crm.live.reading import as_labels, with_blank_columns
from crm.live.state import ModelState
from crm.streams.stream import UNLABELLED
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Column, Sheet
from crm.tables.cells.time_parts import read_times
from crm.tables.cells.zones import place_in
from crm.tables.labels import read_labels
from crm.tables.rows import LoadedTable, Observations, columns_named, read_ids, read_rows, time_names


@dataclass(frozen=True, eq=False)
class Arrivals:
    """Every array has an entry for each row of the file, in its order."""

    source: TableSource
    sheet: Sheet
    key: Hashes
    content: NDArray[np.uint32]
    ids: NDArray[np.object_] | None
    labels: Floats  # as the model takes them, or NaN
    new_class: NDArray[np.object_]  # a label that is none of the model's classes, or None
    known_at: Times | None  # None where the file has no such column
    bare: Mask  # the model has features, and the row has none
    table: LoadedTable | None  # the rows that could be predicted, with their positions in the file
    absent: list[str]  # the features that the file has no column for
    labels_only: bool  # it has a column for none, and the model cannot do without
    notes: list[str]

    @cached_property
    def has_label(self) -> Mask:
        return np.asarray(~np.isnan(self.labels) | np.not_equal(self.new_class, np.array(None)))

    @cached_property
    def times(self) -> Times:
        """NaT where a row has none."""
        times = np.full(self.sheet.rows, "NaT", "M8[us]")
        if self.table and self.table.rows.times is not None:
            times[self.table.rows.positions] = self.table.rows.times
        return times

    @cached_property
    def digest(self) -> str:
        """It is the same for the same rows, whatever the file's name and format."""
        known_at = b"" if self.known_at is None else self.known_at.tobytes()
        labels = np.nan_to_num(self.labels, nan=np.inf)
        parts = self.key.tobytes(), self.content.tobytes(), labels.tobytes(), known_at
        return hashlib.sha256(b"".join(parts)).hexdigest()[:24]

    def say(self, rows: Mask, what: str) -> None:
        """If there are any such `rows`, note `what` they are, how many, and where the first one is."""
        if count := rows.sum():
            first = int(rows.argmax())
            example = (
                self.sheet.place(first)
                if self.ids is None
                else f"{self.ids[first]!r} in {self.sheet.place(first)}"
            )
            self.notes.append(f"{what}: {count:,}, {'such as ' if count > 1 else ''}{example}.")


def read_arrivals(state: ModelState, source: TableSource, sheet: Sheet, naming: Naming) -> Arrivals:
    """The rows of `sheet`, read by the keys of `source` for a model's `state` with this `naming`.

    Raises:
        CrmError: A cell is not what its column holds, or a row with features lacks its time or group.
    """
    kinds = state.columns.kinds or {}
    ids = read_ids(sheet[source.id]) if source.id and naming == "id" else None
    key = np.arange(sheet.rows, dtype=np.uint64) if ids is None else text_hashes(ids)
    present = [column for name in kinds if (column := sheet.find(name))]
    absent = [name for name in kinds if not sheet.find(name)]
    bare = np.full(sheet.rows, bool(kinds))
    for column in present:
        bare &= ~_has_value(column)

    placed = np.ones(sheet.rows, bool)  # those that need their time and group
    if ids is not None:
        for role in map(sheet.find, [*time_names(sheet, source.time), *as_list(source.group)]):
            placed &= role.filled if role else False
        placed |= ~bare & bool(kinds)
    table, content = None, np.zeros(sheet.rows, np.uint32)
    if placed.any():
        table = _read_some(with_blank_columns(sheet, absent), np.flatnonzero(placed), source, state)
        rows = table.rows
        content[rows.positions] = content_hashes(as_matrix(rows.columns, kinds, len(rows.y)))
        if naming in ("time", "features"):
            key[rows.positions] = time_keys(rows, table, source)

    found = read_labels(sheet.find(source.label), NumberReader(sheet, new_units=False), source)
    labels, new_class = as_labels(found.y, found.classes, state), np.full(sheet.rows, None)
    if found.classes:
        new = np.isnan(labels) & (found.y != UNLABELLED)
        new_class[new] = np.array(found.classes, object)[found.y[new]]
    warnings = [note for note in (table.notes if table else ()) if note.startswith("Warning")]
    return Arrivals(
        source=source,
        sheet=sheet,
        key=key,
        content=content,
        ids=ids,
        labels=labels,
        new_class=new_class,
        known_at=_known_at(sheet, source),
        bare=bare,
        table=table,
        absent=absent,
        labels_only=bool(absent and not present and state.recipe.classes),
        notes=list(dict.fromkeys([*warnings, *sheet.notes])),
    )


def time_keys(rows: Observations, table: LoadedTable, source: TableSource) -> Hashes:
    """A hash of the time and group of each of the `rows` of a `table` that `source` describes."""
    groups = text_hashes(table.group_names if source.group else [""])[rows.groups]
    return mixed(groups, np.asarray(rows.times, "M8[us]").view(np.int64))


def _has_value(column: Column) -> Mask:
    return np.array(column.present_text.is_valid())


def _read_some(sheet: Sheet, rows: NDArray[np.int64], source: TableSource, state: ModelState) -> LoadedTable:
    arrays = [array.take(rows) for array in sheet.arrays]
    part = replace(sheet, arrays=arrays, place=lambda row: sheet.place(rows[row]))
    table = read_rows(source, state.columns.kinds or {}, sheet=part)
    return replace(table, rows=replace(table.rows, positions=rows[table.rows.positions]))


def _known_at(sheet: Sheet, source: TableSource) -> Times | None:
    if not (columns := columns_named(sheet, time_names(sheet, source.known_at), required=False)):
        return None
    times, zoned = read_times(columns, columns_named(sheet, time_names(sheet, source.time), required=False))
    if source.timezone:
        return place_in(source.timezone, times, zoned).second  # the later reading reveals nothing early
    if style := sheet.habits.get("zones"):
        columns[0].refuse(
            ~np.isnat(times) & (zoned != (style == "stated")),
            f"has {'no' if style == 'stated' else 'a'} time zone, unlike the model's times. Set `timezone` "
            "to where the times without one are local, such as Europe/Berlin or UTC",
        )
    return times
