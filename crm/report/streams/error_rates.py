"""Error rate against learner and threshold, a panel per airport or activity, as in the thesis's chapter 4."""

import math
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from crm.report.formats import significant
from crm.report.streams.evidence import Evidence
from crm.report.streams.metrics import ERROR_RATE, Metric
from crm.report.streams.series import Comparison, Point
from crm.report.streams.ticks import Axis, Group, arrange
from crm.report.style import Drawing, legible, set_title
from crm.report.tables import pages

PANELS_PER_PAGE = 10
MOST_PANELS = 20  # more are shown as their mean

MARKS: dict[str, dict[str, Any]] = {
    "single: one model for all rows": {"marker": "s", "markersize": 4.5, "linestyle": ""},
    "MACRO, fixed threshold": {"marker": "o", "markersize": 3.5, "linewidth": 1},
    "WERM, fixed weights": {"marker": "^", "markersize": 4, "linewidth": 1, "linestyle": (0, (3, 1))},
    "best in hindsight": {"marker": "o", "markersize": 8, "fillstyle": "none", "linestyle": "", "mew": 0.8},
    "chosen online": {"marker": "D", "markersize": 4, "linestyle": ""},
}
SINGLE, MACRO, WERM, BEST, SELECTED = MARKS.values()
WHISKER: dict[str, Any] = {"marker": "|", "markersize": 9, "linestyle": "", "mew": 0.8}
REFERENCE_LINES: dict[str, Any] = {"majority": (0, (6, 2)), "no-change": (0, (1, 1.5))}


def error_rate_figures(evidence: Evidence) -> Iterator[Drawing]:
    """A figure per distance and feedback, in pages where there are many panels."""
    for comparison in sorted(evidence.comparisons, key=lambda found: found.feedback):  # delayed first
        panels = comparison.panels if len(comparison.panels) <= MOST_PANELS else {"All": comparison.streams}
        paged = pages(panels, PANELS_PER_PAGE)
        for distance in dict.fromkeys(series.distance for series in comparison.series) or [""]:
            what = f"{comparison.feedback} feedback"
            what = f"{distance} distance, {what}" if distance else what
            stem = "".join(c for c in distance if c not in "/\\:") or "baselines"
            for number, page in enumerate(paged, 1):
                figure = _figure(evidence, comparison, arrange(comparison, distance), page)
                set_title(figure, evidence.experiment.manifest.description, what)
                name = f"errors-{stem}-{comparison.feedback}" + (f"-{number}" if len(paged) > 1 else "")
                yield Drawing(name, figure, f"{comparison.metric.name.capitalize()}: {what}.")


def _figure(evidence: Evidence, comparison: Comparison, axis: Axis, panels: dict[str, list[str]]) -> Figure:
    columns = 2 if len(panels) > 4 and axis.span < 20 else 1
    lines = -(-len(panels) // columns)
    width = min(40, max(6.8, columns * (1.3 + 0.24 * axis.span)))
    height = 1.2 + max(2, 1.55 * lines) + 0.048 * max(map(len, axis.labels.values()), default=0)
    figure = Figure(figsize=(width, height), layout="constrained")
    for position, (panel, streams) in enumerate(panels.items()):
        axes = figure.add_subplot(lines, columns, position + 1)
        for group in axis.groups:
            _draw(axes, evidence, group, streams)
        _references(
            axes,
            {n: p.percent(streams) for n, p in comparison.references.items() if p.on(streams)},
            comparison.metric,
        )
        heading = legible(panel, int(9 * width / columns))
        heading += f" (mean of {len(streams)})" if len(streams) > 1 else ""
        axes.set_title(heading, loc="left", fontweight="bold", pad=3, y=1)
        axes.set_ylabel("" if position % columns else comparison.metric.heading)
        axes.grid(axis="y")
        axes.set_axisbelow(True)
        axes.set_xlim(-0.7, axis.span + 0.9)
        labels = axis.labels if position + columns >= len(panels) else {}
        axes.set_xticks(list(labels), list(labels.values()), rotation=60, ha="right", rotation_mode="anchor")
        axes.vlines(
            list(axis.labels), 0, -0.025, "black", lw=0.6, clip_on=False, transform=axes.get_xaxis_transform()
        )
    _legend(figure, axis)
    return figure


def _legend(figure: Figure, axis: Axis) -> None:
    drawn = {(line.get_marker(), line.get_fillstyle()) for axes in figure.axes for line in axes.lines}
    marks = {name: m for name, m in MARKS.items() if (m["marker"], m.get("fillstyle", "full")) in drawn}
    paired = {group.single is not None for group in axis.groups if group.series}
    meanings = [
        text for has, text in [(True, "the difference from single"), (False, "the value")] if has in paired
    ]
    if meanings:
        marks[f"95% interval of {', or without one of '.join(meanings)}"] = WHISKER
    if marks:
        handles = [Line2D([], [], color="0.25", label=label, **mark) for label, mark in marks.items()]
        layout: dict[str, Any] = {"ncols": 3, "columnspacing": 1.2, "handletextpad": 0.4, "alignment": "left"}
        figure.legend(handles=handles, loc="outside lower center", **layout)


def _draw(axes: Axes, evidence: Evidence, group: Group, streams: list[str]) -> None:
    values = {point: point.percent(streams) for point in group.places if point.on(streams)}

    def plot(points: list[Any], mark: dict[str, Any]) -> None:
        if shown := [point for point in points if point in values]:
            axes.plot(
                [group.places[p] for p in shown], [values[p] for p in shown], color=group.colour, **mark
            )

    plot([group.single], SINGLE)
    if group.single in values:
        places = list(group.places.values())
        axes.hlines(values[group.single], places[0], places[-1] + 0.3, group.colour, lw=0.6, alpha=0.45)
    for series in group.series:
        plot(series.fixed, MACRO if series.family == "macro" else WERM)
        plot([series.best(streams)] if len(series.fixed) > 1 else [], BEST)
        plot(series.selected, SELECTED)
    whiskers = {point: _whisker(evidence, point, streams) for point in values}
    if whiskers:
        lows, highs = zip(*whiskers.values(), strict=True)
        axes.vlines([group.places[point] for point in whiskers], lows, highs, group.colour, lw=0.8)
    style: dict[str, Any] = {"ha": "center", "va": "top", "size": 6, "color": "0.2", "in_layout": False}
    for point, value in values.items():
        axes.text(
            group.places[point],
            0.99,
            _short(value, evidence.metric),
            transform=axes.get_xaxis_transform(),
            **style,
        )


def _short(value: float, metric: Metric) -> str:
    return f"{value:.1f}" if metric == ERROR_RATE else significant(value)


def _whisker(evidence: Evidence, point: Point, streams: list[str]) -> tuple[float, float]:
    """A whisker that misses the single model's line shows a difference that chance does not explain."""
    value, scale = point.percent(streams), point.metric.scale
    found = evidence.gap(point, point.single, streams) if point.single else evidence.rate(point, streams)
    if point.variant.distance is None or math.isnan(found.low):
        return value, value
    return max(0, value + scale * (found.low - found.value)), value + scale * (found.high - found.value)


def _references(axes: Axes, values: dict[str, float], metric: Metric) -> None:
    """Lines named in the right margin. One so far above that it would flatten the rest is only named."""
    low, high = axes.get_ylim() if axes.lines else (0, math.inf)
    for name, value in values.items():
        if value < high + (high - low):
            axes.axhline(
                value, color="0.35", linewidth=0.8, linestyle=REFERENCE_LINES.get(name, "-"), label=name
            )
    low, high = axes.get_ylim()
    span, floor = high - low, -math.inf
    axes.set_ylim(max(low, -0.05 * span), high + 0.1 * span)  # with room for the row of numbers
    axes.set_yticks([tick for tick in axes.get_yticks() if max(low, 0) <= tick <= high])
    for name, value in sorted(values.items(), key=lambda item: item[1]):
        floor = max(min(value, high), floor + 0.11 * span)
        text = f"{legible(name, 40)} {_short(value, metric)}" + (" ↑" if value > high else "")
        where = axes.get_yaxis_transform()
        axes.text(1.008, floor, text, transform=where, va="center", size=6.5, color="0.25")
