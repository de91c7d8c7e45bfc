"""A table's named columns, whatever the file's format, and where each cell lies in that file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crm.core.arrays import Ints
from crm.errors import CrmError, suggest
from crm.io.arrow import to_numpy

MISSING = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", ".", "-", "--", "–")


def fold(name: str) -> str:
    """What counts in a column's name.

    >>> fold(" Known At"), fold("# known_at")
    ('knownat', 'knownat')
    """
    return re.sub(r"^#+(?=.)|[\s_]", "", unicodedata.normalize("NFKC", name).strip()).casefold()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array  # text, unless the format has types
    sheet: "Sheet"

    @cached_property
    def text(self) -> pa.Array:
        try:
            return pc.utf8_trim_whitespace(self.cells.cast(pa.string()))
        except pa.ArrowException:
            raise CrmError(
                f"{self.sheet.path}: the column {self.name!r} holds {self.cells.type}, which is neither "
                "numbers nor text. Leave it out of `features`."
            ) from None

    @cached_property
    def distinct(self) -> tuple[Ints, list[str]]:
        """Each row's position among the distinct texts, and those texts in order of appearance."""
        encoded = self.text.dictionary_encode("encode")
        texts: dict[str, int] = {}
        merged = [  # what looks the same is the same
            texts.setdefault(unicodedata.normalize("NFC", text or "").replace("\u00a0", " "), len(texts))
            for text in encoded.dictionary.to_pylist()
        ]
        return np.array(merged)[to_numpy(encoded.indices, "i8")], list(texts)

    def without(self, markers: Collection[str]) -> pa.Array:
        """The text, with nulls for blanks and for these markers in any letter case."""
        pattern = f"(?i)^(|{'|'.join(map(re.escape, markers))})$"
        return pc.if_else(pc.match_substring_regex(self.text, pattern), pa.nulls(len(self.text)), self.text)

    def refuse(self, bad: NDArray[np.bool_], reason: str) -> None:
        """Raise an error that names the first row where `bad` holds, if there is one."""
        if bad.any():
            row = int(np.argmax(bad))
            value = (self.text[row].as_py() or "")[:80]
            raise CrmError(
                f"{self.sheet.path}, column {self.name!r}, {self.sheet.place(row)}: {value!r} {reason}."
            )


@dataclass(eq=False)
class Sheet:
    path: Path
    names: list[str]
    arrays: list[pa.Array]
    place: Callable[[int], str]  # of a row, as the user finds it: "line 12"
    delimiter: str | None = None
    categories: Collection[str] = ()  # the columns that the format declares to be such
    notes: list[str] = field(default_factory=list)
    habits: dict[str, str] = field(
        default_factory=dict
    )  # the decimal mark and date order, once they are known

    def __post_init__(self) -> None:
        self.names = [name.strip() or f"column {n}" for n, name in enumerate(self.names, 1)]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise CrmError(f"{self.path} has two columns named {twice[0]!r}. Rename one.")
        if not self.arrays or not len(self.arrays[0]):
            raise CrmError(f"{self.path} has no rows.")
        self.rows = len(self.arrays[0])
        self.columns = {n: Column(n, cells, self) for n, cells in zip(self.names, self.arrays, strict=True)}

    def find(self, name: str) -> Column | None:
        """The column of that name, or else the only one that differs just in case, spaces or underscores."""
        if name in self.columns:
            return self.columns[name]
        near = [self.columns[other] for other, folded in self._folded.items() if folded == fold(name)]
        return near[0] if len(near) == 1 else None

    def __getitem__(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            raise CrmError(f"{self.path} has no column {name!r}. {suggest(name, self.names)}")
        return column

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {name: fold(name) for name in self.names}


def array_of(cells: Sequence[Any]) -> pa.Array:
    """Python values as numbers if they all are, and otherwise as text."""
    values = [None if cell == "" else cell for cell in cells]
    if {type(value) for value in values} <= {float, int, type(None)}:
        return pa.array(np.array(values, float), from_pandas=True)
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return pa.array([None if value is None else str(value) for value in whole], pa.string())
