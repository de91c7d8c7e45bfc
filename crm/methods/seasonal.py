"""The baseline `seasonal`."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from crm.core.durations import duration, rows_or_duration
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.kernels import part
from crm.engine.lookup import Lookup, key_of
from crm.engine.stages import Work, stepping
from crm.engine.targets import FORECAST, Numbers, Target
from crm.features.calendar import DAILY, Calendar
from crm.methods.baselines import Baseline, LabelSum

KEPT = 1000  # periods, after which a label may be forgotten


class Seasonal(Baseline):
    """The latest revealed label that lies a whole number of periods back, or else that of `no-change`."""

    name = "seasonal"
    targets = (Numbers,)

    period: Annotated[int | str, BeforeValidator(rows_or_duration)] | None = Field(
        default=None, description="A duration or a number of steps. By default a day, a week or a year."
    )

    def state(self, target: Target, column: int) -> Any:
        steps, seconds = 0, 0.0
        if isinstance(self.period, str):
            seconds = float(duration(self.period) / np.timedelta64(1, "s"))
        elif self.period:
            steps = self.period
        latest = LabelSum(np.zeros(2), column, True)
        return Seasons(latest, Calendar.fresh(), Lookup.empty(2), OpenRows.empty(), steps, seconds)


@stepping
class Seasons(NamedTuple):
    latest: LabelSum
    calendar: Calendar
    labels: Lookup  # for each point in the period: its latest label, and when that row was
    open: OpenRows  # when each row was, in steps or seconds
    steps: int  # in a period, or ...
    seconds: float  # ... its length; with neither, the calendar decides

    def has_room(self, block: Block, step: int) -> bool:
        return self.labels.takes(len(block.revealed(step))) and self.open.fits_each(block, step, 1)

    def grown(self, block: Block, step: int) -> "Seasons":
        labels = self.labels.with_keys(len(block.revealed(step)), _when(self, block, step, block.edges[step]))
        return self._replace(labels=labels, open=self.open.room_for_each(block, step, 1))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.latest.reveal(block, step, work)
        self.calendar.begin(block, step)
        for row in block.revealed(step):
            when = self.open.values[self.open.take(block.batch_rows[row])[0]]
            if not math.isnan(when):
                key, period = _phase(self, when)
                new = self.labels.find(key) < 0
                place = self.labels.enter(key, when + KEPT * period)
                if new or when >= self.labels.values[place, 1]:
                    self.labels.values[place, 0], self.labels.values[place, 1] = block.batch_y[row], when
        self.open.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.latest.predict(block, step, work)
        for row in block.predicted(step):
            start = self.open.claim(1)
            self.open.values[start] = when = _when(self, block, step, row)
            self.open.keep(block.rows[row], start, start + 1)
            place = -1 if math.isnan(when) else self.labels.find(_phase(self, when)[0])
            if place >= 0:
                work.scores[row, self.latest.column, FORECAST] = self.labels.values[place, 0]


@part
def _when(self: Seasons, block: Block, step: int, row: int) -> float:
    return float(block.first_step + step if self.steps else block.times[row])


@part
def _phase(self: Seasons, when: float) -> tuple[int, float]:
    """The key of a point in the period, and the period's length."""
    calendar, given = self.calendar, self.steps + self.seconds
    period = given or calendar.period(False) * calendar.seconds()
    if not given and calendar.kind[0] >= DAILY:
        return key_of(calendar.kind[0], 0, calendar.slot(when) % calendar.period(False)), period
    return key_of(0, 0, round(when * 1000) % max(1, round(period * 1000))), period
