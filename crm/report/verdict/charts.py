"""The figures that are drawn from profiles alone. They are narrow, so that a phone shows each whole."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from crm.experiment.measures import LOG_LOSS, Measure
from crm.experiment.profiles import Curve, Excerpt, Profile
from crm.methods.base import Importance
from crm.report.marks import Mark
from crm.report.streams.timeline import date_ticks, rolling
from crm.report.style import COLOURS, NARROW, Drawing, legible
from crm.report.verdict.advice import Verdict
from crm.report.verdict.words import figure as written

GREY = "0.62"
MOST_BARS = 10
FEWEST_IN_BIN = 30  # rows, of a point of the calibration curve


class Bar(NamedTuple):
    label: str
    length: float
    words: str  # at its end
    highlighted: bool = True


def titled_axes(title: str, height: float = 2.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(NARROW, height), layout="constrained")
    figure.suptitle(textwrap.fill(title, 46), x=0.02, ha="left", fontsize=8.5, fontweight="bold")
    axes = figure.add_subplot(axisbelow=True)
    axes.tick_params(labelsize=8)
    return figure, axes


def _bars(title: str, bars: Sequence[Bar]) -> Figure:
    figure, axes = titled_axes(title, 0.45 + 0.22 * len(bars))
    labels, lengths, words, _ = zip(*bars, strict=True)
    colours = [COLOURS[0] if bar.highlighted else GREY for bar in bars]
    axes.bar_label(axes.barh(range(len(bars)), lengths, 0.7, color=colours), words, padding=3)
    axes.set_yticks(range(len(bars)), labels)
    axes.set(xticks=[], ylim=(len(bars) - 0.5, -0.5), xlim=(0, max(lengths) or 1))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
    return figure


def ladder_picture(verdict: Verdict) -> Drawing:
    ranking = verdict.ranking
    measure = ranking.measure
    bars = []
    for method in ranking.candidates:
        loss = ranking.loss(method)
        bars.append(
            Bar(verdict.name(method).label, loss, written(measure, loss), method == verdict.recommended)
        )
    caption = "Shorter is better, and blue is the one to deploy."
    if measure == LOG_LOSS:
        caption += " The log loss is low when a method gives a high chance to what then happens."
    return Drawing("verdict", _bars(f"{measure.name.capitalize()} on the judged rows", bars), caption)


def losses_over_time(
    profiles: Mapping[str, Profile], measure: Measure, marks: Mapping[str, Mark]
) -> Iterator[Drawing]:
    first = next(iter(profiles.values()))
    rows = np.array(first.rows, float)
    if first.by_group or len(rows) < 3:
        return
    window = max(1, len(rows) // 20)
    figure, axes = titled_axes(f"{measure.name.capitalize()} over time", 2.9)
    for (name, profile), colour in zip(profiles.items(), cycle(COLOURS)):
        means = measure.from_mean(rolling(np.array(profile.losses), rows, window).clip(0))
        mark: Mark = {"lw": 1.2, "markevery": 0.2, "label": legible(name, 48), "color": colour}
        mark |= marks.get(name, {})
        axes.plot(rows.cumsum()[window - 1 :], means[window - 1 :], **mark)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="judged rows so far", ylim=(0, None))
    axes.grid(axis="y")
    wide = max(map(len, profiles)) > 22
    figure.legend(loc="outside lower center", ncols=1 if wide else 2, fontsize=8)
    caption = f"Each point is the mean over the last {rows[-window:].sum():,.0f} rows or so."
    yield Drawing("loss-over-time", figure, caption)


def forecast_picture(excerpt: Excerpt) -> Drawing:
    figure, axes = titled_axes(f"The last {len(excerpt.truth)} rows of {legible(excerpt.stream, 24)}", 2.9)
    x = np.arange(1 - len(excerpt.truth), 1) if excerpt.times is None else np.array(excerpt.times, "M8[s]")
    axes.fill_between(x, excerpt.low, excerpt.high, color=COLOURS[5], alpha=0.4, lw=0, label="90% interval")
    axes.plot(x, excerpt.forecast, color=COLOURS[0], lw=1, label="forecast")
    axes.plot(x, excerpt.truth, ".", color="0.1", markersize=2.5, label="truth")
    if excerpt.times is None:
        axes.set_xlabel("rows before the last")
    else:
        date_ticks(axes, 6)
    axes.margins(x=0.01)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, columnspacing=1, handlelength=1.4)
    return Drawing("forecast", figure, "The forecasts as they were made, and what came.")


def calibration_picture(curve: Curve, positive: str) -> Drawing:
    figure, axes = titled_axes("Can the chances be believed?")
    kept = [0]  # the cuts that leave enough rows between them
    least = max(FEWEST_IN_BIN, curve.rows // 200)
    for at, flagged in enumerate(curve.flagged):
        if least <= flagged <= curve.flagged[kept[-1]] - least:
            kept.append(at)
    rows, said, came = (
        -np.diff(np.array(own)[kept], append=0) for own in (curve.flagged, curve.expected, curve.hits)
    )
    top = min(100, 115 * max((said / rows).max(), (came / rows).max(), 0.01))
    axes.plot([0, top], [0, top], color=GREY, lw=1, linestyle="--")
    axes.plot(
        100 * said / rows, 100 * came / rows, "o-", color=COLOURS[0], lw=1.2, markersize=3, clip_on=False
    )
    axes.set(xlabel=f"chance given to {positive} (%)", ylabel="how often it came (%)")
    axes.set(xlim=(0, top), ylim=(0, top))
    return Drawing("calibration", figure, "The chances are right where the line lies on the diagonal.")


def threshold_picture(curve: Curve, positive: str) -> Drawing:
    figure, axes = titled_axes(f"What a threshold on the chance of {positive} catches")
    x = 100 * np.array(curve.thresholds)
    flagged = np.array(curve.flagged)
    hits = np.array(curve.hits)
    precision = 100 * hits / np.where(flagged >= min(10, flagged[0]), flagged, np.nan)
    axes.plot(x, precision, color=COLOURS[0], lw=1.2, label="flags that are right", clip_on=False)
    axes.plot(x, 100 * hits / hits[0], color=COLOURS[1], lw=1.2, label="caught", clip_on=False)
    if curve.chosen is not None:
        axes.axvline(x[curve.chosen], color="0.2", lw=1, linestyle="--", label="by your costs")
    axes.set(xlabel="threshold (%)", ylabel="%", xlim=(0, 100), ylim=(0, 100))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, columnspacing=1, handlelength=1.4)
    caption = "A higher threshold makes more of the flags right (precision), and catches fewer rows (recall)."
    return Drawing("precision-recall", figure, caption)


def importance_pictures(importances: Sequence[Importance], columns: Sequence[str]) -> Iterator[Drawing]:
    by_column: dict[str, float] = defaultdict(float)
    by_part: dict[str, float] = defaultdict(float)
    for one in importances:
        if one.column is not None and columns:  # a table with no features has a nameless column of zeros
            by_column[columns[one.column]] += one.share
        elif not one.history:
            by_column[f"({one.part})"] += one.share
        if one.history:
            by_part[one.part] += one.share
    for name, title, shares, caption in (
        (
            "columns",
            "Columns that mattered",
            by_column,
            "A column's share includes that of its earlier values.",
        ),
        ("history", "Parts of history that mattered", by_part, "The columns' earlier values count here too."),
    ):
        largest = sorted(shares.items(), key=lambda item: -item[1])[:MOST_BARS]
        bars = [Bar(legible(key, 32), share, f"{share:.1%}") for key, share in largest]
        if bars:
            yield Drawing(f"important-{name}", _bars(title, bars), caption)
