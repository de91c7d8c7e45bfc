"""A table's named columns, whatever the file's format, and where each cell lies in that file."""

import re
import unicodedata
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crm.core.arrays import Ints
from crm.core.options import as_list
from crm.errors import CrmError, Damaged, suggest
from crm.tables.cells.time_names import WIDE_ADVICE, looks_wide

MISSING = {"", "?", ".", "-", "--", "–"}  # and in any letter case:
MISSING |= {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"}


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of a file. The names are those of a table's keys."""

    encoding: str = "utf-8"
    sheet: str | None = None
    missing: Sequence[str] = ()
    decimal: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    header: bool | None = None
    wide: bool = False


def fold(name: str) -> str:
    """What counts in a column's name.

    >>> fold(" Known At"), fold("# known_at")
    ('knownat', 'knownat')
    """
    return re.sub(r"^#+(?=.)|[\s_]", "", unicodedata.normalize("NFKC", name).strip()).casefold()


def plain(text: str) -> str:
    """One spelling for texts that look the same."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def missing_markers(options: ReadOptions, usual: Collection[str] = MISSING) -> frozenset[str]:
    """What stands for no value, in lower case."""
    return frozenset([*usual, *map(str.lower, options.missing)])


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array  # text, unless the format has types
    sheet: "Sheet"

    @property
    def is_text(self) -> bool:
        return self.cells.type in (pa.string(), pa.large_string())

    @property
    def filled(self) -> NDArray[np.bool_]:
        """Which cells are not blank."""
        return np.array(pc.binary_length(self.text) if self.is_text else self.cells.is_valid(), float) > 0

    @cached_property
    def text(self) -> pa.Array:
        if pa.types.is_floating(self.cells.type):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # whole numbers keep their digits
                return self.cells.cast(pa.int64()).cast(pa.string())
        try:
            return pc.utf8_trim_whitespace(self.cells.cast(pa.string()))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise CrmError(
                f"{self.sheet.name}: the column {self.name!r} holds {self.cells.type}, which is neither "
                "numbers nor text. Leave it out of `features`."
            ) from None

    @cached_property
    def distinct(self) -> tuple[Ints, list[str]]:
        """Each row's position among the distinct texts, and those texts in order of appearance."""
        encoded = self.text.dictionary_encode("encode")
        texts: dict[str, int] = {}
        merged = [texts.setdefault(plain(text or ""), len(texts)) for text in encoded.dictionary.to_pylist()]
        return np.array(merged, np.int64)[np.array(encoded.indices, np.int64)], list(texts)

    @property
    def present_text(self) -> pa.Array:
        """The text, with nulls where a value is missing."""
        pattern = f"(?i)^({'|'.join(map(re.escape, self.sheet.missing))})$"
        return pc.if_else(pc.match_substring_regex(self.text, pattern), pa.nulls(len(self.text)), self.text)

    def refuse(self, bad: NDArray[np.bool_], reason: str) -> None:
        """Raise an error that names the first row where `bad` holds, if there is one."""
        if bad.any():
            row = int(np.argmax(bad))
            value = (self.text[row].as_py() or "")[:80]
            raise Damaged(
                f"{self.sheet.name}, column {self.name!r}, {self.sheet.place(row)}: {value!r} {reason}."
            )


@dataclass(eq=False)
class Sheet:
    """Columns of equal length. `sheet["name"]` is one of them."""

    name: str  # of the file, for messages
    names: list[str]  # blank where a column has none
    arrays: list[pa.Array]
    place: Callable[[int], str]  # of a row, as the user finds it: "line 12"
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    categories: Collection[str] = ()  # the columns that the format declares to be such
    markers: Collection[str] = frozenset(MISSING)  # for no value, in this format
    habits: dict[str, Any] = field(default_factory=dict)  # what is settled, such as the decimal mark
    implied: dict[str, Any] = field(default_factory=dict)  # keys that the file's own shape gives
    origins: Ints | None = None  # where one row of the file makes many, the position of each one's

    def __post_init__(self) -> None:
        names = [name.strip() or f"column {n}" for n, name in enumerate(self.names, 1)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            advice = "Rename one, or if the first row is data, set `header: false`."
            raise CrmError(f"{self.name} has two columns named {twice[0]!r}. {advice}")
        self.rows = len(self.arrays[0]) if self.arrays else 0
        owner = weakref.proxy(self)  # a reference cycle would keep each block of a long file in memory
        self.columns = {n: Column(n, cells, owner) for n, cells in zip(names, self.arrays, strict=True)}
        self.missing = missing_markers(self.options, self.markers)

    def note(self, text: str) -> None:
        """Add to its notes, unless they say so already."""
        if text not in self.notes:
            self.notes.append(text)

    def find(self, name: str) -> Column | None:
        """The column of that name, or else the only one that differs just in case, spaces or underscores."""
        if name in self.columns:
            return self.columns[name]
        near = [self.columns[other] for other, folded in self._folded.items() if folded == fold(name)]
        return near[0] if len(near) == 1 else None

    def __getitem__(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            advice = suggest(name, self.columns)
            if re.fullmatch(r"column\d+", fold(name)) and self.options.header is None:
                advice += " If the file has no header, set `header: false`."
            if not self.options.wide and looks_wide(list(self.columns)):
                advice = WIDE_ADVICE
            raise CrmError(f"{self.name} has no column {name!r}. {advice}")
        return column

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {name: fold(name) for name in self.columns}


def names_in(sheet: Sheet, key: str | list[str] | None) -> list[str]:
    """The columns of a key that may have several. `Date,Time` is two, unless one has that name."""
    if isinstance(key, str) and not sheet.find(key):
        return [name.strip() for name in key.split(",")]
    return as_list(key)


def array_of(cells: Sequence[Any]) -> pa.Array:
    """Python values as floats if all are numbers and some are floats, as lists, or otherwise as text."""
    values = [None if cell == "" else cell for cell in cells]
    types = {type(value) for value in values} - {type(None)}
    if types in ({float}, {float, int}):
        return pa.array(np.array(values, float), from_pandas=True)
    if types == {list}:
        return pa.array([value and list(map(str, value)) for value in values], pa.list_(pa.string()))
    return pa.array([None if value is None else text_of(value) for value in values], pa.string())


def text_of(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
