"""Mean ranks across streams or data sets, and Friedman's test."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crm.experiment.measures import Measure
from crm.report.comparison import Row, complete_results

FEW = 10  # panels, below which Friedman's test is only a rough guide


class Ranking(NamedTuple):
    ranks: dict[str, float]  # the mean over the panels, by name, the best first
    panels: int
    p: float  # of Friedman's test; NaN for two results, or where all are tied


def ranking(rows: Iterable[Row], panels: Sequence[Sequence[str]], measure: Measure) -> Ranking | None:
    """Of the rows that needed no hindsight and have a value on every panel. Ties share their ranks."""
    if (badness := measure.badness) is None:
        return None
    losses = {
        row.name: [badness(measure.mean(complete_results(row, streams))) for streams in panels]
        for row in rows
        if not row.hindsight
    }
    whole = {name: own for name, own in losses.items() if not any(map(math.isnan, own))}
    if len(whole) < 2 or len(panels) < 2:
        return None
    from scipy.stats import friedmanchisquare, rankdata  # slow to import, and one stream needs neither

    ranks = rankdata(list(whole.values()), axis=0)
    p = friedmanchisquare(*ranks).pvalue if len(whole) > 2 and np.ptp(ranks) else math.nan
    means = zip(whole, ranks.mean(axis=1).tolist(), strict=True)
    return Ranking(dict(sorted(means, key=lambda item: item[1])), len(panels), float(p))
