"""Years that span two calendar years, as fiscal, school and crop years do: 2000-01, or 2000/2001."""

import re
from collections.abc import Sequence

import numpy as np

from crm.tables.cells.sheet import Column
from crm.tables.cells.spelling import fiscal_year

FISCAL_YEARS = "fiscal years"  # as the habit "time" has it
MONTH_TOO = re.compile(r"\d{4}[-/](0\d|1[0-2])")


def are_fiscal_years(column: Column) -> bool:
    """2003-04 alone is a month. It is a year among others that each end in the year after their first."""
    texts = [text for text in column.distinct[1] if text.lower() not in column.sheet.missing]
    years = [text for text in texts if fiscal_year(text)]
    if len(years) <= len(texts) / 2:
        return False
    if all(MONTH_TOO.fullmatch(text) for text in texts):
        return 1 < len(years) == len(texts)
    return True


def as_first_days(column: Column, texts: Sequence[str]) -> list[str]:
    """The distinct `texts` of a column, with each such year as 1 January of the year in which it starts."""
    years = [fiscal_year(text) for text in texts]
    is_month = np.array([bool(MONTH_TOO.fullmatch(text)) and not fiscal_year(text) for text in texts])
    column.refuse(is_month[column.distinct[0]], "is not a fiscal year, as the other times are. Mend it")
    if any(years):
        column.sheet.note(
            f"{column.name!r} is read as fiscal years. Each counts as 1 January of its first calendar year."
        )
    return [f"{year}-01-01" if year else text for year, text in zip(years, texts, strict=True)]
