"""The figures and the page of an experiment on the mixing bounds."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crm.experiment.results import Experiment, Result
from crm.report.comparison import Candidate, candidates_of
from crm.report.page import Page, Section
from crm.report.style import COLOURS, Drawing, numbered, panel_grid, plain_log, set_title
from crm.report.tables import pages
from crm.report.theory.tables import bound_tables, chains, true_gap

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
    candidates = candidates_of(experiment)
    figures = list(_figures(experiment, candidates))
    section = Section(
        "Bounds and the true gap", [MEANING], figures, list(bound_tables(experiment, candidates))
    )
    return Page(list(_verdict(experiment.manifest.results)), [section])


def _verdict(results: Sequence[Result]) -> Iterator[str]:
    for prefix, what in (("", "bounds"), ("iid_", "bounds that ignore the dependence")):
        if useful := [result for result in results if result.value(f"{prefix}bound") < 1]:
            worst = min(result.value(f"{prefix}coverage") for result in useful)
            percent = int(1000 * worst + 1e-6) / 10  # rounded down, so that 100 means all
            yield f"Of the {what}, {len(useful):,} are below 1. Their lowest coverage is {percent:g}%."
        elif not prefix:
            yield "No bound is below 1 at these sizes."


def _style(position: int, candidate: Candidate) -> dict[str, Any]:
    if candidate.variant.method == "as-if-iid":
        return {"color": "0.5", "linestyle": "--", "linewidth": 1, "marker": "x", "markersize": 3}
    colour = PALETTE[position % len(PALETTE)]
    marker = MARKERS[(position + position // 7) % len(MARKERS)]
    return {"color": colour, "linewidth": 1, "marker": marker, "markersize": 2.8}


def _log_x(axes: Axes) -> None:
    plain_log(axes, "x")
    axes.xaxis.set_major_formatter(lambda value, _: _short(value))
    axes.grid(axis="y")


def _short(value: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


def _draw(
    axes: Axes, candidates: Sequence[Candidate], streams: Sequence[str], x: Sequence[float], floor: float
) -> None:
    for position, candidate in enumerate(candidates):
        bounds = [candidate.value(stream, "bound", "iid_bound") for stream in streams]
        axes.plot(x, bounds, label=candidate.name, **_style(position, candidate))
    gaps = [true_gap(candidates, stream) for stream in streams]
    axes.plot(x, gaps, color="0.1", linewidth=1.7, marker="o", markersize=3, label=GAP)
    if not any(candidate.value(stream, "bound") < TOP for candidate in candidates for stream in streams):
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


def _figures(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[Drawing]:
    if not candidates:
        return
    results = experiment.manifest.results
    gaps = (result.value("gap_quantile") for result in results)
    floor = min([0.1, *(gap for gap in gaps if gap > 1e-9)]) / 1.5
    for page, shown in enumerate(pages(chains(experiment), PANELS), 1):
        down, across = panel_grid(len(shown))
        figure = Figure(figsize=(7, 1 + 2.1 * down), layout="constrained")
        for at, (chain, streams) in enumerate(shown.items()):
            axes = figure.add_subplot(down, across, at + 1, title=chain[0].upper() + chain[1:])
            _draw(axes, candidates, streams, [experiment.streams[stream].steps for stream in streams], floor)
            axes.set(xlabel="Samples T", ylabel="" if at % across else "True less measured error")
        caption = "Each bound and the true gap against T."
        yield Drawing(numbered("bounds-by-samples", page), _finish(figure, experiment), caption)

    size = max(stream.steps for stream in experiment.manifest.streams)
    largest = (result for result in results if result.value("samples") == size)
    times = {result.stream: time for result in largest if (time := result.measures["mixing_time"])}
    if times:
        streams = sorted(times, key=times.__getitem__)
        x = [times[stream] for stream in streams]
        figure = Figure(figsize=(7, 3.3), layout="constrained")
        left, right = figure.subplots(1, 2)
        _draw(left, candidates, streams, x, floor)
        for position, candidate in enumerate(candidates):
            coverages = [candidate.value(stream, "coverage", "iid_coverage") for stream in streams]
            right.plot(x, coverages, **_style(position, candidate))
        _log_x(right)
        for axes in (left, right):
            axes.set_xticks(x[:: 1 + len(x) // 8])
        left.set(title=f"Bounds at T = {size:,}", xlabel="Mixing time", ylabel="True less measured error")
        right.set(title="Coverage", xlabel="Mixing time", ylabel="Share of paths", ylim=(-0.03, 1.03))
        caption = "The same against the mixing time at the largest T, and how often each bound held."
        yield Drawing("bounds-by-mixing-time", _finish(figure, experiment), caption)
