"""A column as numbers, in either convention for the decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crm.core.arrays import Floats
from crm.io.messages import listing
from crm.tables.cells.sheet import Column, ReadOptions, Sheet, fold

BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
PLAIN = str.maketrans("\u2212\u00a0\u202f\u2009\u2019", "-   '", "$€£¥")
PLAIN |= {wide: wide - 0xFEE0 for wide in range(0xFF05, 0xFF1A)}  # full-width digits and signs
SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+| ?%)?"
        r"|[+-]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}
WITH_UNIT = re.compile(
    r"([-+−]?[\d.,' ]{0,30}\d)( ?)((?!.*\d\d|[eE][-+]?\d$)(?:[^\W\d_]|[°‰℃℉])\S{0,11}(?: [CFK])?)"
)
# Statistical offices mark a value as provisional, estimated and so on, and have their own signs for none.
# Billions, credits and debits are no flags, and nor are (K), (M) and (B).
_FLAG = r" (?=\w)(?!bn$|cr$|dr$)b?c?d?e?f?n?p?r?s?u?z?(?<=\w)| ?\([EPRSeprs]\)| ?\[[a-z]{1,2}\]| ?[*†]{1,3}"
FLAGGED = re.compile(rf"(?P<number>[-+−]?[\d.,' ]*\d)(?P<flag>{_FLAG})")
NOT_AVAILABLE = re.compile(r": ?[a-z@|C]{0,5}|\.{2,3}|…|\*{3,}|\[[cuwxz]\]")
UNITS_TOO = {"s", "d", "ns", "ps", "c", "f"}  # flags that may be seconds, days or degrees instead
SPAN = re.compile(r"(-?\d+) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")  # as pandas writes a duration
LARGEST = 1e100  # squares of anything larger could overflow
MANY = 20  # different values, which no short list of codes has


def parse_number(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark.

    >>> [parse_number(text, ".") for text in ("$1,234", "7%", "1,5")], parse_number("1.234,5", ",")
    ([1234.0, 0.07, None], 1234.5)
    """
    text = text.translate(PLAIN).strip().lower()
    if text.endswith((")", "-")):  # as accountants write negative numbers
        text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    if not SPELLINGS[mark].fullmatch(text):
        return None
    text = text.replace("," if mark == "." else ".", "").replace(" ", "").replace("'", "")
    return float(text.replace(",", ".").replace("%", "e-2"))


def without_flag(text: str) -> str:
    """A value of a statistical office without its flag, and blank where it is not available.

    >>> [without_flag(text) for text in ("493 p", "4.5 bep", "12(P)", ": c", "..", "5 kg")]
    ['493', '4.5', '12', '', '', '5 kg']
    """
    if NOT_AVAILABLE.fullmatch(text):
        return ""
    return found["number"] if (found := FLAGGED.fullmatch(text)) else text


def _seconds(text: str) -> float:
    found = SPAN.fullmatch(text)
    return float(np.dot([*map(float, found.groups())], [86400, 3600, 60, 1])) if found else np.nan


def missing_numbers(options: ReadOptions) -> list[float]:
    """The numbers that stand for no value, such as -999."""
    return [number for text in options.missing if (number := parse_number(text, ".")) is not None]


def _marks(texts: Iterable[str]) -> list[str]:
    """The decimal mark of each text that is a number with just one of them."""
    return [
        mark
        for text in texts
        for mark, other in (".,", ",.")
        if mark in text and parse_number(text, mark) is not None and parse_number(text, other) is None
    ]


class NumberReader:
    """Reads the columns of one sheet, which settle each other's `1,234`.

    Without `new_units`, a column may have only the unit that it had in an earlier file.
    """

    def __init__(self, sheet: Sheet, new_units: bool = True) -> None:
        self.new_units = new_units
        self.sheet, self.decimal, self.missing = sheet, sheet.options.decimal, sheet.missing

    @cached_property
    def evident_marks(self) -> set[str]:
        """The decimal marks that the first rows show beyond doubt, or else that of an earlier file."""
        texts = [column.cells[:100] for column in self.sheet.columns.values() if column.is_text]
        marks = {mark for cells in texts for mark in _marks(filter(None, cells.to_pylist()))}
        if len(marks) == 1:
            self.sheet.habits["decimal"] = min(marks)
        return marks or set(self.sheet.habits.get("decimal", ""))

    def read(self, column: Column, may_be_codes: bool = False) -> tuple[Floats, list[bool]]:
        """The values, with NaN for the missing, and whether each distinct text is no number (if any is).

        A column that `may_be_codes`, such as `5 b` and `5 c`, needs more evidence of flags.
        """
        if (values := self._cast(column)) is None:
            codes, texts = column.distinct
            present = [text for text in texts if text.lower() not in self.missing]
            if all(text.lower() in BOOLEANS for text in present):
                return np.array([BOOLEANS.get(text.lower(), np.nan) for text in texts])[codes], []
            if all(map(SPAN.fullmatch, present)):
                return np.array([_seconds(text) for text in texts])[codes], []
            if self._has_flags(column, present, may_be_codes):
                texts = [without_flag(text) for text in texts]
                present = [text for text in texts if text.lower() not in self.missing]
            if unit := self._find_unit(column, present):
                texts, present = (
                    [t.removesuffix(unit).rstrip() or t for t in some] for some in (texts, present)
                )
            mark = self.decimal or self._mark(column, texts, present)
            parsed = [np.nan if text.lower() in self.missing else parse_number(text, mark) for text in texts]
            values, non_numbers = np.array(parsed, float)[codes], [value is None for value in parsed]
        else:
            non_numbers = []
        values[np.isin(values, missing_numbers(self.sheet.options))] = np.nan
        return values, non_numbers if any(non_numbers) else []

    def check(self, column: Column, values: Floats, non_numbers: list[bool], remedy: str) -> None:
        """Refuse what `read` found to be text or too large. `remedy` is one more way out for text."""
        if non_numbers:
            unit = f" in {self.unit_of(column)}" if self.unit_of(column) else ""
            column.refuse(
                np.array(non_numbers)[column.distinct[0]],
                f"is not a number{unit}, in a column of numbers. Mend it, list it in `missing` if it stands "
                f"for no value, or {remedy}",
            )
        column.refuse(abs(values) > LARGEST, "is infinite or too large. Mend it, or list it in `missing`")

    def unit_of(self, column: Column) -> str | None:
        """The unit in the column's cells, once it has been read."""
        return self.sheet.habits.get(f"unit of {fold(column.name)}")

    def _has_flags(self, column: Column, present: list[str], may_be_codes: bool) -> bool:
        """Whether some of the distinct texts have flags or stand for no value. If so, a note says which."""
        marked = [text for text in present if without_flag(text) != text]
        if not marked:
            return False
        flags = {found["flag"].strip() for text in marked if (found := FLAGGED.fullmatch(text))}
        others = [text for text in present if without_flag(text) == text]
        plain = sum(any(parse_number(text, mark) is not None for mark in ".,") for text in others)
        mostly_plain, all_numbers = 2 * plain > len(present), plain == len(others)
        if may_be_codes and not (mostly_plain or (all_numbers and len(present) >= MANY)):
            return False
        if flags & UNITS_TOO and (self.unit_of(column) or not all_numbers):
            return False
        if flags and flags <= UNITS_TOO and self.new_units and not mostly_plain:
            return False
        if flags:
            self.sheet.note(
                f"In {column.name!r}, left out the flags after numbers: {listing(sorted(flags), 8)}."
            )
        return True

    def _find_unit(self, column: Column, present: list[str]) -> str | None:
        if self.new_units and any(map(WITH_UNIT.fullmatch, present[:MANY])):
            found = [match for text in present if (match := WITH_UNIT.fullmatch(text))]
            units, others = {match[3] for match in found}, len(present) - len(found) - present.count("0")
            codes = len(found) < MANY and all(
                re.fullmatch(r"\d+[A-Za-z]+", match[0]) for match in found
            )  # as 4G
            if len(units) == 1 and not codes and others <= len(found) // MANY:
                self.sheet.habits[f"unit of {fold(column.name)}"] = min(units)
        return self.unit_of(column)

    def _cast(self, column: Column) -> Floats | None:
        """The quick way, for typed columns and for plain numbers whose decimal mark is not in doubt."""
        if pa.types.is_duration(column.cells.type):
            return np.asarray(np.array(column.cells) / np.timedelta64(1, "s"))
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if not column.is_text:
                return None if pa.types.is_temporal(column.cells.type) else _floats(column.cells)
            usual = "," not in self.evident_marks and (self.evident_marks or self.sheet.delimiter != ";")
            if self.decimal == "." or (self.decimal is None and usual):
                with suppress(pa.ArrowInvalid):
                    return _floats(column.cells)
                return _floats(column.present_text)
            text = column.present_text
            if pc.any(pc.match_substring(text, ".")).as_py():  # which may separate thousands
                return None
            if self.decimal == "," or self.evident_marks == {","}:
                text = pc.replace_substring(text, ",", ".")
            return _floats(text)
        return None

    def _mark(self, column: Column, texts: list[str], present: list[str]) -> str:
        if own := _marks(present):
            commonest = self.sheet.habits["decimal"] = max(".,", key=own.count)
            return commonest
        if len(self.evident_marks) == 1:
            return min(self.evident_marks)
        suspect = "," if self.sheet.delimiter != ";" else ".,"
        doubt = [
            any(mark in text for mark in suspect) and parse_number(text, ",") is not None for text in texts
        ]
        if any(doubt) and 2 * sum(parse_number(text, ".") is not None for text in present) > len(present):
            column.refuse(
                np.array(doubt)[column.distinct[0]],
                "could have a decimal mark or a thousands separator. Set `decimal` to ',' or '.'",
            )
        return "."


def _floats(cells: pa.Array) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False), float)
