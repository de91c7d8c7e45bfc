"""Months whose year has two digits, as a spreadsheet shows them: Jan-15, or 15-Jan."""

import re
from collections.abc import Sequence

import numpy as np

from crm.core.arrays import Ints
from crm.tables.cells.sheet import Column
from crm.tables.cells.spelling import MONTHS, SHORT_MONTH

LAST_YEAR = 2049  # that a series is taken to reach


def with_centuries(column: Column, codes: Ints, texts: Sequence[str]) -> list[str]:
    """The distinct `texts` of a column, with each such month as its first day. `codes` are the rows'."""
    found = {text: match for text in texts if (match := SHORT_MONTH.fullmatch(text))}
    if not found:
        return list(texts)
    months = {text: MONTHS.index(re.sub(r"[\W\d]", "", text)[:3].lower()) + 1 for text in found}
    years = {text: int(re.sub(r"\D", "", text)) for text in found}
    habits = column.sheet.habits
    if "century from" not in habits:
        same_month = np.diff(list(months.values())) == 0
        if 2 * same_month.sum() > len(same_month) and all(1 <= year <= 31 for year in years.values()):
            column.refuse(
                np.array([text in found for text in texts])[codes],
                "could be a month and its year, or a day with no year. Add the year, or set `time_format` to "
                "a pattern such as '%b-%y'",
            )
        habits["century from"] = _century_from(np.unique(list(years.values())))
    start = habits["century from"]
    dates = {text: f"{start + (years[text] - start) % 100}-{months[text]:02}-01" for text in found}
    return [dates.get(text, text) for text in texts]


def _century_from(years: Ints) -> int:
    """The first of a hundred years in whose middle these sorted two-digit `years` lie unbroken.

    >>> _century_from(np.array([0, 1, 98, 99])), _century_from(np.arange(49, 61))
    (1950, 1905)
    """
    gaps = np.diff(years, append=years[0] + 100)
    last = LAST_YEAR - (LAST_YEAR - int(years[gaps.argmax()])) % 100
    return last + (int(gaps.max()) + 1) // 2 - 100
