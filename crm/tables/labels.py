"""The label column."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints
from crm.errors import CrmError, suggest
from crm.io.messages import listing
from crm.streams.labels import classes_of, rarer_of_two, typed
from crm.streams.stream import UNLABELLED, Label
from crm.tables.cells import alike
from crm.tables.cells.numbers import BOOLEANS, NumberReader, parse_number
from crm.tables.cells.sheet import Column
from crm.tables.keys import TableKeys

BLANKS = "Rows with a blank label, which are neither learned nor scored"


class Labels(NamedTuple):
    y: NDArray[Any]  # positions in `classes` or UNLABELLED; for `target: number`, floats or NaN
    classes: list[Label] | None
    notes: list[str]


def read_labels(column: Column | None, numbers: NumberReader, keys: TableKeys) -> Labels:
    """The labels in `column`, as the key `target` asks. Without a column, every row is unlabelled."""
    if keys.target == "number":
        return _numbers(column, numbers) if column else Labels(np.full(numbers.sheet.rows, np.nan), None, [])
    return _classes(column, keys) if column else Labels(np.full(numbers.sheet.rows, UNLABELLED), [], [])


def find_positive(keys: TableKeys, classes: Sequence[Label]) -> Label | None:
    """The class that `positive` names, spelled as in `classes`."""
    if keys.positive is None:
        return None
    classes = typed([*classes, *(keys.classes or ())])
    positive, *spelled = typed([keys.positive, *classes])
    if positive not in spelled:
        words = {alike.word_of(str(label)): label for label in spelled if alike.word_of(str(label))}
        positive = words.get(alike.word_of(str(positive)), positive)
    if positive not in spelled:
        advice = suggest(str(keys.positive), dict.fromkeys(map(str, classes)))
        raise CrmError(f"`positive` is {str(keys.positive)!r}, which is no class of {keys.label!r}. {advice}")
    return classes[spelled.index(positive)]


def positive_among(keys: TableKeys, y: Ints, classes: Sequence[Label]) -> Label | None:
    """The class that `positive` names, or else the rarer of two among the labels `y`, or else None."""
    if keys.positive is not None or len(classes) != 2:
        return find_positive(keys, classes)
    return classes[rarer_of_two(y)]


def positive_to_review(keys: TableKeys, y: Ints, classes: Sequence[Label]) -> Label:
    """As `positive_among`, for `reviews`, which cannot do without."""
    if (positive := positive_among(keys, y, classes)) is None:
        raise CrmError("`reviews` needs `positive`, the class to look for, unless there are just two.")
    return positive


def _numbers(column: Column, numbers: NumberReader) -> Labels:
    y, non_numbers = numbers.read(column)
    numbers.check(column, y, non_numbers, "set `target: class`")
    given, unit = y[~np.isnan(y)], numbers.unit_of(column)
    if not len(given):
        return Labels(y, None, [])
    span = f"from {_shown(given.min())} to {_shown(given.max())}" + (f" {unit}" if unit else "")
    note = f"Label {column.name!r}: numbers {span}, with a mean of {_shown(given.mean())}."
    return Labels(y, None, [note, *_blanks(len(y) - len(given))])


def _shown(number: float) -> str:
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e18 else f"{number:g}"


def _blanks(count: int) -> list[str]:
    return [f"{BLANKS}: {count:,}."] if count else []


def _classes(column: Column, keys: TableKeys) -> Labels:
    codes, texts = column.distinct[0], _in_one_spelling(column, keys)
    blank = {"", *map(str.lower, keys.missing)}
    markers = {*column.sheet.markers} - {str(label).lower() for label in keys.classes or ()}
    codes_for_missing = {parse_number(text, ".") for text in keys.missing} - {None}
    blank |= {text for text in texts if codes_for_missing and parse_number(text, ".") in codes_for_missing}
    plain = [text for text in texts if text.lower() not in blank | markers]
    mark = keys.decimal or ("," if column.sheet.delimiter == ";" else ".")
    if mark == "," and all(parse_number(text, mark) is not None and "." not in text for text in plain):
        texts, plain = ([text.replace(",", ".") for text in some] for some in (texts, plain))
    if all(not isinstance(label, str) or label.lower() in BOOLEANS for label in typed(plain)):
        blank |= markers  # among words, `none` or `NA` may well be a class
    present = np.array([text.lower() not in blank for text in texts])
    labels = typed([text for text, there in zip(texts, present, strict=True) if there])
    y, classes = classes_of(np.where(present, present.cumsum() - 1, UNLABELLED)[codes], labels)
    if len(classes) > keys.max_classes:
        column.refuse(
            (present.cumsum() > keys.max_classes)[codes],
            f"is one label too many: the column has {len(classes):,} different values, and the limit is "
            f"{keys.max_classes:,}. If it is a quantity, set `target: number`. Or name another "
            "`label`, or raise `max_classes`",
        )
    infinite = [text.lower().lstrip("+-") in ("inf", "infinity") for text in texts] & present
    if infinite.any() and all(parse_number(text, ".") is not None for text in plain):
        column.refuse(infinite[codes], "is infinite. Mend it, or list it in `missing`")
    return Labels(y, classes, _notes(column.name, y, classes, markers))


def _in_one_spelling(column: Column, keys: TableKeys) -> list[str]:
    """The column's distinct texts, each as `classes` has it, or else as the column mostly does."""
    codes, texts = column.distinct
    if column.name in column.sheet.categories or len(texts) > 10 * keys.max_classes:
        return texts
    listed = [str(label) for label in keys.classes or ()]
    known = alike.with_spellings({}, listed, np.ones(len(listed), np.int64))
    words = [None if text in listed or text.lower() in column.sheet.missing else text for text in texts]
    spellings = alike.with_spellings(known, words, np.bincount(codes))
    found = [spellings.get(alike.word_of(word), text) for word, text in zip(words, texts, strict=True)]
    changes = [pair for pair in zip(texts, found, strict=True) if typed(pair[:1]) != typed(pair[1:])]
    for note in alike.note_of_changes(column.name, changes, "classes"):
        column.sheet.note(note)
    return found


def _notes(name: str, y: Ints, classes: list[Label], markers: set[str]) -> list[str]:
    if not classes:
        return []
    counts = np.bincount(y[y != UNLABELLED])
    shares = [f"{label!r} ({count:,})" for label, count in zip(classes, counts, strict=True)]
    notes = [f"The classes of {name!r}, with their numbers of rows: {listing(shares, 12)}."]
    notes += _blanks(len(y) - counts.sum())
    if doubtful := [repr(label) for label in classes if str(label).lower() in markers]:
        notes.append(
            f"Warning: {listing(doubtful)} counts as a class. If it is no label, list it in `missing`."
        )
    return notes + alike.warn_of_alike([label for label in classes if isinstance(label, str)], "classes")
