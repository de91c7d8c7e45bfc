"""What a table's times are: dates on some clock or whole numbers, and how far apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints, Times
from crm.core.durations import DAY, STEP, Duration, duration, local_clock
from crm.io.messages import shown_time

MEAN_MONTH = 30.436875 * DAY
EVEN = 0.85  # of the gaps must be alike, which those between working days are not
SAMPLE = 5000  # gaps that show it


@dataclass(frozen=True)
class TimeAxis:
    """A model's first table settles it, and it then holds for every later file.

    Attributes:
        whole_numbers: Whether the times count steps. Each step is then held as a day, from 1970 on.
        zone: Where the table's clock is local. The times themselves are in UTC.
        spacing: The length of one step, if the steps are evenly spaced.
    """

    whole_numbers: bool = False
    zone: str | None = None
    spacing: Duration | None = None

    @staticmethod
    def of(habits: Mapping[str, Any]) -> "TimeAxis":
        """The axis that a table's `habits` record."""
        spacing = habits.get("spacing")
        return TimeAxis(
            habits.get("time") == "steps", habits.get("zone"), duration(spacing) if spacing else None
        )

    def resolved(self, written: str | int) -> Duration:
        """A delay or a horizon as it was `written`, with a bare number as so many of the table's steps.

        >>> str(TimeAxis(spacing=duration("1mo")).resolved(18)), str(TimeAxis().resolved("2h"))
        ('6q', '2h')

        Raises:
            ValueError: It does not fit such times. The message completes "`delay` is ...".
        """
        given = duration(written)
        if self.whole_numbers and given.unit != "steps":
            raise ValueError(f"{written}, and the times are whole numbers. Give a number of steps, such as 7")
        if self.whole_numbers or given.unit != "steps" or not given.count:
            return given
        if self.spacing is None:
            raise ValueError(f"{given}, and the steps are not evenly spaced. Give it a unit, as in 2h or 7d")
        return self.spacing * given.count

    def after(self, times: Times, written: str | int) -> Times:
        """The `times`, later by a delay or a horizon."""
        return self.resolved(written).after(times, self.zone)

    def slot_starts(self, times: Times, step: str) -> Times:
        """When each time's step starts, for a `step` that is a duration."""
        return duration(step).slot_starts(times, self.zone)

    def as_written(self, times: Times) -> NDArray[Any]:
        """The `times` as the user knows them: whole numbers, or what the local clock shows."""
        if self.whole_numbers:
            return times.astype("M8[us]").view(np.int64) // STEP
        return local_clock(times, self.zone) if self.zone else times

    def shown(self, time: np.datetime64 | int) -> str:
        """For a message. A `time` may be given in microseconds since 1970.

        >>> TimeAxis(whole_numbers=True).shown(3 * STEP), TimeAxis(zone="Asia/Tokyo").shown(0)
        ('step 3', '1970-01-01 09:00:00+09:00')
        """
        times = np.array([time], "M8[us]")
        (written,) = self.as_written(times)
        if self.whole_numbers:
            return f"step {written}"
        if not self.zone:
            return shown_time(written)
        offset = int((written - times[0]) / np.timedelta64(1, "m"))
        return (
            f"{shown_time(written)}{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
        )

    def usual_gap(self, times: Times, groups: Ints) -> tuple[Duration | None, bool]:
        """The usual gap between a group's successive `times`, and whether nearly all gaps are that long.

        The rows are sorted by group and time. Without any gap there is None.
        """
        pairs = np.flatnonzero((np.diff(groups) == 0) & (times[1:] > times[:-1]))
        if not len(pairs):
            return None, False
        gaps = np.sort((times[pairs + 1] - times[pairs]).astype("m8[us]").view(np.int64))
        median = int(gaps[(len(gaps) - 1) // 2])
        if self.whole_numbers:
            return Duration(median // STEP, "steps"), True
        pairs = pairs[:: 1 + len(pairs) // SAMPLE]
        readings = [Duration(round(median / MEAN_MONTH), "mo"), Duration(round(median / DAY), "d")]
        shares = {
            gap: np.mean(gap.after(times[pairs], self.zone) == times[pairs + 1])
            for gap in (*readings, Duration(median, "us"))
            if gap.count
        }
        best = max(shares, key=shares.__getitem__)
        return best, bool(shares[best] >= EVEN)
