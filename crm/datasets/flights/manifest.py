"""What a converted year says of itself."""

import calendar
from typing import Annotated

from pydantic import Field

from crm.datasets.store import FolderManifest, Provenance

DATA_EXPO_YEARS = range(1987, 2009)
THESIS_YEAR = 2007
NYC_YEAR = 2013


class YearManifest(FolderManifest):
    year: int
    months: Annotated[list[Annotated[int, Field(ge=1, le=12)]], Field(min_length=1)]
    airports: Annotated[dict[str, int], Field(min_length=1)]  # flights by origin
    dropped: dict[str, int]  # rows by reason
    gaps: dict[str, int]  # kept flights by what they lack
    source: Provenance
    source_years: list[int]  # all that the input has flights of

    @property
    def flights(self) -> int:
        return sum(self.airports.values())

    @property
    def period(self) -> str:
        return f"{name_months(self.months)} {self.year}"


def name_months(months: list[int]) -> str:
    """Sorted months in words.

    >>> name_months([1, 2, 3, 4]), name_months([1, 2, 6, 10, 11, 12])
    ('January to April', 'January, February, June and October to December')
    """
    firsts = [month for month in months if month - 1 not in months]
    lasts = [month for month in months if month + 1 not in months]
    parts: list[str] = []
    for first, last in zip(firsts, lasts, strict=True):
        names = calendar.month_name[first : last + 1]
        parts += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
