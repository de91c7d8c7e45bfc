"""The label column."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints
from crm.core.stream import UNLABELLED, Label
from crm.datasets.labels import classes_of, typed
from crm.datasets.table.keys import TableKeys
from crm.io.messages import listing
from crm.io.numbers import BOOLEANS, parse_number
from crm.io.sheet import MISSING, Column, fold


class Labels(NamedTuple):
    y: Ints  # positions in `classes`, or UNLABELLED
    classes: list[Label]
    notes: list[str]


def read_labels(column: Column, source: TableKeys) -> Labels:
    codes, texts = column.distinct
    blank = {"", *map(str.lower, source.missing)}
    markers = MISSING - {str(label).lower() for label in source.classes or ()}
    plain = [text for text in texts if text.lower() not in blank | markers]
    mark = source.decimal or ("," if column.sheet.delimiter == ";" else ".")
    if mark == "," and all(parse_number(text, mark) is not None and "." not in text for text in plain):
        texts, plain = ([text.replace(",", ".") for text in some] for some in (texts, plain))
    if all(not isinstance(label, str) or label.lower() in BOOLEANS for label in typed(plain)):
        blank |= markers  # among words, `none` or `NA` may well be a class
    present = np.array([text.lower() not in blank for text in texts])
    labels = typed([text for text, there in zip(texts, present, strict=True) if there])
    y, classes = classes_of(np.where(present, present.cumsum() - 1, UNLABELLED)[codes], labels)
    if len(classes) > source.max_classes:
        column.refuse(
            (present.cumsum() > source.max_classes)[codes],
            f"is one label too many: the column has {len(classes):,} different values, and the limit is "
            f"{source.max_classes:,}. Name another `label`, put its values into bins, or raise `max_classes`",
        )
    infinite = [text.lower().lstrip("+-") in ("inf", "infinity") for text in texts] & present
    if infinite.any() and all(parse_number(text, ".") is not None for text in plain):
        column.refuse(infinite[codes], "is infinite. Mend it, or list it in `missing`")
    return Labels(y, classes, _notes(column.name, y, classes, markers))


def _notes(name: str, y: Ints, classes: list[Label], markers: set[str]) -> list[str]:
    if not classes:
        return []
    counts = np.bincount(y[y != UNLABELLED])
    shares = [f"{label!r} ({count:,})" for label, count in zip(classes, counts, strict=True)]
    notes = [f"Label {name!r}, with its rows: {listing(shares, 12)}."]
    if blanks := len(y) - counts.sum():
        notes.append(f"Rows with a blank label, which are neither learned nor scored: {blanks:,}.")
    spellings = Counter(map(_loosely, classes))
    if doubtful := [repr(label) for label in classes if str(label).lower() in markers]:
        notes.append(
            f"Warning: {listing(doubtful)} counts as a class. If it is no label, list it in `missing`."
        )
    if alike := [repr(label) for label in classes if spellings[_loosely(label)] > 1]:
        notes.append(f"Warning: {listing(alike)} look alike, and count as different classes.")
    return notes


def _loosely(label: Label) -> str:
    return fold(str(label)).rstrip(".")
