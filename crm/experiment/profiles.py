"""A result's profile: all that the verdict and its figures need, in a size that does not grow with the rows.

It covers a whole table, with all its groups, and lies in the metadata of the result's file.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crm.core.arrays import Floats, Ints, parts_of
from crm.engine.targets import HIGH, LOW
from crm.methods.base import Importance
from crm.streams.groups import Groups
from crm.streams.stream import times_of

FEWEST_PARTS, MOST_PARTS, ROWS_PER_PART = 20, 256, 25
TOPS = (0.01, 0.05, 0.1)
EXCERPT = 168  # rows
USUAL_LEAD = 0.25  # of the rows of the commonest one


class Curve(BaseModel):
    """What is flagged at rising thresholds, the first of which is 0."""

    positive: int | None  # the class whose probability is the score; without one, the predicted class
    thresholds: list[float]
    flagged: list[int]  # rows whose score is at least the threshold ...
    hits: list[int]  # ... those of them that are of that class ...
    expected: list[float]  # ... and the sum of their scores
    tops: list[float]  # the hits among the highest scores, for each share in TOPS
    top_scores: list[float] = []  # the lowest score in each of those shares
    chosen: int | None  # the position of the threshold that the costs give

    @staticmethod
    def of(
        scores: Floats, is_hit: NDArray[np.bool_], positive: int | None, threshold: float | None
    ) -> "Curve":
        ranked = np.sort(scores)
        hits = np.sort(scores[is_hit])
        quantiles = ranked[(len(ranked) * np.array([*np.arange(1, 10) / 10, 0.95, 0.98, 0.99])).astype(int)]
        by_costs = [] if threshold is None else [threshold]
        cuts = np.unique([*np.arange(20) / 20, *quantiles.round(4), *by_costs])
        firsts = ranked.searchsorted(cuts)
        sums = np.append(0, ranked.cumsum())
        return Curve(
            positive=positive,
            thresholds=cuts.tolist(),
            flagged=(len(ranked) - firsts).tolist(),
            hits=(len(hits) - hits.searchsorted(cuts)).tolist(),
            expected=rounded(sums[-1] - sums[firsts]),
            tops=[round(_hits_in_top(ranked, hits, share * len(ranked)), 2) for share in TOPS],
            top_scores=rounded(ranked[[-math.ceil(share * len(ranked)) for share in TOPS]]),
            chosen=None if threshold is None else int(cuts.searchsorted(threshold)),
        )

    @property
    def rows(self) -> int:
        return self.flagged[0]

    @property
    def positives(self) -> int:
        return self.hits[0]


class Reviewed(BaseModel):
    """What a team finds that looks at the rows with each day's highest scores."""

    rows: int
    caught: float  # rows of the positive class; equal scores count in proportion


class Excerpt(BaseModel):
    """The last judged rows of the largest group."""

    stream: str
    times: list[int] | None  # in seconds since 1970
    truth: list[float]
    forecast: list[float]
    low: list[float]
    high: list[float]

    @staticmethod
    def of(groups: Groups, predictions: Floats, answers: Floats) -> "Excerpt":
        largest = int(np.argmax([member.judged.sum() for member in groups.members]))
        member = groups.members[largest]
        last = np.flatnonzero(member.judged)[-EXCERPT:]
        rows = groups.rows[largest][last]
        times = times_of(member)
        if times is not None and (member.whole_numbers or len(np.unique(times[last])) < len(last)):
            times = None  # rows that share their times would hide each other
        return Excerpt(
            stream=member.name,
            times=None if times is None else times[last].astype("M8[s]").astype(np.int64).tolist(),
            truth=rounded(member.y[last]),
            forecast=rounded(predictions[rows]),
            low=rounded(answers[rows, LOW]),
            high=rounded(answers[rows, HIGH]),
        )


class ByLead(BaseModel):
    """The losses of a back-test from rolling origins."""

    origins: int
    horizon: int  # in steps
    leads: list[int]  # in steps
    rows: list[int]  # the judged ones at each lead ...
    losses: list[float]  # ... and the sum of their losses

    @staticmethod
    def of(origins: int, horizon: int, leads: Ints, losses: Floats) -> "ByLead":
        """A row whose group had no label yet has a lead of 0, and is left out."""
        own, places, rows = np.unique(leads[leads > 0], return_inverse=True, return_counts=True)
        sums = np.bincount(places, losses[leads > 0])
        return ByLead(
            origins=origins, horizon=horizon, leads=own.tolist(), rows=rows.tolist(), losses=rounded(sums)
        )

    def usual_range(self) -> tuple[int, int]:
        """Of the leads, without the few longer ones that follow a gap."""
        rows = np.array(self.rows)
        return self.leads[0], self.leads[int(np.flatnonzero(rows >= USUAL_LEAD * rows.max())[-1])]


class Profile(BaseModel):
    by_group: bool  # whether a part is a run of groups, as the steps are too few, and not a run of steps
    blind: int = 0  # rows that are left out, since their number was forecast before any label
    rows: list[int]  # the judged ones in each part ...
    losses: list[float]  # ... the sum of their losses ...
    constant: list[float] = []  # ... and, for a baseline, that of the best constant answer in hindsight
    costs: list[float] = []  # the sum of the rows' costs in each part, if the table has costs
    choice: int | None = None  # what a rule chose last, in most groups
    curve: Curve | None = None
    reviewed: Reviewed | None = None
    excerpt: Excerpt | None = None
    by_lead: ByLead | None = None
    importances: list[Importance] = []


def cut_into_parts(groups: Groups, rows: Ints) -> tuple[Ints, bool]:
    """The part of each of these rows, and whether the parts are runs of groups instead of runs of steps."""
    steps = parts_of(groups.whole.edges)[rows]
    _, places = np.unique(steps, return_inverse=True)  # steps without such rows do not count
    by_group = bool(places[-1] + 1 < FEWEST_PARTS <= len(groups.rows))
    if by_group:
        group_of = np.zeros(len(groups.whole.y), np.int64)
        for group, own in enumerate(groups.rows):
            group_of[own] = group
        places = group_of[rows]
    count = int(places.max()) + 1
    parts = min(count, MOST_PARTS, max(FEWEST_PARTS, len(rows) // ROWS_PER_PART))
    return places * parts // count, by_group


def rounded(values: Any) -> list[float]:
    return [float(f"{value:.6g}") for value in values.tolist()]


def _hits_in_top(ranked: Floats, hits: Floats, size: float) -> float:
    """Rows that tie at the edge count in proportion.

    >>> _hits_in_top(np.array([0.1, 0.5, 0.5, 0.9]), np.array([0.5, 0.9]), 2)
    1.5
    """
    edge = ranked[-int(np.ceil(size))]
    flagged, caught = ([np.sum(own > edge), np.sum(own >= edge)] for own in (ranked, hits))
    return float(np.interp(size, flagged, caught))
