"""The running mean and deviation of a column, plain or robust. Its state is one short vector."""

import math

from crm.core.arrays import Floats
from crm.engine.kernels import part

COUNT, MEAN, SQUARES, WIDENED, SURPRISE, FIRST = range(6)  # FIRST is where the first values are kept
WARM_UP = 16  # values, after which the robust moments are made again without any wild ones among them
MOMENTS = FIRST + WARM_UP
LIMIT = 6.0  # deviations from the mean, beyond which a value counts as wild
NARROWING = 0.7  # of a widened limit, what is left after each tame value


@part
def deviation(moments: Floats) -> float:
    """The population deviation, or 1 where that is 0."""
    return math.sqrt(moments[SQUARES] / max(moments[COUNT], 1.0)) or 1.0


@part
def observe(moments: Floats, value: float) -> None:
    """Welford's update, under which a constant column has a deviation of exactly 0."""
    moments[COUNT] += 1
    gap = value - moments[MEAN]
    moments[MEAN] += gap / moments[COUNT]
    moments[SQUARES] += gap * (value - moments[MEAN])


@part
def observe_robustly(moments: Floats, value: float) -> None:
    """As `observe`, but a wild value counts as one at the limit.

    The limit doubles with each wild value and narrows again with the others, so a lasting change gets
    through after a few rows. A column that was constant gets its scale from the smaller of two surprises.
    """
    count, gap = int(moments[COUNT]), value - moments[MEAN]
    if count < WARM_UP:
        moments[FIRST + count] = value
        observe(moments, value)
        if count + 1 == WARM_UP:
            _start_again(moments)
        return
    reach = LIMIT * deviation(moments) * (1 + moments[WIDENED]) if moments[SQUARES] else moments[SURPRISE]
    if abs(gap) > reach:
        moments[WIDENED] = 2 * moments[WIDENED] + 1
        moments[SURPRISE] = abs(gap)
        value = moments[MEAN] + math.copysign(reach, gap)
    else:
        moments[WIDENED] *= NARROWING
    observe(moments, value)


@part
def _start_again(moments: Floats) -> None:
    """Observe the first values again, each within three ranges of all but the two lowest and two highest."""
    first, low, high = moments[FIRST:], math.inf, -math.inf
    for value in first:
        below = above = 0
        for other in first:
            below += other <= value
            above += other >= value
        if below > 2 and above > 2:
            low = min(low, value)
            high = max(high, value)
    moments[COUNT] = moments[MEAN] = moments[SQUARES] = 0
    for value in first:
        observe(moments, min(max(value, low - 3 * (high - low)), high + 3 * (high - low)))


@part
def standardised(moments: Floats, value: float) -> float:
    """The value in deviations from the mean, up to the limit."""
    if not moments[SQUARES]:
        return 0.0 if value == moments[MEAN] else math.copysign(1.0, value - moments[MEAN])
    return min(max(float(value - moments[MEAN]) / deviation(moments), -LIMIT), LIMIT)
