"""Times that are whole numbers. 1, 2, 3 count steps, and 1885, 1886, 1887 are years."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crm.core.arrays import Floats, Times
from crm.core.durations import LONGEST, STEP
from crm.tables.cells.sheet import Column, fold

WHOLE = r"^-?[0-9]+(\.0+)?$"
YEAR_NAME = re.compile(r".*year|yr|yy|yyyy|jahr|ann[ée]e|año|anno?")  # as `fold` spells it
FIRST_STEP = 10_000  # from here on, a first time could be one of Excel's days or a date's digits


def whole_numbers(column: Column) -> Floats:
    """With NaN for every other cell."""
    whole = pc.match_substring_regex(column.text, WHOLE)
    return np.array(
        pc.if_else(whole, column.text, pa.nulls(len(whole), pa.string())).cast(pa.float64()), float
    )


def are_years(name: str, numbers: Floats) -> bool:
    """For the whole `numbers` in the column `name`."""
    if YEAR_NAME.fullmatch(fold(name)):
        return bool(numbers.min() >= 100 and numbers.max() <= 9999)
    return bool(1500 <= numbers.min() < 2200 and numbers.max() <= 2500)


def are_steps(column: Column) -> bool:
    """Whether most cells are whole numbers, and those can be nothing but steps."""
    numbers = whole_numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    if 2 * len(numbers) <= column.filled.sum() or are_years(column.name, numbers):
        return False
    if (numbers >= FIRST_STEP).sum() > 20 * (numbers < FIRST_STEP).sum() and np.ptp(numbers) > len(
        numbers
    ) * 100:
        return False  # such as dates, among which a 0 stands for none
    in_year = numbers % 100
    like_2403 = (
        numbers.min() > 100 and np.ptp(numbers // 100) > 0 and 1 <= in_year.min() <= in_year.max() <= 53
    )
    return bool(numbers.min() < FIRST_STEP and not like_2403)


def read_steps(column: Column) -> Times:
    """NaT for a blank."""
    numbers = whole_numbers(column)
    column.refuse(
        np.isnan(numbers) & np.array(column.present_text.is_valid()),
        "is not a whole number, and this table's times count steps. Mend it",
    )
    column.refuse(
        abs(numbers) > LONGEST // STEP,
        f"is beyond the last step that can be counted, {LONGEST // STEP:,}. Mend it, or if the numbers are "
        "lengths of time, set `time_format` to s, ms, us or ns",
    )
    steps = np.nan_to_num(numbers).astype(np.int64)
    return np.where(np.isnan(numbers), np.datetime64("NaT", "us"), (steps * STEP).astype("M8[us]"))
