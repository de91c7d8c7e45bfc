"""A result's profile: all that the verdict and its figures need, in a size that does not grow with the rows.

It covers a whole table, with all its groups, and lies in the metadata of the result's file.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from crm.core.arrays import Floats, Ints, parts_of
from crm.experiment.measures import Forecasts, Probabilities, Scores
from crm.methods.base import Importance
from crm.streams.groups import Groups
from crm.streams.stream import Feedback, Stream

FEWEST_PARTS, MOST_PARTS, ROWS_PER_PART = 20, 256, 25
LARGE_GROUP = 100  # labels, from which on a group has a constant answer of its own
TOPS = (0.01, 0.05, 0.1)
EXCERPT = 168  # rows


class Curve(BaseModel):
    """What is flagged at rising thresholds, the first of which is 0."""

    positive: int | None  # the class whose probability is the score; without one, the predicted class
    thresholds: list[float]
    flagged: list[int]  # rows whose score is at least the threshold ...
    hits: list[int]  # ... those of them that are of that class ...
    expected: list[float]  # ... and the sum of their scores
    tops: list[float]  # the hits among the highest scores, for each share in TOPS
    chosen: int | None  # the position of the threshold that the costs give


class Excerpt(BaseModel):
    """The last labelled rows of the largest group."""

    stream: str
    times: list[int] | None  # in seconds since 1970
    truth: list[float]
    forecast: list[float]
    low: list[float]
    high: list[float]


class Profile(BaseModel):
    by_group: bool  # whether a part is a run of groups, as the steps are too few, and not a run of steps
    blind: int = 0  # rows that are left out, since their number was forecast before any label
    rows: list[int]  # the labelled ones in each part ...
    losses: list[float]  # ... the sum of their losses ...
    constant: list[float] = []  # ... and, for a baseline, that of the best constant answer in hindsight
    curve: Curve | None = None
    excerpt: Excerpt | None = None
    importances: list[Importance] = []


def profile_of(
    scores: Scores,
    groups: Groups,
    feedback: Feedback,
    threshold: float | None,
    baseline: bool,
    importances: Sequence[Importance],
) -> Profile:
    whole = groups.whole
    rows, owners = np.flatnonzero(whole.labelled), np.zeros(len(whole.y), np.int64)
    blind = 0
    if whole.classes is None:  # a forecast of 0 for a large number would drown all later differences
        first = whole.edges[min(whole.due(feedback)[rows].min(), whole.steps)]
        blind = int(rows.searchsorted(first)) % len(rows)
    rows = rows[blind:]
    for at, own in enumerate(groups.rows):
        owners[own] = at
    steps = parts_of(whole.edges)[rows]
    steps = np.cumsum(np.diff(steps, prepend=steps[0]) > 0)
    by_group = bool(steps[-1] + 1 < FEWEST_PARTS <= len(groups.rows))
    units = owners[rows] if by_group else steps
    count = int(units.max()) + 1
    parts = units * min(count, MOST_PARTS, max(FEWEST_PARTS, len(rows) // ROWS_PER_PART)) // count
    return Profile(
        by_group=by_group,
        blind=blind,
        rows=np.bincount(parts).tolist(),
        losses=_rounded(np.bincount(parts, scores.losses(rows))),
        constant=_rounded(np.bincount(parts, _constant_losses(groups)[rows])) if baseline else [],
        curve=_curve(scores, rows, threshold) if isinstance(scores, Probabilities) else None,
        excerpt=_excerpt(scores, groups) if isinstance(scores, Forecasts) else None,
        importances=[one._replace(share=round(one.share, 4)) for one in importances if one.share > 5e-4],
    )


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.6g}") for value in values.tolist()]


def _constant_losses(groups: Groups) -> Floats:
    whole, labelled, losses = groups.whole, groups.whole.labelled, np.zeros(len(groups.whole.y))
    large = [own for rows in groups.rows if len(own := rows[labelled[rows]]) >= LARGE_GROUP]
    for rows in [np.flatnonzero(labelled), *large]:
        losses[rows] = _against_the_best_constant(whole, whole.y[rows])
    return losses


def _against_the_best_constant(whole: Stream, y: Any) -> Any:
    if whole.classes is not None:
        return -np.log(np.bincount(y)[y] / len(y))
    return whole.shape.target.loss(y.mean() if whole.loss == "squared" else np.median(y), y)


def _curve(scores: Probabilities, rows: Ints, threshold: float | None) -> Curve:
    ranked, hits = np.sort(scores.scores[rows]), np.sort(scores.scores[rows][scores.hits(rows)])
    quantiles = ranked[(len(ranked) * np.array([*np.arange(1, 10) / 10, 0.95, 0.98, 0.99])).astype(int)]
    cuts = np.unique([*np.arange(20) / 20, *quantiles.round(4), *([] if threshold is None else [threshold])])
    firsts, sums = ranked.searchsorted(cuts), np.append(0, ranked.cumsum())
    return Curve(
        positive=scores.positive,
        thresholds=cuts.tolist(),
        flagged=(len(ranked) - firsts).tolist(),
        hits=(len(hits) - hits.searchsorted(cuts)).tolist(),
        expected=_rounded(sums[-1] - sums[firsts]),
        tops=[round(_hits_in_top(ranked, hits, share * len(ranked)), 2) for share in TOPS],
        chosen=None if threshold is None else int(cuts.searchsorted(threshold)),
    )


def _hits_in_top(ranked: Floats, hits: Floats, size: float) -> float:
    """Rows that tie at the edge count in proportion.

    >>> _hits_in_top(np.array([0.1, 0.5, 0.5, 0.9]), np.array([0.5, 0.9]), 2)
    1.5
    """
    edge = ranked[-int(np.ceil(size))]
    flagged, caught = ([np.sum(own > edge), np.sum(own >= edge)] for own in (ranked, hits))
    return float(np.interp(size, flagged, caught))


def _excerpt(scores: Forecasts, groups: Groups) -> Excerpt:
    member, rows = max(zip(groups.members, groups.rows, strict=True), key=lambda pair: pair[0].labelled.sum())
    last = np.flatnonzero(member.labelled)[-EXCERPT:]
    times = member.times
    if times is None and member.starts is not None:
        times = member.starts[parts_of(member.edges)]
    return Excerpt(
        stream=member.name,
        times=None if times is None else times[last].astype("M8[s]").astype(np.int64).tolist(),
        truth=_rounded(member.y[last]),
        forecast=_rounded(scores.predictions[rows[last]]),
        low=_rounded(scores.low[rows[last]]),
        high=_rounded(scores.high[rows[last]]),
    )
