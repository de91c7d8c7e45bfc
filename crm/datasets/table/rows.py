"""From a table's columns to the time-ordered rows of each group."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times, edges_of
from crm.core.stream import UNLABELLED, Label
from crm.datasets.labels import classes_of
from crm.datasets.table.features import TIMES, read_features
from crm.datasets.table.keys import TableKeys, duration
from crm.datasets.table.notes import warn_of_labels, warn_of_leaks
from crm.datasets.table.targets import Labels, read_labels
from crm.errors import CrmError
from crm.features.encoding import SLOTS, ColumnKind, Encoder
from crm.io.messages import listing
from crm.io.sheet import Column, ReadOptions, Sheet
from crm.io.tables import read_sheet
from crm.io.times import read_times
from crm.io.unpack import stem_of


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
        return np.asarray(~np.isnan(self.y) if self.classes is None else self.y != UNLABELLED)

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
    habits: dict[str, str]  # how the file spells numbers and dates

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
    source: TableKeys, kinds: Mapping[str, ColumnKind] | None = None, habits: Mapping[str, str] | None = None
) -> LoadedTable:
    """The source's file. With `kinds`, exactly those features, and `label` and `known_at` may be absent.

    An earlier file's `habits` settle what this one leaves in doubt.
    """
    roles = [name for name in (source.label, source.time, source.known_at, source.group) if name is not None]
    options = ReadOptions(**{key.name: getattr(source, key.name) for key in fields(ReadOptions)})
    sheet = read_sheet(source.path, [*roles, *(kinds or source.features or ())], options)
    sheet.habits.update(habits or {})
    find = sheet.__getitem__ if kinds is None else sheet.find
    label, known = find(source.label), None if source.known_at is None else find(source.known_at)
    if taken := [name for name in source.features or () if sheet.find(name) in {label, known} - {None}]:
        raise CrmError(f"`features` lists {taken[0]!r}, which is not known when a row is predicted.")
    labels = Labels(np.full(sheet.rows, UNLABELLED), [], []) if label is None else read_labels(label, source)
    if kinds is None and not labels.classes:
        raise CrmError(f"{source.path}: the label {source.label!r} is blank in every row.")
    times, known_at = _times(sheet, source, known)
    codes, names = _groups(sheet, source)
    features = read_features(sheet, source, {c.name for c in map(sheet.find, roles) if c}, kinds)
    if (width := Encoder(features.kinds, source.scale).width) > source.max_features:
        raise CrmError(
            f"{source.path} gives {width:,} features ({SLOTS} per category column), and the limit is "
            f"{source.max_features:,}. List fewer in `features`, or raise `max_features`."
        )
    notes = [*sheet.notes, *features.notes, *labels.notes]

    order = np.arange(sheet.rows)
    if times is not None and _newest_first(times, codes):
        order = order[::-1]
        notes.append("The newest row comes first, so the file was read from the bottom up.")
    order = order if times is None else order[np.argsort(times[order], kind="stable")]
    rows = Observations(
        features.values, labels.y, labels.classes, times, known_at, codes, None, np.arange(sheet.rows)
    ).take(order)
    table = LoadedTable(rows, features.kinds, names, notes, sheet.habits)
    groups = {name: group for name, group in table.groups.items() if group.classes or kinds is not None}
    if unlabelled := [repr(name) for name in names if name not in groups]:
        notes.append(f"Left out the groups that have no labels: {listing(unlabelled)}.")
    for name in [name for name, reason in features.left_out.items() if reason == TIMES and times is None][:1]:
        with suppress(CrmError):
            if _newest_first(read_times(sheet[name]), codes):
                notes.append(f"Warning: {name!r} runs backwards, but file order is used. Set `time` to it.")
    if kinds is None:
        notes += warn_of_leaks(features.values, labels.y) + warn_of_labels(labels.y[order], len(groups))
        if len(groups) > 1 and (
            dull := [repr(name) for name, group in groups.items() if len(group.classes or ()) == 1]
        ):
            notes.append(
                f"Warning: these groups have one class, so their error of 0 says nothing: {listing(dull)}."
            )
    return table


def _times(sheet: Sheet, source: TableKeys, known: Column | None) -> tuple[Times | None, Times | None]:
    if source.time is None:
        return None, None
    column = sheet[source.time]
    times = read_times(column, [known] if known else [])
    column.refuse(np.isnat(times), "is no time. Give the row one, or remove it")
    if source.delay is not None:
        return times, times + duration(source.delay)
    if known is None:
        return times, None if source.known_at is None else np.full_like(times, "NaT")
    known_at = read_times(known, [column])
    known.refuse(
        known_at < times,
        f"is before that row's {column.name!r}. Mend it, check that both are in one time zone, or leave it "
        "blank if the label never came",
    )
    return times, known_at


def _groups(sheet: Sheet, source: TableKeys) -> tuple[Ints, list[str]]:
    if source.group is None:
        return np.zeros(sheet.rows, np.int64), [stem_of(source.path)]
    codes, names = sheet[source.group].distinct
    blank = np.array([not name for name in names])
    sheet[source.group].refuse(blank[codes], "is blank. Give the row a group, or remove it")
    return codes, names


def _newest_first(times: Times, groups: Ints) -> bool:
    """Whether time goes back in over nine of ten of its changes from a row to its group's next."""
    order = np.argsort(groups, kind="stable")
    changes = np.diff(times[order])[np.diff(groups[order]) == 0]
    return bool((changes < np.timedelta64(0)).sum() > 9 * (changes > np.timedelta64(0)).sum())
