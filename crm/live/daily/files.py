"""A file or data frame, read as the model's own table was. Each line is a row, or only a label for one."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times
from crm.errors import CrmError
from crm.experiment.checking import Checker
from crm.experiment.document import Document
from crm.experiment.reviews import days_of, to_review
from crm.features.columns import category, code_of, named
from crm.io.messages import listing
from crm.live.daily.identity import content_hashes, mixed, text_hashes
from crm.live.daily.memory import Naming
from crm.live.predictions import Cells, handed_out, prediction_columns
from crm.live.reasons import Explainer, no_reasons, reason_columns
from crm.live.recipe import Recipe
from crm.live.rows import TABLE, Mask, Rows
from crm.live.state import ModelState
from crm.streams.labels import position_among, spelled
from crm.streams.stream import UNLABELLED, Label
from crm.tables.axis import TimeAxis
from crm.tables.cells.alike import habit_of, warn_of_alike
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Sheet, names_in
from crm.tables.cells.time_parts import read_known_at
from crm.tables.keys import TableKeys
from crm.tables.labels import positive_among, positive_to_review, read_labels
from crm.tables.table import Table, columns_named, open_sheet, read_ids, table_of

NO_COLUMN = "(no label)"  # for a model that was never told where a table has its labels
ABSENT_COLUMNS = "The file lacks these columns, so their values count as missing"
NO_GROUP = -1  # of a line that gives none
LASTING = ("time", "zone", "spacing", "weeks", "century from")
FEW_VALUES = 24  # of a category, among which a new one is a surprise


@dataclass(frozen=True, eq=False)
class File:
    """Every array has an entry for each line, in the file's order."""

    keys: TableKeys
    lines: Rows  # with a `key` and `content` to find them by, and the `arrival` that the file's order gives
    recipe: Recipe  # the model's, with any class that the file brings
    groups: list[str]  # the model's, followed by any that the file brings
    ids: NDArray[np.object_] | None
    placed: Mask  # the line gives its time and group, as far as the table has those
    bare: Mask  # the model has features, and the line has none
    absent: list[str]  # the features that the file has no column for
    has_labels: bool  # whether it has that column ...
    has_known_at: bool  # ... and that
    habits: dict[str, Any]
    origins: Ints | None  # where one row of the file makes many lines, the position of that
    reading: list[str]  # all that the reader said of it
    notes: list[str]  # what an update is to say of it
    place: Callable[[int], str]  # of a line, as the user finds it
    positive: Label | None  # the class that reviews look for and reasons speak of, if the keys ask for either
    words: dict[float, str]  # the text of each category's code, if they ask for reasons
    unknown_class: Mask | np.bool_ = np.False_  # the line's label is of a class that the model cannot take on
    added: int = 0  # so many last lines stand for periods without a row, and are not in the file

    @cached_property
    def whole(self) -> Mask:
        """Which lines have all of a row's cells."""
        return np.asarray(~self.bare & (not self.absent))

    @cached_property
    def digest(self) -> str:
        """It is the same for the same rows, whatever the file's name and format."""
        lines, recipe = self.lines, self.recipe
        labels: Floats = np.where(lines.labelled, lines.y, np.inf)
        if recipe.first_classes:  # by their order of coming, which a later class does not change
            coming = [
                position_among(recipe.classes, c) for c in (*recipe.first_classes, *recipe.later_classes)
            ]
            labels = np.append(np.argsort(coming), np.inf)[lines.y]
        known_at = lines.known_at.tobytes() if self.has_known_at else b""
        parts = lines.key.tobytes(), lines.content.tobytes(), labels.tobytes(), known_at
        return hashlib.sha256(b"".join(parts)).hexdigest()[:24]

    def say(self, lines: Mask, what: str, advice: str = "") -> None:
        """If there are any such `lines`, note `what` they are, how many, and where the first one is."""
        if count := lines.sum():
            first = int(lines.argmax())
            example = self.place(first) if self.ids is None else f"{self.ids[first]!r} in {self.place(first)}"
            self.notes.append(
                f"{what}: {count:,}, {'such as ' if count > 1 else ''}{example}. {advice}".strip()
            )

    def output(
        self, lines: Ints, predictions: Floats, answers: Floats, reasons: Any = None, leads: Any = None
    ) -> Cells:
        """The columns of predictions for some of its `lines`, in its order. Each array is those lines'."""
        order = lines.argsort()
        order = order[lines[order] < len(self.lines) - self.added]
        lines = lines[order]
        named: Cells = {"row": (lines if self.origins is None else self.origins[lines]) + 1}
        if self.ids is not None:
            named["id"] = self.ids[lines]
        if self.keys.group:
            named["group"] = np.array(self.groups, object)[self.lines.group[lines]]
        placed = {}
        if leads is not None or self.keys.wide or self.keys.horizon:
            placed["time"] = handed_out(self.lines.time[lines], self.habits)
        if leads is not None:
            placed["lead"] = leads[order]
        columns = prediction_columns(
            named, self.recipe.classes, predictions[order], answers[order], placed, self.keys.quantiles
        )
        if self.keys.reviews:
            scores = answers[order, position_among(self.recipe.classes, self.positive)]
            days = days_of(self.lines.time[lines], TimeAxis.of(self.habits).zone)
            columns["review"] = to_review(scores, days, self.keys.reviews).astype(np.int64)
        if self.keys.explain:
            has_reasons = reasons is not None and reasons.size  # a file that comes again may have had none
            columns |= reason_columns(reasons[order] if has_reasons else no_reasons(len(order)))
        return columns

    def explainer(self, state: ModelState) -> Explainer | None:
        """For the model that is to score its lines, if the keys ask for reasons."""
        return Explainer(state, self.positive, self.words) if self.keys.explain else None


def keys_for(state: ModelState, given: Mapping[str, Any]) -> TableKeys:
    """The keys of the model's table, with those that are `given` in place of some."""
    recipe, checker = state.recipe, Checker(Document(""))
    own: dict[str, Any] = {"label": NO_COLUMN}
    if state.table:
        own |= state.table.keys.model_dump(mode="json", exclude_defaults=True)
    if recipe.classes is None:
        own |= {"target": "number", "loss": recipe.loss}
    keys = checker.options(TableKeys, {**own, **given}, ("data",))
    if keys is None:
        raise checker.failure()
    return keys


def sheet_for(state: ModelState, data: Any, keys: TableKeys) -> tuple[Sheet, TableKeys]:
    """The cells of `data`, and the keys to read them by. The model settles what is in doubt."""
    classes = state.recipe.classes and [spelled(label) for label in state.recipe.classes]
    keys = keys.model_copy(update={"features": state.reader.names or keys.features, "classes": classes})
    return open_sheet(data, keys, state.reader.habits, later=bool(state.count)), keys


def lasting(habits: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a later file's `habits` that hold from then on, since the model's rows depend on them."""
    return {name: value for name, value in habits.items() if name in LASTING or name.startswith(habit_of(""))}


def first_file(state: ModelState, table: Table, keys: TableKeys, naming: Naming) -> File:
    """The `table` that a model with its features is to be trained on."""
    order, size = table.positions.argsort(), len(table.y)
    recipe, y = _with_classes(state.recipe, table.y[order], table.classes, keys)
    lines, groups = _lines_of(state, recipe, table, size, keys, naming)
    ids = None if table.ids is None else table.ids[order]
    if naming == "id" and ids is not None:
        lines.key[:] = text_hashes(ids)
    lines.y[:] = y
    if table.known_at is not None and (keys.known_at or keys.negative_after):
        lines.known_at[:] = np.where(
            lines.labelled | bool(keys.known_at), table.known_at[order], lines.known_at
        )
    return File(
        keys=keys,
        lines=lines,
        recipe=recipe,
        groups=groups,
        ids=ids,
        placed=np.ones(size, bool),
        bare=np.zeros(size, bool),
        absent=[],
        has_labels=True,
        has_known_at=keys.known_at is not None,
        habits=table.habits,
        origins=None if table.origins is None else table.origins[order],
        reading=table.notes,
        notes=[],
        place=str,
        positive=_positive(recipe, keys, y),
        words=_words(table, keys),
        added=table.added,
    )


def later_file(state: ModelState, sheet: Sheet, keys: TableKeys, naming: Naming) -> File:
    """The lines of a `sheet`, for a model that has its features.

    Raises:
        CrmError: A cell is not what its column holds, or a row with features lacks its time or group.
    """
    kinds = state.reader.kinds or {}
    ids = read_ids(sheet[keys.id]) if keys.id and (naming == "id" or sheet.find(keys.id)) else None
    absent = [name for name in kinds if not sheet.find(name)]
    bare = np.full(sheet.rows, bool(kinds))
    for column in filter(None, map(sheet.find, kinds)):
        bare &= ~np.array(column.present_text.is_valid())
    placed = np.ones(sheet.rows, bool)
    if naming == "id":  # the id is enough for a label
        for role in map(sheet.find, [*names_in(sheet, keys.time), *names_in(sheet, keys.group)]):
            placed &= role.filled if role else False
        placed |= ~bare & bool(kinds)
    table = _read_some(sheet, np.flatnonzero(placed), absent, keys, state) if placed.any() else None
    label = sheet.find(keys.label)
    labels = read_labels(label, NumberReader(sheet, new_units=False), keys)
    recipe, y = _with_classes(state.recipe, labels.y, labels.classes, keys)
    lines, groups = _lines_of(state, recipe, table, sheet.rows, keys, naming)
    lines.y[:] = y
    if naming == "id" and ids is not None:
        lines.key[:] = text_hashes(ids)
    if (known_at := _known_at(sheet, keys)) is not None:
        lines.known_at[:] = known_at
    reading = table.notes if table else []
    warnings = [note for note in reading if note.startswith("Warning")]
    return File(
        keys=keys,
        lines=lines,
        recipe=recipe,
        groups=groups,
        ids=ids,
        placed=placed,
        bare=bare,
        absent=absent,
        has_labels=label is not None,
        has_known_at=known_at is not None,
        habits=sheet.habits,
        origins=sheet.origins,
        reading=reading,
        notes=list(dict.fromkeys([*warnings, *sheet.notes])),
        place=sheet.place,
        positive=_positive(state.recipe, keys, state.rows.y),
        words=_words(table, keys),
    )


def novelties(state: ModelState, file: File) -> list[str]:
    """Notes on what the `file` has that the model has not met, and on what it lacks."""
    notes, rows = [], state.rows
    if file.keys.group and (new := [repr(name) for name in file.groups[len(state.groups) :]]):
        notes.append(f"Groups that are new to the model: {listing(new, 5)}.")
        notes += warn_of_alike(file.groups, "groups", file.groups[len(state.groups) :])
    categories = named(state.reader.kinds or {}, "category")
    for at, name in enumerate(categories, -len(categories)):
        met, codes = np.unique(rows.x[:, at]), file.lines.x[file.placed, at]
        met = met[~np.isnan(met)]
        few = 0 < len(met) <= min(FEW_VALUES, len(rows) / 2)
        if few and 2 * (~np.isnan(codes) & ~np.isin(codes, met)).sum() > len(codes):
            notes.append(f"Warning: most values of {name!r} are new to the model.")
    if absent := [repr(name) for name in file.absent if name not in file.keys.past]:
        notes.append(f"{ABSENT_COLUMNS}: {listing(absent)}.")
    return notes


def _positive(recipe: Recipe, keys: TableKeys, y: Ints) -> Label | None:
    if not (keys.reviews or keys.explain):
        return None
    classes = [spelled(label) for label in recipe.classes or ()]
    return positive_to_review(keys, y, classes) if keys.reviews else positive_among(keys, y, classes)


def _words(table: Table | None, keys: TableKeys) -> dict[float, str]:
    if table is None or not keys.explain:
        return {}
    texts = {text for name in named(table.kinds, "category") for text in table.columns[name]}
    return {code_of(text): text for text in texts - {None}}


def _with_classes(
    recipe: Recipe, y: NDArray[Any], found: Sequence[Label] | None, keys: TableKeys
) -> tuple[Recipe, NDArray[Any]]:
    """The `recipe` with any new class among those `found`, and the labels `y` by its classes."""
    if found is None:
        return recipe, y
    for label in found:
        if position_among(recipe.classes, label) == UNLABELLED:
            recipe = recipe.with_later_classes([*recipe.later_classes, label])
    if recipe.later_classes and len(recipe.classes or ()) > keys.max_classes:
        raise CrmError(
            f"The file's labels would give the model more than {keys.max_classes:,} classes, which is its "
            "`max_classes`. Check the column of the labels."
        )
    return recipe, np.array([*(position_among(recipe.classes, label) for label in found), UNLABELLED])[y]


def _lines_of(
    state: ModelState, recipe: Recipe, table: Table | None, size: int, keys: TableKeys, naming: Naming
) -> tuple[Rows, list[str]]:
    """So many lines, of which `table` has some, without their labels. And the names of their groups."""
    lines = Rows.blank(size, state.blank_rows(0).x.shape[1], len(recipe.classes) if recipe.classes else None)
    lines.origin[:], lines.group[:], lines.prediction[:] = TABLE, NO_GROUP, np.nan
    lines.key[:] = lines.arrival[:] = np.arange(size)
    if table is None:
        return lines, list(state.groups)
    if keys.group:  # a data frame has 0 and true where its file has 0.0 and True
        spellings = {category(name): name for name in state.groups}
        names = [
            name if name in state.groups else spellings.get(category(name), name)
            for name in table.group_names
        ]
    else:
        names = [state.default_group()]
    numbers = {name: at for at, name in enumerate(dict.fromkeys([*state.groups, *names]))}
    own = table.positions
    lines.x[own], lines.content[own] = table.x, content_hashes(table.x)
    lines.group[own] = np.array([numbers[name] for name in names])[table.groups]
    if table.backwards:
        lines.arrival[:] = lines.arrival[::-1].copy()
    if table.times is not None:
        lines.time[own] = table.times
    if naming in ("time", "features"):
        groups = text_hashes(names if keys.group else [""])[table.groups]
        lines.key[own] = mixed(groups, lines.time[own].view(np.int64))
    return lines, list(numbers)


def _read_some(
    sheet: Sheet, lines: NDArray[np.int64], absent: Sequence[str], keys: TableKeys, state: ModelState
) -> Table:
    """These `lines` of the sheet, with a blank column for each feature that is `absent`."""
    arrays = [
        *(array.take(lines) for array in sheet.arrays),
        *[pa.nulls(len(lines), pa.string())] * len(absent),
    ]
    part = replace(
        sheet,
        origins=None,
        names=[*sheet.names, *absent],
        arrays=arrays,
        place=lambda row: sheet.place(lines[row]),
    )
    kinds = state.reader.kinds or {}
    columns = named(kinds, "number") + named(kinds, "category")
    entities = [columns[at] for at in state.recipe.outlook.entities]
    table = table_of(part, keys.model_copy(update={"entities": entities}), state.recipe.name, kinds)
    return replace(table, positions=lines[table.positions])


def _known_at(sheet: Sheet, keys: TableKeys) -> Times | None:
    if not (columns := columns_named(sheet, names_in(sheet, keys.known_at), required=False)):
        return None
    zone = keys.timezone or TimeAxis.of(sheet.habits).zone
    times, zoned = read_known_at(
        columns, columns_named(sheet, names_in(sheet, keys.time), required=False), zone
    )
    if not zone and (style := sheet.habits.get("zones")):
        columns[0].refuse(
            ~np.isnat(times) & (zoned != (style == "stated")),
            f"has {'no' if style == 'stated' else 'a'} time zone, unlike the model's times. Set `timezone` "
            "to where the times without one are local, such as Europe/Berlin or UTC",
        )
    return times
