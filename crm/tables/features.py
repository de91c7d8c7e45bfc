"""Which columns are features, and of what kind. That is decided from the whole file."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.engine.blocks import OWN_SLOTS
from crm.errors import CrmError
from crm.features.columns import ColumnKind, category
from crm.io.messages import counted, listing
from crm.tables.cells import alike
from crm.tables.cells.numbers import NumberReader
from crm.tables.cells.sheet import Column
from crm.tables.cells.spelling import DATE
from crm.tables.entities import find_entities, holds_ids, is_named_as_entity, is_named_as_measure, recurs
from crm.tables.keys import TableKeys

UNNAMED = re.compile(r"column 1|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1")
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index|idx)|row\W?_?(names?|id|number)?|no\.?|#)|.*[a-z]I[dD]")
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(date|time|datetime|timestamp|epoch|ts)([\W_](start|end|utc|ms))?")
CLOCK = re.compile(r"(?i)\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")
FEW = 20  # rows, which may count up or all differ by chance
NO_FEATURES = 'To predict from earlier labels alone, set `features` to "".'
TIMES = "date-times with no role"


class Features(NamedTuple):
    kinds: dict[str, ColumnKind]
    values: dict[str, NDArray[Any]]
    left_out: dict[str, str]  # with the reason
    entities: list[str]
    notes: list[str]


def read_features(
    numbers: NumberReader, keys: TableKeys, roles: Collection[str], kinds: Mapping[str, ColumnKind] | None
) -> Features:
    """The columns of `kinds`, or else those that the keys list, or else all that are of use."""
    sheet, found = numbers.sheet, Features({}, {}, {}, [], [])
    categories = {sheet[name].name for name in (keys.categories if kinds is None else [])}
    listed = keys.features if kinds is None else list(kinds)
    entities = {sheet[name].name: name for name in (keys.entities or () if kinds is None else ())}
    categories |= {*entities}
    finds_entities = keys.target == "class" and keys.entities is None and kinds is None
    if listed is not None and entities:
        among = {sheet[name].name for name in listed}
        listed = [*listed, *(name for own, name in entities.items() if own not in among)]
    for name in [name for name in sheet.columns if name not in roles] if listed is None else listed:
        column = sheet[name]
        if column.name in categories | {*sheet.categories}:
            sheet.habits[alike.habit_of(name)] = None
        kind = kinds[name] if kinds else "category" if column.name in categories else None
        if kind is None and not listed and (reason := _reason_from_type(column)):
            found.left_out[name] = reason
            continue
        if column.name in sheet.categories:
            kind = kind or (None if _is_binary(column) else "category")
        values: NDArray[Any]
        values, non_numbers = (np.empty(0), []) if kind == "category" else numbers.read(column, kind is None)
        if kind == "category" or (
            kind is None and non_numbers and not _mostly_numbers(column, values, non_numbers)
        ):
            values = _categories(column, numbers.missing)
        if kind is None and values.dtype != object and finds_entities and _holds_ids(column, values):
            values = _categories(column, numbers.missing)
        if kind is None and not listed and (reason := _reason_from_values(column, values)):
            found.left_out[name] = reason
            continue
        if values.dtype != object:
            remedy = "list the column in `categories`" if kinds is None else "leave the cell blank"
            numbers.check(column, np.asarray(values, float), non_numbers, remedy)
        if values.dtype == object:
            values = _in_one_spelling(column, name, values)
        found.kinds[name], found.values[name] = "category" if values.dtype == object else "number", values
    if not found.kinds and listed is None and keys.target == "class":  # numbers are forecast from their past
        reasons = "".join(f" {name!r}: {reason}." for name, reason in found.left_out.items())
        raise CrmError(f"{sheet.name} has no column left to be a feature.{reasons} {NO_FEATURES}")
    if keys.entities is not None:
        given = {sheet[name].name for name in keys.entities if sheet.find(name)}
        found.entities.extend(name for name in found.kinds if sheet[name].name in given)
    elif finds_entities:
        found.entities.extend(find_entities(found.values))
    return found._replace(notes=_notes(found, numbers))


def _holds_ids(column: Column, values: NDArray[Any]) -> bool:
    """Numbers of more than 15 digits can be equal where their cells differ, so those go by their cells."""
    is_long = abs(values) > 2**53
    if is_long.any():  # only then, since `distinct` makes a text of each cell
        values = np.where(is_long, column.distinct[0], values)
    return holds_ids(column.name, values)


def _is_binary(column: Column) -> bool:
    return {text.lower() for text in column.distinct[1]} <= {"", "0", "1", "true", "false", "yes", "no"}


def _mostly_numbers(column: Column, values: Floats, non_numbers: list[bool]) -> bool:
    """By rows or by distinct values, so that neither a frequent marker nor many typos hide them."""
    codes, present = column.distinct[0], ~np.isnan(values)
    return bool(
        present.sum() > np.array(non_numbers)[codes].sum()
        or len(np.unique(codes[present])) > sum(non_numbers)
    )


def _categories(column: Column, missing: Collection[str]) -> NDArray[np.object_]:
    codes, texts = column.distinct
    return np.array([category_of(text, missing) for text in texts], object)[codes]


def _in_one_spelling(column: Column, name: str, values: NDArray[Any]) -> NDArray[np.object_]:
    """The `values` of the feature `name`, each as the model knows it, or else as the column mostly has it."""
    sheet, codes = column.sheet, column.distinct[0]
    texts = values[np.unique(codes, return_index=True)[1]].tolist()
    width = sheet.habits.setdefault(alike.width_habit_of(name), alike.width_of(texts))
    texts = [alike.in_width(text, width) for text in texts]
    if (known := sheet.habits.get(alike.habit_of(name), {})) is not None:
        spellings = alike.with_spellings(known, texts, np.bincount(codes))
        sheet.habits[alike.habit_of(name)] = alike.remembered(spellings)
        written, texts = texts, [spellings.get(alike.word_of(text), text) for text in texts]
        sheet.notes += alike.note_of_changes(name, zip(written, texts, strict=True), "categories")
        sheet.notes += alike.warn_of_alike(filter(None, texts), f"values of {name!r}")
    return np.array(texts, object)[codes]


def category_of(text: str, missing: Collection[str]) -> str | None:
    """The value in a cell of a column of categories, or None if it is one of the `missing` markers."""
    return None if text.lower() in missing else category(text)


def _reason_from_type(column: Column) -> str | None:
    if pa.types.is_nested(column.cells.type) or "binary" in str(column.cells.type):
        return "neither numbers nor text"
    is_time = pa.types.is_temporal(column.cells.type) and not pa.types.is_duration(column.cells.type)
    return TIMES if is_time else None


def _reason_from_values(column: Column, values: NDArray[Any]) -> str | None:
    """Why a column is no feature unless it is asked for."""
    text = values.dtype == object
    present = values[np.not_equal(values, np.array(None)) if text else ~np.isnan(values)]
    if not len(present):
        return "empty"
    if text:
        sample = present[:100]
        if 2 * sum(len(t) < 50 and bool(DATE.search(t) or CLOCK.fullmatch(t)) for t in sample) > len(sample):
            return TIMES
    elif pa.types.is_duration(column.cells.type):
        return None
    elif TIME_NAME.fullmatch(column.name) and present.min() > 1e7:
        return TIMES
    if UNNAMED.fullmatch(column.name) and column.sheet.options.header is not False:
        return "an index"
    if not text and (present != np.round(present)).any():
        return None
    distinct = len(set(present) if text else np.unique(present))
    if distinct == len(values):
        counts_up = not text and distinct >= FEW and np.ptp(present) == distinct - 1
        if counts_up or (ID_NAME.fullmatch(column.name) and not is_named_as_measure(column.name)):
            return "row ids"
    if text and len(present) >= FEW and distinct > len(present) / 2:
        return None if is_named_as_entity(column.name) and recurs(present) else "ids or free text"
    return None


def _notes(found: Features, reader: NumberReader) -> list[str]:
    numbers = [name for name, kind in found.kinds.items() if kind == "number"]
    sizes = {
        name: len(set(values) - {None}) for name, values in found.values.items() if values.dtype == object
    }
    units = {name: reader.unit_of(reader.sheet[name]) for name in numbers}
    gaps = {name: int(np.isnan(found.values[name]).sum()) for name in numbers}
    shared = f"Categories in which only the first {OWN_SLOTS} values are encoded separately"
    lists = {
        "Used as numbers": [
            f"{name!r} (in {units[name]})" if units[name] else repr(name) for name in numbers
        ],
        "Used as categories": [f"{name!r} ({counted(size, 'value')})" for name, size in sizes.items()],
        "Entities, each with a history of its own": [repr(name) for name in found.entities],
        shared: [
            repr(name) for name, size in sizes.items() if size > OWN_SLOTS and name not in found.entities
        ],
        "Left out": [f"{name!r} ({reason})" for name, reason in found.left_out.items()],
        "Columns of numbers with missing values": [
            f"{name!r} ({n:,} missing)" for name, n in gaps.items() if n
        ],
    }
    return [f"{title}: {listing(items)}." for title, items in lists.items() if items]
