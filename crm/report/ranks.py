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
    """Of the rows that needed no hindsight, by their mean over each panel's streams."""
    if (badness := measure.badness) is None:
        return None
    return ranks_of(
        {
            row.name: [badness(measure.mean(complete_results(row, streams))) for streams in panels]
            for row in rows
            if not row.hindsight
        }
    )


def ranks_of(losses: dict[str, list[float]]) -> Ranking | None:
    """Of the results that have a loss on each of two or more panels. Ties share their ranks.

    >>> ranks_of({"a": [2, 5], "b": [1, 5], "c": [0, math.nan]})
    Ranking(ranks={'b': 1.25, 'a': 1.75}, panels=2, p=nan)
    """
    whole = {name: own for name, own in losses.items() if len(own) > 1 and not any(map(math.isnan, own))}
    if len(whole) < 2:
        return None
    from scipy.stats import friedmanchisquare, rankdata  # slow to import, and one stream needs neither

    ranks = rankdata(list(whole.values()), axis=0)
    p = friedmanchisquare(*ranks).pvalue if len(whole) > 2 and np.ptp(ranks) else math.nan
    means = zip(whole, ranks.mean(axis=1).tolist(), strict=True)
    return Ranking(dict(sorted(means, key=lambda item: item[1])), ranks.shape[1], float(p))
