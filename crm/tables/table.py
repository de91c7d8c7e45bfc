"""From a file or a data frame to typed rows in time order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times, edges_of
from crm.core.options import as_list
from crm.engine.blocks import SLOTS
from crm.errors import CrmError
from crm.features.columns import ColumnKind, as_matrix, category
from crm.io.limits import holding
from crm.io.messages import counted, listing
from crm.streams.labels import classes_of
from crm.streams.stream import Label, has_label
from crm.tables import notes, time_notes
from crm.tables.axis import TimeAxis
from crm.tables.cells.alike import warn_of_alike
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Column, ReadOptions, Sheet, names_in
from crm.tables.features import TIMES, read_features
from crm.tables.formats.files import read_sheet, stem_of
from crm.tables.formats.frames import FRAME, read_frame
from crm.tables.formats.wide import lengthened
from crm.tables.gaps import absent_rows, notes_on_gaps, shared_grid
from crm.tables.keys import TableKeys
from crm.tables.labels import BLANKS, find_positive, positive_to_review, read_labels
from crm.tables.negatives import positive_reported, written_off
from crm.tables.series import as_flag, combined, series_columns
from crm.tables.timeline import read_timeline

LONG_GROUP = 3  # labelled rows, on average


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in time order, before they are encoded. Every array has one entry per row."""

    name: str
    kinds: dict[str, ColumnKind]  # of the features
    entities: list[str]  # the features that name a customer, a device or the like
    columns: dict[str, NDArray[Any]]  # of the features: numbers as floats or NaN, categories as str or None
    y: NDArray[Any]  # the labels, as a `Stream` has them
    classes: list[Label] | None  # None for `target: number`
    times: Times | None
    known_at: Times | None
    groups: Ints  # positions in `group_names`
    group_names: list[str]  # without `group`, the table's name alone
    ids: NDArray[np.object_] | None  # as text
    positions: Ints  # among the file's data rows, from 0
    origins: Ints | None  # where one row of the file makes many, as in a wide one, the position of that
    backwards: bool  # whether the file has its newest row first
    habits: dict[str, Any]  # how it spells numbers, units, times and categories
    notes: list[str]
    implied: dict[str, Any] = field(default_factory=dict)  # keys that were not given, and follow from it
    added: int = 0  # the rows that stand for periods without one; they have the last `positions`

    @property
    def axis(self) -> TimeAxis:
        return TimeAxis.of(self.habits)

    @cached_property
    def x(self) -> Floats:
        """The features, as a `Stream` has them."""
        return as_matrix(self.columns, self.kinds, len(self.y))

    def take(self, rows: Ints) -> "Table":
        """Some of the rows, with the same classes and groups."""
        values = {own.name: getattr(self, own.name) for own in fields(self)}
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, columns={name: own[rows] for name, own in self.columns.items()}, **arrays)

    def by_group(self) -> dict[str, "Table"]:
        """The rows of each group, sorted by name, with the classes that occur in that group."""
        order = np.argsort(self.groups, kind="stable")
        parts = np.split(order, edges_of(np.bincount(self.groups))[1:-1])
        found = {}
        for name, own in zip(self.group_names, map(self.take, parts), strict=True):
            if own.classes is not None:
                y, classes = classes_of(own.y, own.classes)
                own = replace(own, y=y, classes=classes)
            found[name] = own
        return dict(sorted(found.items()))


def read_table(data: Any, keys: TableKeys, name: str | None = None) -> Table:
    """A table to train on, from a path or a data frame. Its `name` is by default its file's."""
    if name is None:
        name = stem_of(Path(data)) if is_path(data) else "table"
    with holding(data if is_path(data) else FRAME):
        return first_table(open_sheet(data, keys), keys, name)


def is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def open_sheet(data: Any, keys: TableKeys, habits: Mapping[str, Any] = {}, later: bool = False) -> Sheet:
    """The cells of a path or a data frame, with a row for each observation.

    A file's header is the line with the names that `keys` give. A `later` file follows a model's first, whose
    `habits` settle what is in doubt.
    """
    if is_path(data):
        several = [*as_list(keys.time), *as_list(keys.known_at), *as_list(keys.group)]
        wanted = [keys.label, *several, *(part for name in several for part in name.split(","))]
        sheet = read_sheet(
            Path(data), [*wanted, *as_list(keys.features), *as_list(keys.id)], read_options(keys)
        )
    else:
        sheet = read_frame(data, read_options(keys))
    sheet.habits.update(habits)
    return lengthened(sheet, keys, later) if keys.wide else sheet


def first_table(
    sheet: Sheet, keys: TableKeys, name: str, kinds: Mapping[str, ColumnKind] | None = None
) -> Table:
    """A table to train on. Where the `keys` leave it open, it says itself which series it holds."""
    implied = {key: value for key, value in sheet.implied.items() if getattr(keys, key) is None}
    keys = keys.model_copy(update=implied)
    group, series = names_in(sheet, keys.group), _series(sheet, keys)
    features = [*(keys.features or kinds or ()), *(keys.entities or ())]
    listed = {column.name for column in map(sheet.find, features) if column}
    if series and not group and listed.isdisjoint(series):
        implied["group"], group = series if series[1:] else series[0], series
    elif series:
        sheet.note(
            f"Warning: {listing([*map(repr, series)])} tells apart several series, whose pasts are mixed. "
            f"To keep them apart, set `group` ({as_flag([*group, *series])})."
        )
    if "group" in implied:
        sheet.note(f"Each {listing([*map(repr, group)])} is a series of its own, as with {as_flag(group)}.")
    if past := [column.name for column in columns_named(sheet, keys.past)]:
        implied["past"] = past
        if keys.features is not None:
            implied["features"] = list(dict.fromkeys([*(sheet[one].name for one in keys.features), *past]))
    table = table_of(sheet, keys.model_copy(update=implied), name, kinds, harmless=[*series, *past])
    table = replace(table, implied=implied | table.implied)
    if keys.gaps == "zero":
        return _with_zero_rows(table, keys)
    if table.times is not None and table.classes is None:
        table.notes.extend(notes_on_gaps(table.times, table.groups, table.y, table.axis.zone, keys))
    return table


def _with_zero_rows(table: Table, keys: TableKeys) -> Table:
    """Whether a row has any cells gives its label away, so all the features become `past` columns."""
    assert table.times is not None
    if (grid := shared_grid(table.times, table.axis.zone)) is None:
        raise CrmError(
            "`gaps: zero` needs evenly spaced times, such as days. First sum the rows of each period."
        )
    times, groups = absent_rows(table.times, table.groups, grid, table.times[has_label(table.y)].max())

    def longer(array: NDArray[Any] | None, more: Any) -> Any:
        return None if array is None else np.append(array, np.broadcast_to(more, len(times)))

    said = [f"Added a label of 0 for {counted(len(times), 'period')} of {grid.spacing} without a row."]
    if table.kinds:
        said.append("Those periods lack the other columns, so all of them are used as history only.")
    all_times = np.append(table.times, times)
    blanks = {"number": np.nan, "category": None}
    table = replace(
        table,
        columns={name: longer(own, blanks[table.kinds[name]]) for name, own in table.columns.items()},
        y=longer(table.y, 0.0),
        times=all_times,
        known_at=longer(table.known_at, table.axis.after(times, keys.delay or 0)),
        groups=longer(table.groups, groups),
        positions=longer(table.positions, len(table.y) + np.arange(len(times))),
        origins=longer(table.origins, 0),
        backwards=False,
        added=len(times),
        notes=[*table.notes, *said],
        implied=table.implied | {"past": list(table.kinds)},
    )
    return table.take(np.lexsort((table.positions, all_times)))


def _series(sheet: Sheet, keys: TableKeys) -> list[str]:
    """The columns that tell apart series which `group` does not."""
    if keys.time is None:
        return []
    known = columns_named(sheet, [*names_in(sheet, keys.time), *names_in(sheet, keys.group)])
    roles = {*known, *map(sheet.find, [keys.label, *names_in(sheet, keys.known_at), *as_list(keys.id)])}
    others = [column for column in sheet.columns.values() if column not in roles]
    return [column.name for column in series_columns(known, others)] if others else []


def table_of(
    sheet: Sheet,
    keys: TableKeys,
    name: str,
    kinds: Mapping[str, ColumnKind] | None = None,
    harmless: Collection[str] = (),
) -> Table:
    """The rows of a sheet, with notes on how they were read.

    For a model that is trained already, `kinds` gives exactly the features to read, and the columns of
    `label`, `known_at` and `id` may be absent. The `harmless` columns are not suspected of a leak.
    """
    training = kinds is None
    time = columns_named(sheet, names_in(sheet, keys.time))
    group = columns_named(sheet, names_in(sheet, keys.group))
    known = columns_named(sheet, names_in(sheet, keys.known_at), required=training)
    label = columns_named(sheet, keys.label, required=training)
    ids = columns_named(sheet, keys.id, required=training)
    for feature in keys.features or ():
        if sheet.find(feature) in {*label, *known, *ids} - {*time}:
            raise CrmError(
                f"`features` lists {feature!r}, which is the `label`, `known_at` or `id`. Leave it out."
            )
    roles = {column.name for column in (*time, *group, *label, *known, *ids)}
    for entity in keys.entities or ():
        if training and sheet[entity].name in roles:
            raise CrmError(
                f"`entities` lists {entity!r}, which has another role, such as `group`. Leave it out."
            )

    numbers = NumberReader(sheet, new_units=training)
    y, classes, label_notes = read_labels(label[0] if label else None, numbers, keys)
    if training and not has_label(y).any():
        raise CrmError(f"{sheet.name}: the label {keys.label!r} is blank in every row.")
    groups, group_names = _groups(group) if group else (np.zeros(sheet.rows, np.int64), [name])
    when = read_timeline(sheet, keys, time, known, groups)
    implied = {}
    if training and classes and keys.negative_after:
        implied["positive"] = positive_reported(keys, y, classes)
        y, classes, known_at, note = written_off(keys, y, classes, when, implied["positive"])
        when, label_notes = (
            when._replace(known_at=known_at),
            [*(one for one in label_notes if not one.startswith(BLANKS)), note],
        )
    elif training and classes and keys.reviews:
        implied["positive"] = positive_to_review(keys, y, classes)
    features = read_features(numbers, keys, roles, kinds)
    _check_width(sheet, keys, features.kinds)

    said = [*sheet.notes, *features.notes, *label_notes, *when.notes]
    said += notes.warn_of_markers(features.values | ({keys.label: y} if classes is None else {}))
    if not time and (dates := [one for one, reason in features.left_out.items() if reason == TIMES]):
        said += time_notes.warn_of_backward_dates(sheet[dates[0]], groups)
    table = Table(
        name=name,
        kinds=features.kinds,
        entities=features.entities,
        columns=features.values,
        y=y,
        classes=classes,
        times=when.times,
        known_at=when.known_at,
        groups=groups,
        group_names=group_names,
        ids=read_ids(ids[0]) if ids else None,
        positions=np.arange(sheet.rows),
        origins=sheet.origins,
        backwards=when.backwards,
        habits=sheet.habits,
        notes=said,
        implied=implied,
    )
    if training:
        find_positive(keys, classes or ())  # which refuses one that is no class
        if when.times is not None and not when.axis.whole_numbers:
            others = [one for one in sheet.columns if one not in roles]
            said += time_notes.warn_of_coarse_time(sheet, time, when.times, groups, others)
        said += time_notes.warn_if_never_due(when, has_label(y), groups, keys.step)
        said += _warnings_for_training(table, when.order, harmless)
    return table.take(when.order)


def read_options(keys: TableKeys) -> ReadOptions:
    """Those of the `keys` that say how cells are written."""
    return ReadOptions(**{key.name: getattr(keys, key.name) for key in fields(ReadOptions)})


def columns_named(sheet: Sheet, key: str | list[str] | None, required: bool = True) -> list[Column]:
    """The columns that a key names, or none if one is absent and they are not `required`."""
    names = as_list(key)
    if not required and not all(map(sheet.find, names)):
        return []
    return [sheet[name] for name in names]


def read_ids(column: Column) -> NDArray[np.object_]:
    """The ids in `column`, as text."""
    codes, texts = column.distinct
    blank = np.array([text.lower() in column.sheet.missing for text in texts])
    column.refuse(blank[codes], "is blank, or stands for no value. Give the row an id, or remove it")
    return np.array([category(text) for text in texts], object)[codes]


def _groups(columns: Sequence[Column]) -> tuple[Ints, list[str]]:
    """With several columns, a group's name lists its values in them."""
    codes = combined(columns)
    firsts = np.unique(codes, return_index=True)[1]
    parts = [[column.distinct[1][code] for code in column.distinct[0][firsts]] for column in columns]
    names: dict[str, int] = {}
    merged = [names.setdefault(", ".join(filter(None, own)), len(names)) for own in zip(*parts, strict=True)]
    codes = np.array(merged, np.int64)[codes]
    columns[0].refuse(codes == names.get("", -1), "is blank. Give the row a group, or remove it")
    return codes, list(names)


def _check_width(sheet: Sheet, keys: TableKeys, kinds: Mapping[str, ColumnKind]) -> None:
    width = sum(SLOTS if kind == "category" else 1 for kind in kinds.values())
    if width > keys.max_features:
        raise CrmError(
            f"{sheet.name} gives {width:,} features ({SLOTS} per category column), and the limit is "
            f"{keys.max_features:,}. List fewer in `features`, or raise `max_features`."
        )


def _describes_groups(values: NDArray[Any], groups: Ints, labelled: NDArray[np.bool_]) -> bool:
    """Whether a column has one value in each group, as a shop's size has, though the groups are long."""
    if not groups.any() or labelled.sum() < LONG_GROUP * (groups.max() + 1):
        return False
    own = np.empty(groups.max() + 1, values.dtype)
    own[groups] = values
    return bool(((own[groups] == values) | (values != values)).all())


def _warnings_for_training(table: Table, order: Ints, harmless: Collection[str]) -> list[str]:
    """For a table that is still in the file's order. `order` is that of time."""
    names, labelled = table.group_names, has_label(table.y)
    said = warn_of_alike(names, "groups")
    suspects = {
        name: values
        for name, values in table.columns.items()
        if name not in harmless and not _describes_groups(values, table.groups, labelled)
    }
    counts = np.bincount(table.groups[labelled], minlength=len(names))
    if unlabelled := [repr(names[n]) for n in np.flatnonzero(counts == 0)]:
        said.append(f"Left out the groups that have no labels: {listing(unlabelled)}.")
    if table.classes is None:
        return said + notes.warn_of_leaks_into_numbers(suspects, table.y)
    said += notes.warn_of_leaks(suspects, table.y)
    said += notes.warn_of_labels(table.y[order], table.classes, int(np.count_nonzero(counts)))
    if np.count_nonzero(counts) > 1:
        pairs = np.unique(table.groups[labelled] * len(table.classes) + table.y[labelled])
        one_class = np.flatnonzero(np.bincount(pairs // len(table.classes)) == 1)
        if len(one_class):
            groups = listing(sorted(repr(names[n]) for n in one_class))
            said.append(f"Warning: these groups have one class, so their error of 0 says nothing: {groups}.")
    return said
