"""From a table's columns to the time-ordered rows of each group."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times, edges_of
from crm.core.options import as_list
from crm.engine.blocks import SLOTS
from crm.errors import CrmError
from crm.features.columns import ColumnKind, category
from crm.io.messages import listing
from crm.streams.labels import classes_of
from crm.streams.stream import UNLABELLED, Label
from crm.tables import notes, timeline
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Column, ReadOptions, Sheet
from crm.tables.features import TIMES, Features, read_features
from crm.tables.formats.files import read_sheet, stem_of
from crm.tables.keys import TableKeys
from crm.tables.labels import Labels, find_positive, read_labels


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows in time order, before they are encoded. Every array has one entry per row."""

    columns: dict[str, NDArray[Any]]  # numbers as floats or NaN, and categories as str or None
    y: NDArray[Any]  # positions in `classes` or UNLABELLED; for `target: number`, floats or NaN
    classes: list[Label] | None  # None for `target: number`
    times: Times | None
    known_at: Times | None
    groups: Ints  # positions in the table's `group_names`
    ids: NDArray[np.object_] | None  # as text
    positions: Ints  # among the file's data rows, from 0

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return _labelled(self.y, self.classes)

    def take(self, rows: Ints) -> "Observations":
        """Some of the rows, with the same classes."""
        arrays: dict[str, Any] = {n: v[rows] for n, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()}, **arrays)


@dataclass(frozen=True, eq=False)
class LoadedTable:
    rows: Observations  # of all groups together
    kinds: dict[str, ColumnKind]
    group_names: list[str]  # without `group`, the file's name alone
    notes: list[str]
    habits: dict[str, str]  # how the file spells numbers, units and times
    positive: Label | None = None  # the class that the key names; not looked up for a saved model

    @cached_property
    def groups(self) -> dict[str, Observations]:
        """The rows of each group, sorted by name, with the classes that occur in that group."""
        order, found = np.argsort(self.rows.groups, kind="stable"), {}
        parts = np.split(order, edges_of(np.bincount(self.rows.groups))[1:-1])
        for name, own in zip(self.group_names, map(self.rows.take, parts), strict=True):
            y, classes = (own.y, None) if own.classes is None else classes_of(own.y, own.classes)
            found[name] = replace(own, y=y, classes=classes)
        return dict(sorted(found.items()))


def read_rows(
    source: TableKeys, kinds: Mapping[str, ColumnKind] | None = None, sheet: Sheet | None = None
) -> LoadedTable:
    """The source's table, with notes on how it was read.

    For a saved model, `kinds` gives exactly the features to read, and `label`, `known_at` and `id`
    may be absent. A `sheet` is read in place of the source's file.
    """
    training = kinds is None
    sheet = sheet or open_sheet(source, list(kinds or source.features or ()))
    time, group = columns_named(sheet, time_names(sheet, source.time)), columns_named(sheet, source.group)
    known = columns_named(sheet, time_names(sheet, source.known_at), training)
    label, ids = columns_named(sheet, source.label, training), columns_named(sheet, source.id, training)
    for name in source.features or ():
        if sheet.find(name) in {*label, *known, *ids} - {*time}:
            raise CrmError(
                f"`features` lists {name!r}, which is the `label`, `known_at` or `id`. Leave it out."
            )
    roles = {column.name for column in (*time, *group, *label, *known, *ids)}

    numbers = NumberReader(sheet, new_units=training)
    labels = read_labels(label[0] if label else None, numbers, source)
    labelled = _labelled(labels.y, labels.classes)
    if training and not labelled.any():
        raise CrmError(f"{source.path}: the label {source.label!r} is blank in every row.")
    groups, names = _groups(group[0]) if group else (np.zeros(sheet.rows, np.int64), [stem_of(source.path)])
    when = timeline.read_timeline(sheet, source, time, known, groups)
    features = read_features(numbers, source, roles, kinds)
    if (
        width := sum(SLOTS if kind == "category" else 1 for kind in features.kinds.values())
    ) > source.max_features:
        raise CrmError(
            f"{source.path} gives {width:,} features ({SLOTS} per category column), and the limit is "
            f"{source.max_features:,}. List fewer in `features`, or raise `max_features`."
        )
    rows = Observations(
        columns=features.values,
        y=labels.y,
        classes=labels.classes,
        times=when.times,
        known_at=when.known_at,
        groups=groups,
        ids=read_ids(ids[0]) if ids else None,
        positions=np.arange(sheet.rows),
    ).take(when.order)

    said = [*sheet.notes, *features.notes, *labels.notes, *when.notes]
    said += notes.warn_of_markers(
        features.values | ({source.label: labels.y} if labels.classes is None else {})
    )
    if not time and (dates := [name for name, reason in features.left_out.items() if reason == TIMES]):
        said += timeline.warn_of_backward_dates(sheet[dates[0]], groups)
    if training:
        if when.times is not None:
            others = [name for name in sheet.columns if name not in roles]
            said += timeline.warn_of_coarse_time(sheet, time, when.times, groups, others)
        said += timeline.warn_if_never_due(when, labelled, groups, source.step)
        said += _warnings_for_training(rows, names, features, labels)
    positive = find_positive(source, labels.classes or ()) if training else None
    return LoadedTable(rows, features.kinds, names, said, sheet.habits, positive)


def open_sheet(source: TableKeys, features: list[str]) -> Sheet:
    """The file of `source`, whose header is looked for by its keys and these `features`."""
    times = [*as_list(source.time), *as_list(source.known_at)]
    wanted = [source.label, *times, *(part for name in times for part in name.split(",")), *features]
    wanted += [*as_list(source.group), *as_list(source.id)]
    return read_sheet(source.path, wanted, read_options(source))


def read_options(source: TableKeys) -> ReadOptions:
    """Those keys of `source` that say how its cells are written."""
    return ReadOptions(**{key.name: getattr(source, key.name) for key in fields(ReadOptions)})


def columns_named(sheet: Sheet, key: str | list[str] | None, required: bool = True) -> list[Column]:
    """The columns that a key names, or none if one is absent and they are not `required`."""
    names = as_list(key)
    if not required and not all(map(sheet.find, names)):
        return []
    return [sheet[name] for name in names]


def time_names(sheet: Sheet, key: str | list[str] | None) -> list[str]:
    """`Date,Time` is two columns, unless one has that name."""
    return (
        [name.strip() for name in key.split(",")]
        if isinstance(key, str) and not sheet.find(key)
        else as_list(key)
    )


def _labelled(y: NDArray[Any], classes: list[Label] | None) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(y) if classes is None else y != UNLABELLED)


def _groups(column: Column) -> tuple[Ints, list[str]]:
    codes, names = column.distinct
    column.refuse(
        np.array([not name for name in names])[codes], "is blank. Give the row a group, or remove it"
    )
    return codes, names


def read_ids(column: Column) -> NDArray[np.object_]:
    """The ids in `column`, as text."""
    codes, texts = column.distinct
    blank = np.array([text.lower() in column.sheet.missing for text in texts])
    column.refuse(blank[codes], "is blank, or stands for no value. Give the row an id, or remove it")
    return np.array([category(text) for text in texts], object)[codes]


def _warnings_for_training(
    rows: Observations, names: list[str], features: Features, labels: Labels
) -> list[str]:
    said, labelled = [], rows.labelled
    counts = np.bincount(rows.groups[labelled], minlength=len(names))
    if unlabelled := [repr(names[n]) for n in np.flatnonzero(counts == 0)]:
        said.append(f"Left out the groups that have no labels: {listing(unlabelled)}.")
    if labels.classes is None:
        return said + notes.warn_of_leaks_into_numbers(features.values, labels.y)
    said += notes.warn_of_leaks(features.values, labels.y)
    said += notes.warn_of_labels(rows.y, labels.classes, int(np.count_nonzero(counts)))
    if np.count_nonzero(counts) > 1:
        pairs = np.unique(rows.groups[labelled] * len(labels.classes) + rows.y[labelled])
        one_class = np.flatnonzero(np.bincount(pairs // len(labels.classes)) == 1)
        if len(one_class):
            groups = listing(sorted(repr(names[n]) for n in one_class))
            said.append(f"Warning: these groups have one class, so their error of 0 says nothing: {groups}.")
    return said
