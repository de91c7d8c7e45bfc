"""The figures and the page of an experiment on the mixing bounds."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crm.experiment.results import Experiment, Result
from crm.report.names import Lines, by_name
from crm.report.page import Page, Section
from crm.report.style import COLOURS, Drawing, plain_log, set_title
from crm.report.theory.tables import bound_tables, measure, panels, true_gap

MARKERS = "osD^v<>"
PALETTE = (*COLOURS, "#8C564B")
PANELS = 9  # in one figure
TOP = 5  # of the axis of bounds; those above 1 say nothing
GAP = "True gap, 1 − δ quantile"
MEANING = (
    "The gap is the most by which any hypothesis's true error exceeds its measured one. Coverage is the "
    'share of simulated paths on which a bound held. "None" means that δ is too small for the mixing rate, '
    "or that there are too few samples. In the grey band a bound is vacuous."
)


def report_bounds(experiment: Experiment) -> Page:
    results = by_name(experiment)
    figures = list(_figures(experiment, results) if results else [])
    section = Section("Bounds and the true gap", [MEANING], figures, list(bound_tables(experiment)))
    return Page(list(_verdict(experiment.manifest.results)), [section])


def _verdict(results: Sequence[Result]) -> Iterator[str]:
    for prefix, what in (("", "bounds"), ("iid_", "bounds that ignore the dependence")):
        if useful := [result for result in results if measure(result, f"{prefix}bound") < 1]:
            worst = min(measure(result, f"{prefix}coverage") for result in useful)
            percent = int(1000 * worst + 1e-6) / 10  # rounded down, so that 100 means all
            yield f"Of the {what}, {len(useful):,} are below 1. Their lowest coverage is {percent:g}%."
        elif not prefix:
            yield "No bound is below 1 at these sizes."


def _style(position: int, own: dict[str, Result]) -> dict[str, Any]:
    if next(iter(own.values())).variant.method == "as-if-iid":
        return {"color": "0.5", "linestyle": "--", "linewidth": 1, "marker": "x", "markersize": 3}
    colour, marker = PALETTE[position % len(PALETTE)], MARKERS[(position + position // 7) % len(MARKERS)]
    return {"color": colour, "linewidth": 1, "marker": marker, "markersize": 2.8}


def _log_x(axes: Axes) -> None:
    plain_log(axes, "x")
    axes.xaxis.set_major_formatter(lambda value, _: _short(value))
    axes.grid(axis="y")


def _short(value: float) -> str:
    unit, letter = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / unit:g}{letter}"


def _draw(axes: Axes, results: Lines, streams: Sequence[str], x: Sequence[float], floor: float) -> None:
    for position, (name, own) in enumerate(results.items()):
        bounds = [measure(own.get(stream), "bound", "iid_bound") for stream in streams]
        axes.plot(x, bounds, label=name, **_style(position, own))
    gaps = [true_gap(own.get(stream) for own in results.values()) for stream in streams]
    axes.plot(x, gaps, color="0.1", linewidth=1.7, marker="o", markersize=3, label=GAP)
    if not any(measure(own.get(stream), "bound") < TOP for own in results.values() for stream in streams):
        axes.text(
            0.5, 0.98, "no theorem says anything", transform=axes.transAxes, ha="center", va="top", size=7
        )
    axes.axhspan(1, TOP, color="0.93", linewidth=0, zorder=0)
    axes.set_ylim(floor, TOP)
    plain_log(axes, "y")
    _log_x(axes)


def _finish(figure: Figure, experiment: Experiment) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    set_title(figure, experiment.manifest.description)
    return figure


def _figures(experiment: Experiment, results: Lines) -> Iterator[Drawing]:
    chains, everything = list(panels(experiment).items()), experiment.manifest.results
    floor = (
        min([0.1, *(gap for result in everything if (gap := measure(result, "gap_quantile")) > 1e-9)]) / 1.5
    )
    for page, start in enumerate(range(0, len(chains), PANELS), 1):
        shown = chains[start : start + PANELS]
        columns = min(3, len(shown))
        rows = math.ceil(len(shown) / columns)
        figure = Figure(figsize=(7, 1 + 2.1 * rows), layout="constrained")
        for at, (panel, streams) in enumerate(shown):
            axes = figure.add_subplot(rows, columns, at + 1, title=panel[0].upper() + panel[1:])
            _draw(axes, results, streams, [experiment.streams[stream].steps for stream in streams], floor)
            axes.set(xlabel="Samples T", ylabel="" if at % columns else "True less measured error")
        name = f"bounds-by-samples-{page}" if page > 1 else "bounds-by-samples"
        yield Drawing(name, _finish(figure, experiment), "Each bound and the true gap against T.")

    size = max(stream.steps for stream in experiment.manifest.streams)
    times = {
        r.stream: time
        for r in everything
        if (time := r.measures["mixing_time"]) and r.measures["samples"] == size
    }
    if times:
        streams = sorted(times, key=times.__getitem__)
        x = [times[stream] for stream in streams]
        figure = Figure(figsize=(7, 3.3), layout="constrained")
        left, right = figure.subplots(1, 2)
        _draw(left, results, streams, x, floor)
        for position, own in enumerate(results.values()):
            right.plot(
                x, [measure(own.get(s), "coverage", "iid_coverage") for s in streams], **_style(position, own)
            )
        _log_x(right)
        for axes in (left, right):
            axes.set_xticks(x[:: 1 + len(x) // 8])
        left.set(title=f"Bounds at T = {size:,}", xlabel="Mixing time", ylabel="True less measured error")
        right.set(title="Coverage", xlabel="Mixing time", ylabel="Share of paths", ylim=(-0.03, 1.03))
        caption = "The same against the mixing time at the largest T, and how often each bound held."
        yield Drawing("bounds-by-mixing-time", _finish(figure, experiment), caption)
