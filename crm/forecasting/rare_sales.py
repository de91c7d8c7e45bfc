"""The total of a series whose labels are nearly all 0, such as the sales of a spare part.

Single forecasts and their intervals are then 0, and say nothing of a total. So the total is taken to be a
random number of sales, each of a random size. As in Croston's method (1972), the two are estimated apart.
"""

import numpy as np

from crm.core.arrays import Floats
from crm.forecasting.widths import COVERED

MOSTLY = 0.7  # of a series' recent labels must be 0
RECENT_SALES, RECENT_HORIZONS = 12, 3  # the recent labels go back over at least so many of both
PRIOR_SALES = 0.5  # Jeffreys' prior for a rate
CHANCE = 0.01  # of a run of zeros, below which the sales before it say nothing of the rate


def rare_total(labels: Floats, forecasts: Floats, usual_size: float) -> Floats | None:
    """The mean of the total and the ends of its interval, or None if sales are not rare.

    Args:
        labels: The series', the oldest first. None is negative.
        forecasts: One for each step of the total. If any expects a sale, sales are not a matter of chance.
        usual_size: Of the other series' sales, in case this one has had none.

    >>> rare_total(np.tile([5.0] + [0.0] * 49, 8), np.zeros(28), 1.0).round().tolist()
    [3.0, 0.0, 11.0]
    """
    recent = _recent(labels, len(forecasts))
    if np.mean(recent == 0) < MOSTLY:
        return None
    sizes = recent[recent > 0] if recent.any() else np.array([usual_size])
    if not sizes.any():
        return np.zeros(3)
    if forecasts.max(initial=0) > sizes.mean() / 2:
        return None
    recent = _since_sales_stopped(recent)
    exposure = len(forecasts) / len(recent)
    mean = exposure * recent.sum()
    low, high = _ends(np.count_nonzero(recent) + PRIOR_SALES, exposure, sizes)
    return np.array([mean, min(low, mean), max(high, mean)])


def _recent(labels: Floats, steps: int) -> Floats:
    sales = np.flatnonzero(labels)
    first = sales[-RECENT_SALES - 1] + 1 if len(sales) > RECENT_SALES else 0
    return labels[max(min(first, len(labels) - RECENT_HORIZONS * steps), 0) :]


def _since_sales_stopped(labels: Floats) -> Floats:
    """The last run of zeros if that is too long to be chance, and otherwise all the labels."""
    sales = np.flatnonzero(labels)
    if not len(sales):
        return labels
    selling = sales[-1] + 1
    return labels[selling:] if (selling / len(labels)) ** len(sales) < CHANCE else labels


def _ends(sales: float, exposure: float, sizes: Floats) -> Floats:
    """For a stretch that is `exposure` times as long as one that had so many `sales`.

    The number of sales is negative binomial. A total that is not 0 has a gamma distribution.
    """
    from scipy.special import gammaincinv

    if not exposure:
        return np.zeros(2)
    count, size = sales * exposure, sizes.mean()
    size_variance = sizes.var() + size**2 / (len(sizes) + 1) ** 2  # a few sizes can be alike by chance
    mean = count * size
    variance = count * (1 + exposure) * size**2 + (count + count**2 / len(sizes)) * size_variance
    any_sale = 1 - (1 + exposure) ** -sales
    mean_if_any = mean / any_sale
    variance_if_any = (variance + mean**2) / any_sale - mean_if_any**2
    tails = np.array([1 + COVERED, 1 - COVERED]) / 2
    levels = np.maximum(1 - tails / any_sale, 0)
    return np.asarray(gammaincinv(mean_if_any**2 / variance_if_any, levels) * variance_if_any / mean_if_any)
