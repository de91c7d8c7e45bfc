"""Which periods a stream has, judged by how far apart its steps have been so far."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.engine.blocks import Block
from crm.engine.kernels import compiled, part
from crm.engine.maths import first_highest

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
MONTH, YEAR = 30.436875 * DAY, 365.2425 * DAY  # on average

# For each kind of spacing: the seconds in a slot of time, and the slots in the short and the long period.
SPACINGS = np.array(
    [
        (HOUR, 24, 168),  # also any other spacing below a day
        (30 * MINUTE, 48, 336),
        (15 * MINUTE, 96, 672),
        (10 * MINUTE, 144, 1008),
        (5 * MINUTE, 288, 2016),
        (DAY, 7, 364),
        (WEEK, 52, 52),
        (MONTH, 12, 12),  # also quarters and years
    ]
)
HOURLY, DAILY, WEEKLY, MONTHLY = 0, 5, 6, 7
SHORT, LONG = range(2)  # the periods


@part
def month_and_day(time: float) -> tuple[int, int]:
    """Months since January 1970, and the day of the month from 0.

    >>> month_and_day(float(np.datetime64("2024-02-29T23:00", "s").astype(int)))
    (649, 28)
    """
    day = math.floor(time / DAY)
    month = math.floor(day * DAY / MONTH) + 1
    while _first_day(month) > day:
        month -= 1
    return month, day - _first_day(month)


@part
def _first_day(month: int) -> int:
    """In days since 1970. Years start in March here, so that a leap day comes last."""
    year, since_march = 1970 + (month - 2) // 12, (month - 2) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * since_march + 2) // 5 - 719468


@part
def _kind_of(gap: float) -> int:
    """The row of `SPACINGS` for a gap between two steps. February and a change of the clocks shorten some."""
    if gap > 27 * DAY:
        return MONTHLY
    if gap > 6 * DAY:
        return WEEKLY
    if gap > 22 * HOUR:
        return DAILY
    for kind in range(DAILY):
        if gap == SPACINGS[kind, 0]:
            return kind
    return HOURLY


@compiled
class Calendar(NamedTuple):
    gaps: Floats  # how many of each kind there have been between steps
    latest: Floats  # the time of the latest step
    kind: Ints  # the commonest

    @staticmethod
    def fresh() -> "Calendar":
        return Calendar(np.zeros(len(SPACINGS)), np.full(1, np.nan), counters())

    def begin(self, block: Block, step: int) -> None:
        time = block.times[block.edges[step]]
        gap = time - self.latest[0]
        if block.begins(step) and gap > 0:
            self.gaps[_kind_of(gap)] += 1
            self.kind[0] = first_highest(self.gaps)
        if block.begins(step) and not math.isnan(time):
            self.latest[0] = time

    def seconds(self) -> float:
        """In a slot."""
        return float(SPACINGS[self.kind[0], 0])

    def period(self, which: int) -> int:
        """The SHORT or the LONG one, in slots."""
        return int(SPACINGS[self.kind[0], 1 + which])

    def slot(self, time: float) -> int:
        """Where a time lies, with some slack for stamps that a change of the clocks has moved."""
        if self.kind[0] == MONTHLY:
            return month_and_day(time)[0]
        return math.floor(time / self.seconds() + (0.25 if self.kind[0] >= DAILY else 0.0))
