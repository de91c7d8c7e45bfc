"""Drawing an `ErrorChart`. Its text is measured, to fit one column of a paper as well as a screen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from crm.report.comparison import Candidate
from crm.report.labels import Labels
from crm.report.marks import Mark, learner_marks
from crm.report.streams.error_rates import ErrorChart, Stretch
from crm.report.style import STYLE, Drawing, fitted_legend, legible, text_width, wrapped
from crm.report.tables import significant

SINGLE: Mark = {"marker": "s", "markersize": 4, "linestyle": ""}
MACRO: Mark = {"marker": "o", "markersize": 3.2, "linewidth": 0.9}
WERM: Mark = {"marker": "^", "markersize": 3.8, "linewidth": 0.9}
ONLINE: Mark = {"marker": "D", "markersize": 3.6, "linestyle": ""}
BEST: Mark = {"marker": "o", "markersize": 7.5, "markerfacecolor": "none", "linestyle": ""}
WHISKER: Mark = {"marker": "|", "markersize": 8, "linestyle": ""}
BASELINE_DASHES: dict[str, Any] = {"majority": (0, (7, 2.5)), "no-change": (0, (1, 1.5))}
OTHER_DASHES = ((0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (5, 1.5, 1, 1.5, 1, 1.5)))

PAGE_WIDTH = 6.8  # inches
SMALLEST = 5.0  # points, of a tick's label
LINE = 1.12  # the room that a line of text needs, over its size


@dataclass(frozen=True)
class Layout:
    """What `crm plot` can ask of a figure. A size that is `None` is chosen to suit it."""

    width: float | None = None  # inches
    height: float | None = None
    font_size: float = STYLE["font.size"]  # points
    title: bool = True
    rename: Callable[[str], str] = str


def drawn(chart: ErrorChart, layout: Layout | None = None) -> Drawing:
    return Drawing(chart.name, _Painter(chart, layout or Layout()).figure(), chart.caption)


class _Painter:
    def __init__(self, chart: ErrorChart, layout: Layout) -> None:
        self.chart = chart
        self.layout = layout
        self.measure = chart.comparison.target.error
        self.labels = Labels(chart.comparison, layout.rename)
        self.small = layout.font_size * STYLE["xtick.labelsize"] / STYLE["font.size"]
        self.span = max(chart.places.values(), default=0) + 1.4
        self.legend: dict[str, Mark] = {}
        self.off_scale: dict[Candidate, int] = dict.fromkeys(chart.baselines, 0)  # in how many panels
        other_dashes = cycle(OTHER_DASHES)
        self.baseline_marks: dict[Candidate, Mark] = {
            one: {"color": "0.3", "lw": 0.8, "ls": BASELINE_DASHES.get(one.name) or next(other_dashes)}
            for one in chart.baselines
        }

    def figure(self) -> Figure:
        panels = self.chart.panels
        across = 2 if len(panels) > 4 and self._fits_twice() else 1
        down = math.ceil(len(panels) / across)
        width = self.layout.width or min(40, max(PAGE_WIDTH, across * (0.7 + 0.24 * self.span)))
        figure = Figure(figsize=(width, 4 + 2 * down))
        figure.set_layout_engine("constrained", h_pad=0.025, w_pad=0.025, hspace=0.01, wspace=0.03)
        for position, streams in enumerate(panels.values()):
            axes = figure.add_subplot(down, across, position + 1)
            self._panel(axes, streams)
            if not position % across:
                label = "error (%)" if self.measure.is_rate else self.measure.short_label
                axes.set_ylabel(self.layout.rename(label), size=self.small, labelpad=2)

        # How much text fits depends on the room that the y-axes leave.
        engine: Any = figure.get_layout_engine()
        engine.execute(figure)
        room = 72 * width * figure.axes[0].get_position().width
        ticks, size = self._ticks(room / self.span)
        for position, (axes, (name, streams)) in enumerate(zip(figure.axes, panels.items(), strict=True)):
            self._heading(axes, name, streams, room)
            self._numbers(axes, streams, room / self.span)
            if position + across >= len(panels):
                axes.set_xticks(list(ticks), list(ticks.values()), rotation=90, size=size)

        panel_height = max(1.7 / down, min(1.45, 0.62 + 0.12 * width / across)) * self.small / 7
        tick_height = max((text_width(label, size) for label in ticks.values()), default=0) / 72
        height = down * panel_height + tick_height + self._title(figure) + self._legend(figure) + 0.2
        figure.set_size_inches(width, self.layout.height or height)
        return figure

    def _fits_twice(self) -> bool:
        """Whether two panels side by side have room for their ticks' labels."""
        if self.layout.width is None:
            return self.span < 20
        return 72 * (self.layout.width - 0.7) / 2 >= self.span * LINE * SMALLEST

    def _panel(self, axes: Axes, streams: list[str]) -> None:
        places = self.chart.places
        marks = learner_marks(self.chart.comparison)
        for stretch in self.chart.stretches:
            self._stretch(axes, stretch, streams, marks[stretch.learner])
        for candidate, mark in self.chart.own.items():
            if candidate.on(streams):
                axes.plot(places[candidate], candidate.error(streams), **mark, zorder=4)
                axes.axhline(candidate.error(streams), color=mark["color"], lw=1.1, zorder=1.5)
        self._baselines(axes, streams)
        axes.grid(axis="y")
        axes.set_axisbelow(True)
        axes.set_xlim(-0.7, self.span - 0.7)
        axes.set_xticks([])
        axes.tick_params(labelsize=self.small, length=2, width=0.6, pad=2)
        axes.tick_params("x", length=0, pad=4)
        # Real ticks would cost far more time in the panels that have no labels.
        where = axes.get_xaxis_transform()
        axes.scatter(
            list(places.values()),
            [0] * len(places),
            4,
            "black",
            marker=3,
            lw=0.6,
            transform=where,
            clip_on=False,
        )

    def _stretch(self, axes: Axes, stretch: Stretch, streams: list[str], look: Mark) -> None:
        places = self.chart.places
        values = {one: one.error(streams) for one in stretch.candidates if one.on(streams)}

        def plot(candidates: Sequence[Candidate | None], mark: Mark, meaning: str) -> None:
            if shown := [candidate for candidate in candidates if candidate and candidate in values]:
                x = [places[candidate] for candidate in shown]
                axes.plot(x, [values[candidate] for candidate in shown], mew=0.8, **look | mark)
                self.legend[meaning] = {"color": "0.25", "mew": 0.8} | mark

        plot([stretch.single], SINGLE, "single model")
        if stretch.single and stretch.single in values:
            ends = places[stretch.single], places[stretch.candidates[-1]] + 0.4
            axes.hlines(values[stretch.single], *ends, look["color"], lw=0.6, alpha=0.55)
        for grid in stretch.grids:
            if grid.family == "macro":
                plot(grid.fixed, MACRO, "MACRO, fixed threshold")
            else:
                plot(grid.fixed, WERM, "WERM, fixed weights")
            if len(grid.fixed) > 1:
                plot([grid.pick(streams)], BEST, "best in hindsight")
            plot(grid.selected, ONLINE, "chosen online")
        plot(stretch.across, ONLINE, "chosen online")

        whiskers = {places[one]: self._whisker(one, streams) for one in values if one is not stretch.single}
        if whiskers := {place: ends for place, ends in whiskers.items() if not math.isnan(ends[0])}:
            lows, highs = zip(*whiskers.values(), strict=True)
            axes.vlines(list(whiskers), lows, highs, look["color"], lw=0.7, zorder=1.8)
            meaning = "95% interval of the gap to SR" if stretch.single else "95% interval"
            self.legend[meaning] = {"color": "0.25", "mew": 0.7} | WHISKER

    def _whisker(self, candidate: Candidate, streams: list[str]) -> tuple[float, float]:
        """A whisker that misses the single model's line shows a difference that chance does not explain."""
        found = (
            candidate.minus(candidate.single, streams) if candidate.single else candidate.interval(streams)
        )
        shift = candidate.error(streams) - self.measure.scale * found.value
        return max(shift + self.measure.scale * found.low, 0), shift + self.measure.scale * found.high

    def _baselines(self, axes: Axes, streams: list[str]) -> None:
        """One so far above that it would flatten the rest is left out."""
        low, high = axes.get_ylim() if axes.lines else (0, math.inf)
        for baseline, mark in self.baseline_marks.items():
            if baseline.error(streams) < high + (high - low):
                axes.axhline(baseline.error(streams), zorder=1.5, **mark)
            elif baseline.on(streams):
                self.off_scale[baseline] += 1
        axes.margins(y=0.09)
        low, high = axes.get_ylim()
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(low, high)
        axes.set_yticks([tick for tick in ticks if max(low, 0) <= tick <= high])
        axes.set_ylim(low, high)

    def _ticks(self, pitch: float) -> tuple[dict[float, str], float]:
        """The labels by place, and their size. Where even the smallest do not fit, thresholds are skipped."""
        size = min(self.small, max(SMALLEST, pitch / LINE))
        places = self.chart.places
        ticks: dict[float, str] = {}
        order = {"single": 0, "online": 1}
        for one in sorted(
            places, key=lambda one: (one not in self.chart.own, order.get(one.variant.role, 2))
        ):
            if all(abs(places[one] - place) * pitch >= 0.99 * LINE * size for place in ticks):
                ticks[places[one]] = legible(self.labels.short(one), 44)
        return dict(sorted(ticks.items())), size

    def _heading(self, axes: Axes, panel: str, streams: list[str], room: float) -> None:
        """The panel's name, and as much as fits of how many streams it has and of the baselines' errors."""
        name = self.layout.rename(panel)
        size = self.layout.font_size
        longest = max(text_width(legible(one), size, "bold") for one in self.chart.panels)
        count = f"mean of {len(streams)}" if longest + 8 * size < room else len(streams)
        texts = [legible(f"{name} ({count})")] if len(streams) > 1 else []
        texts += [legible(name, most) for most in range(60, 1, -1)]
        text = next((text for text in texts if text_width(text, size, "bold") < room), texts[-1])
        axes.set_title(text, loc="left", fontweight="bold", size=size, pad=2.5, y=1)
        levels = ";  ".join(
            f"{legible(self.labels.short(one), 40)} {self._number(one.error(streams))}"
            for one in self.chart.baselines
            if one.on(streams)
        )
        if text_width(text, size, "bold") + text_width(levels, self.small) + 2 * size < room:
            axes.set_title(levels, loc="right", size=self.small, color="0.25", pad=2.5, y=1)

    def _numbers(self, axes: Axes, streams: list[str], pitch: float) -> None:
        """Each result's value above it, where there is room."""
        size = self.small - 1
        numbers = {
            x: self._number(one.error(streams)) for one, x in self.chart.places.items() if one.on(streams)
        }
        if not numbers or max(text_width(text, size) for text in numbers.values()) + 2 > pitch:
            return
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.14 * (high - low))
        style: dict[str, Any] = {
            "ha": "center",
            "va": "top",
            "size": size,
            "color": "0.2",
            "in_layout": False,
        }
        for place, text in numbers.items():
            axes.text(place, 0.99, text, transform=axes.get_xaxis_transform(), **style)

    def _number(self, value: float) -> str:
        return f"{value:.1f}" if self.measure.is_rate else significant(value)

    def _title(self, figure: Figure) -> float:
        """Returns its height in inches."""
        if not self.layout.title:
            return 0
        size = self.small
        room = 72 * figure.get_figwidth() - size
        lines = (wrapped(legible(self.layout.rename(line), 200), size, room) for line in self.chart.title)
        return figure.suptitle("\n".join(lines), size=size).get_window_extent().height / figure.dpi + 0.05

    def _legend(self, figure: Figure) -> float:
        """It lies below the panels. Returns its height in inches."""
        entries = list(self.legend.items())
        for baseline, mark in self.baseline_marks.items():
            label = self.labels.short(baseline)
            if panels := self.off_scale[baseline]:
                label += " (off the scale)" if panels == len(self.chart.panels) else " (partly off the scale)"
            entries.append((label, mark))
        entries += [(self.labels.short(one), mark | {"lw": 1.1}) for one, mark in self.chart.own.items()]
        if not entries:
            return 0
        handles = [Line2D([], [], **mark) for _, mark in entries]
        labels = [
            legible(self.layout.rename(label) if label in self.legend else label) for label, _ in entries
        ]
        legend = fitted_legend(figure, handles, labels, self.small - 0.5)
        return legend.get_window_extent().height / figure.dpi
