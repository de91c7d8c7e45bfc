"""Error rate against learner and threshold, a panel per airport or activity, as in the thesis's chapter 4."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from crm.experiment.measures import Measure
from crm.report.comparison import Candidate, Comparison, Grid
from crm.report.names import thesis_label
from crm.report.style import COLOURS, Drawing, legible, set_title
from crm.report.tables import pages, significant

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


@dataclass
class Stretch:
    """One learner's stretch of the axis."""

    colour: str
    single: Candidate | None
    grids: list[Grid]
    places: dict[Candidate, float] = field(default_factory=dict)


@dataclass
class Axis:
    """Where each result stands along the x-axis, and its label."""

    stretches: list[Stretch] = field(default_factory=list)
    labels: dict[float, str] = field(default_factory=dict)  # by place

    @property
    def span(self) -> float:
        return max(self.labels, default=0)


def _arrange(comparison: Comparison, distance: str) -> Axis:
    """Each learner's single model, then for each of its grids the fixed settings and the online rules."""
    axis = Axis()
    place = 0.0
    for learner, colour in zip(comparison.learners, cycle(COLOURS)):
        grids = [one for one in comparison.grids if (one.learner, one.distance) == (learner, distance)]
        stretch = Stretch(colour, comparison.singles.get(learner), grids)
        runs = [[stretch.single]] if stretch.single else []
        runs += [run for grid in grids for run in (grid.fixed, grid.selected) if run]
        for run in runs:
            for candidate in run:
                name = legible(candidate.name, 90)
                label = thesis_label(candidate.variant)
                stretch.places[candidate] = place
                axis.labels[place] = f"{name} ({label})" if label else name
                place += 1
            place += 0.25
        if runs:
            axis.stretches.append(stretch)
            place += 0.6
    return axis


def error_rate_figures(found: Sequence[Comparison]) -> Iterator[Drawing]:
    """A figure per distance and feedback, in pages where there are many panels."""
    for comparison in sorted(found, key=lambda one: one.feedback):  # delayed first
        panels = comparison.panels if len(comparison.panels) <= MOST_PANELS else {"All": comparison.streams}
        paged = pages(panels, PANELS_PER_PAGE)
        for distance in dict.fromkeys(grid.distance for grid in comparison.grids) or [""]:
            what = f"{comparison.feedback} feedback"
            what = f"{distance} distance, {what}" if distance else what
            stem = "".join(c for c in distance if c not in "/\\:") or "baselines"
            for number, page in enumerate(paged, 1):
                figure = _figure(comparison, _arrange(comparison, distance), page)
                set_title(figure, comparison.experiment.manifest.description, what)
                name = f"errors-{stem}-{comparison.feedback}" + (f"-{number}" if len(paged) > 1 else "")
                yield Drawing(name, figure, f"{comparison.target.error.name.capitalize()}: {what}.")


def _figure(comparison: Comparison, axis: Axis, panels: dict[str, list[str]]) -> Figure:
    measure = comparison.target.error
    across = 2 if len(panels) > 4 and axis.span < 20 else 1
    down = math.ceil(len(panels) / across)
    width = min(40, max(6.8, across * (1.3 + 0.24 * axis.span)))
    height = 1.2 + max(2, 1.55 * down) + 0.048 * max(map(len, axis.labels.values()), default=0)
    figure = Figure(figsize=(width, height), layout="constrained")
    for position, (panel, streams) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, position + 1)
        for stretch in axis.stretches:
            _draw(axes, stretch, streams, measure)
        references = {
            name: one.error(streams) for name, one in comparison.references.items() if one.on(streams)
        }
        _references(axes, references, measure)
        heading = legible(panel, int(9 * width / across))
        heading += f" (mean of {len(streams)})" if len(streams) > 1 else ""
        axes.set_title(heading, loc="left", fontweight="bold", pad=3, y=1)
        axes.set_ylabel("" if position % across else measure.label)
        axes.grid(axis="y")
        axes.set_axisbelow(True)
        axes.set_xlim(-0.7, axis.span + 0.9)
        labels = axis.labels if position + across >= len(panels) else {}
        axes.set_xticks(list(labels), list(labels.values()), rotation=60, ha="right", rotation_mode="anchor")
        axes.vlines(
            list(axis.labels), 0, -0.025, "black", lw=0.6, clip_on=False, transform=axes.get_xaxis_transform()
        )
    _legend(figure, axis)
    return figure


def _legend(figure: Figure, axis: Axis) -> None:
    drawn = {(line.get_marker(), line.get_fillstyle()) for axes in figure.axes for line in axes.lines}
    marks = {name: m for name, m in MARKS.items() if (m["marker"], m.get("fillstyle", "full")) in drawn}
    paired = {stretch.single is not None for stretch in axis.stretches if stretch.grids}
    meanings = [
        text for has, text in [(True, "the difference from single"), (False, "the value")] if has in paired
    ]
    if meanings:
        marks[f"95% interval of {', or without one of '.join(meanings)}"] = WHISKER
    if marks:
        handles = [Line2D([], [], color="0.25", label=label, **mark) for label, mark in marks.items()]
        layout: dict[str, Any] = {"ncols": 3, "columnspacing": 1.2, "handletextpad": 0.4, "alignment": "left"}
        figure.legend(handles=handles, loc="outside lower center", **layout)


def _draw(axes: Axes, stretch: Stretch, streams: list[str], measure: Measure) -> None:
    values = {candidate: candidate.error(streams) for candidate in stretch.places if candidate.on(streams)}

    def plot(candidates: list[Any], mark: dict[str, Any]) -> None:
        if shown := [candidate for candidate in candidates if candidate in values]:
            places = [stretch.places[candidate] for candidate in shown]
            axes.plot(places, [values[candidate] for candidate in shown], color=stretch.colour, **mark)

    plot([stretch.single], SINGLE)
    if stretch.single in values:
        places = list(stretch.places.values())
        axes.hlines(values[stretch.single], places[0], places[-1] + 0.3, stretch.colour, lw=0.6, alpha=0.45)
    for grid in stretch.grids:
        plot(grid.fixed, MACRO if grid.family == "macro" else WERM)
        if len(grid.fixed) > 1:
            plot([grid.pick(streams)], BEST)
        plot(grid.selected, SELECTED)
    whiskers = {candidate: _whisker(candidate, streams) for candidate in values}
    if whiskers:
        lows, highs = zip(*whiskers.values(), strict=True)
        axes.vlines([stretch.places[one] for one in whiskers], lows, highs, stretch.colour, lw=0.8)
    style: dict[str, Any] = {"ha": "center", "va": "top", "size": 6, "color": "0.2", "in_layout": False}
    for candidate, value in values.items():
        where = axes.get_xaxis_transform()
        axes.text(stretch.places[candidate], 0.99, _short(value, measure), transform=where, **style)


def _short(value: float, measure: Measure) -> str:
    return f"{value:.1f}" if measure.is_rate else significant(value)


def _whisker(candidate: Candidate, streams: list[str]) -> tuple[float, float]:
    """A whisker that misses the single model's line shows a difference that chance does not explain."""
    value = candidate.error(streams)
    scale = candidate.comparison.target.error.scale
    found = candidate.minus(candidate.single, streams) if candidate.single else candidate.interval(streams)
    if candidate.variant.distance is None or math.isnan(found.low):
        return value, value
    return max(0, value + scale * (found.low - found.value)), value + scale * (found.high - found.value)


def _references(axes: Axes, values: dict[str, float], measure: Measure) -> None:
    """Lines named in the right margin. One so far above that it would flatten the rest is only named."""
    low, high = axes.get_ylim() if axes.lines else (0, math.inf)
    for name, value in values.items():
        if value < high + (high - low):
            axes.axhline(
                value, color="0.35", linewidth=0.8, linestyle=REFERENCE_LINES.get(name, "-"), label=name
            )
    low, high = axes.get_ylim()
    span = high - low
    floor = -math.inf
    axes.set_ylim(max(low, -0.05 * span), high + 0.1 * span)  # with room for the row of numbers
    axes.set_yticks([tick for tick in axes.get_yticks() if max(low, 0) <= tick <= high])
    for name, value in sorted(values.items(), key=lambda item: item[1]):
        floor = max(min(value, high), floor + 0.11 * span)
        text = f"{legible(name, 40)} {_short(value, measure)}" + (" ↑" if value > high else "")
        where = axes.get_yaxis_transform()
        axes.text(1.008, floor, text, transform=where, va="center", size=6.5, color="0.25")
