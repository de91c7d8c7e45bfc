"""One stream from start to end: rolling error, the pool's growth, and the active model beside the labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crm.core.arrays import Floats, Ints
from crm.experiment.results import Experiment
from crm.report.streams.evidence import Evidence
from crm.report.streams.series import Comparison, Point, Series, realistic
from crm.report.style import COLOURS, Drawing, legible, plain_log, set_title

MOST_STREAMS = 4
EXCERPT = 600  # steps
LEGEND: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1.05), "handlelength": 1.2}


def timeline_figures(evidence: Evidence) -> Iterator[Drawing]:
    """A figure for the first stream of each of the first panels, with the MACRO grid that did best."""
    comparison = realistic(evidence.comparisons)
    for number, (stream, *_) in enumerate(list(comparison.panels.values())[:MOST_STREAMS], 1):
        grids = [s for s in comparison.series if s.family == "macro" and s.best([stream])]
        leaders = [(point, series) for series in grids for point in series.selected if point.on([stream])]
        leaders = leaders or [
            (point, series) for series in grids for point in series.fixed if point.on([stream])
        ]
        if leaders:
            point, series = min(leaders, key=lambda pair: pair[0].percent([stream]))
            yield _drawing(f"stream-{number}", evidence, comparison, stream, series, point)


def _drawing(
    name: str, evidence: Evidence, comparison: Comparison, stream: str, series: Series, leader: Point
) -> Drawing:
    experiment, counts = evidence.experiment, evidence.counts(stream)
    record = experiment.steps(experiment.streams[stream])
    dated = "time" in record.column_names
    x = record["time"].to_numpy() if dated else np.arange(len(counts))
    figure = Figure(figsize=(7.5, 6.4), layout="constrained")
    errors, pools, shares, active = figure.subplots(4)

    window, no_change = max(1, len(x) // 25), comparison.references.get("no-change")
    lines = [
        (no_change, "no-change", "0.55"),
        (leader.single, "single", COLOURS[1]),
        (leader, f"MACRO, {leader.rule or 'best in hindsight'}", COLOURS[0]),
    ]
    for point, label, colour in lines:
        if point and point.on([stream]):
            rates = rolling(_column(experiment, point, stream, "errors"), counts.sum(axis=1), window)
            thin = slice(window - 1, None, 1 + len(x) // 1500)
            errors.plot(x[thin], 100 * rates[thin], color=colour, lw=0.9, label=label)
    errors.set_ylabel("error rate (%)")
    errors.set_title(f"Error over the last {window:,} steps", loc="left", y=1)
    errors.legend(**LEGEND)

    models = {p: _column(experiment, p, stream, "model") for p in series.fixed if p.on([stream])}
    _pools(pools, x, models)
    pools.set_xlim(errors.set_xlim(x[0], x[-1]) if x[0] != x[-1] else errors.get_xlim())

    best = min(models, key=lambda point: point.percent([stream]))
    long = len(x) >= 5 * EXCERPT
    part = slice((len(x) - EXCERPT) // 2, (len(x) + EXCERPT) // 2) if long else slice(None)
    _shares(shares, x[part], counts[part], experiment.streams[stream].classes)
    shares.set_title("Labels" + f" in the middle {EXCERPT} steps" * long, loc="left", y=1)
    _active(active, x, counts, models[best], part)
    active.set_title(f"The active model at threshold {best.setting}, the best in hindsight", loc="left", y=1)
    shares.set_xlim(active.get_xlim())
    active.set_xlabel("" if dated else "step")
    for axes in figure.axes * dated:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator := AutoDateLocator(), show_offset=False))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
    what = f"{series.name}, {comparison.feedback} feedback"
    set_title(figure, experiment.manifest.description, f"{legible(stream)}: {what}")
    return Drawing(name, figure, f"{stream} along the stream: {what}.")


def rolling(errors: Ints, rows: Ints, window: int) -> Floats:
    """Errors per labelled row, over the window that ends at each step.

    >>> rolling(np.array([1, 0, 0, 0]), np.array([1, 3, 0, 0]), 2).tolist()
    [1.0, 0.25, 0.0, nan]
    """
    totals = np.array([errors, rows], float).cumsum(axis=1)
    totals[:, window:] -= totals[:, :-window].copy()
    rates: Floats = totals[0] / np.where(totals[1] > 0, totals[1], np.nan)
    return rates


def _column(experiment: Experiment, point: Point, stream: str, name: str) -> Ints:
    return np.asarray(experiment.steps(point.results[stream])[name].to_numpy(), np.int64)


def _pools(axes: Axes, x: Any, models: dict[Point, Ints]) -> None:
    shown = list(models.items())[:: -(-len(models) // 8)]
    for (point, model), colour in zip(
        shown, colormaps["viridis"](np.linspace(0, 0.9, len(shown))), strict=True
    ):
        size = np.maximum.accumulate(model) + 1  # a model is active in the step that starts it
        at = np.append(np.flatnonzero(np.diff(size, prepend=0)), len(x) - 1)
        axes.step(x[at], size[at], where="post", color=colour, lw=1, label=point.setting)
    plain_log(axes, "y")
    axes.set_ylabel("models")
    axes.set_title("The pool at each threshold", loc="left", y=1)
    axes.legend(ncols=1 + (len(shown) > 4), columnspacing=0.8, **LEGEND)


def _shares(axes: Axes, x: Any, counts: Ints, classes: list[Any]) -> None:
    """The commonest classes get a colour each, and the rest stay blank."""
    shown = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[: len(COLOURS)])[::-1]
    shares = [np.nan_to_num(rolling(counts[:, at], counts.sum(axis=1), 5)) for at in shown]
    colours = [COLOURS[0], "0.85"] if len(classes) == 2 else COLOURS
    gaps = np.diff(x, append=x[-1:])
    ends = x + np.minimum(gaps, 3 * np.sort(gaps)[len(gaps) // 2])  # a pause in the stream stays blank
    outline = np.column_stack([x, x, ends, ends]).ravel()
    heights = [np.outer(share, [0, 1, 1, 0]).ravel() for share in shares]
    bands = axes.stackplot(outline, heights, colors=colours, lw=0, antialiased=False, rasterized=True)
    axes.legend(bands[::-1], [legible(str(classes[at]), 22) for at in shown[::-1]], **LEGEND)
    axes.set(ylim=(0, 1), ylabel="share, last 5 steps")


def _active(axes: Axes, x: Any, counts: Ints, model: Ints, part: slice) -> None:
    label, heights = "model, in the\norder of starting", model[part] + 1
    if counts.shape[1] == 2 and part.start:  # on a whole stream, this order would fake a fit
        share = np.bincount(model, counts[:, 1]) / np.maximum(1, np.bincount(model, counts.sum(axis=1)))
        label, heights = "model, by its\nusual label share", share.argsort().argsort()[model[part]] + 1
    axes.plot(x[part], heights, ".", color=COLOURS[0], markersize=2.5)
    axes.margins(x=0)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.set_ylabel(label)
