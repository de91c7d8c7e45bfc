"""The figures and the page of an experiment on simulated processes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from crm.experiment.results import Experiment
from crm.report.formats import Table
from crm.report.names import Lines, by_name
from crm.report.page import Page, Section
from crm.report.style import COLOURS, Drawing, plain_log, set_title
from crm.report.theory.tables import measure, risk_tables

BINS = 30  # of equal width on the page
TIMED = (
    "change-points",
    "drift",
    "drifting-logistic",
    "drifting-linear",
)  # their law follows the clock, so their axis is linear
GREYS = ("0.25", "0.65", "0.45")  # for single models
STAYS = 0.05  # an excess risk above this has not vanished
MEANING = (
    "Excess risk is the conditional risk of the hypothesis that a method chose, less that of the best one "
    "for the step. It is computed from the simulated process's law, not from the labels that were drawn."
)
CAPTIONS = {
    "oracle": "With a distance that reads the true law, which only a simulation can supply.",
    "practical": "The other methods. Of these, only change-points reads the true law.",
}


def report_processes(experiment: Experiment) -> Page:
    results = by_name(experiment)
    figures = list(_figures(experiment, results))
    sections = [
        Section("Excess risk", [MEANING], figures, list(risk_tables(experiment))),
        Section("MACRO's pool", tables=[table for table in [_pool_table(results)] if table.rows]),
    ]
    return Page(list(_verdict(results)), sections)


def _singles(results: Lines) -> Lines:
    """The results of one model on all rows, which is ERM."""
    return {name: own for name, own in results.items() if next(iter(own.values())).variant.role == "single"}


def _verdict(results: Lines) -> Iterator[str]:
    for name, own in _singles(results).items():
        risks = {stream: measure(result, "excess_risk") for stream, result in own.items()}
        for side, above in (("at most", False), ("above", True)):
            if streams := ", ".join(stream for stream, risk in risks.items() if (risk > STAYS) == above):
                yield f"{name}'s excess risk ends {side} {STAYS} on these simulated processes: {streams}."
    if not _singles(results):
        yield "These processes are simulated. Add `single` to the methods to compare with ERM."


def _pool_table(results: Lines) -> Table:
    sizes = ("pool_at_least", "pool", "pool_at_most")
    return Table(
        "The final number of models between the covering numbers of Lemma 3.8.6, as means over the seeds.",
        ["Process", "Method", "N(ε)", "Models", "N(ε/2)"],
        [
            [stream, name, *(measure(result, size) for size in sizes)]
            for name, own in results.items()
            for stream, result in own.items()
            if sizes[0] in result.measures
        ],
    )


def _figures(experiment: Experiment, results: Lines) -> Iterator[Drawing]:
    """A figure for each kind of distance, with ERM in all. A rule stands for a practical distance's grid."""
    baseline = _singles(results)
    variants = {
        name: next(iter(own.values())).variant for name, own in results.items() if name not in baseline
    }
    chosen = {(v.family, v.distance) for v in variants.values() if v.rule}
    groups = {
        "oracle": [name for name, v in variants.items() if v.distance == "oracle"],
        "practical": [
            name
            for name, v in variants.items()
            if v.distance != "oracle" and (v.rule or (v.family, v.distance) not in chosen)
        ],
    }
    if baseline and not variants:
        yield Drawing("excess-risk", _figure(experiment, baseline), "ERM alone.")
    for group, names in groups.items():
        for page, start in enumerate(range(0, len(names), len(COLOURS)), 1):
            lines = baseline | {name: results[name] for name in names[start : start + len(COLOURS)]}
            name = f"excess-risk-{group}-{page}" if page > 1 else f"excess-risk-{group}"
            yield Drawing(name, _figure(experiment, lines), CAPTIONS[group])
    bounded = [name for name, own in results.items() if any("bound" in r.measures for r in own.values())]
    if lines := {name: results[name] for name in bounded[: len(COLOURS)]}:
        caption = "Dots are the thesis's bound at single steps, on the median path. At 1 it says nothing."
        yield Drawing("excess-risk-bounds", _figure(experiment, lines, bounds=True), caption)


def _figure(experiment: Experiment, lines: Lines, bounds: bool = False) -> Figure:
    bounded = {stream for own in lines.values() for stream, one in own.items() if "bound" in one.measures}
    streams = [stream for stream in experiment.manifest.streams if not bounds or stream.name in bounded]
    columns = min(3, len(streams))
    rows = math.ceil(len(streams) / columns)
    figure = Figure(figsize=(7, 1.1 + 1.5 * rows), layout="constrained")
    handles, singles = {}, _singles(lines)
    for at, stream in enumerate(streams):
        axes = figure.add_subplot(rows, columns, at + 1, title=stream.name)
        spaced: Any = np.linspace if stream.name in TIMED else np.geomspace
        edges = np.unique(spaced(1, stream.steps + 1, BINS + 1).round().astype(int)) - 1
        for position, (name, own) in enumerate(lines.items()):
            if stream.name in own:
                steps, single = experiment.steps(own[stream.name]), name in singles
                excess = np.array(steps["excess_risk"], float)
                colour = GREYS[position % len(GREYS)] if single else COLOURS[position - len(singles)]
                if bounds and "bound" in steps.column_names:
                    values = np.array(steps["bound"], float)
                    axes.plot(np.arange(1, stream.steps + 1), values, ".", color=colour, markersize=3)
                (handles[f"{name} (ERM)" if single else name],) = axes.plot(
                    (edges[:-1] + 1 + edges[1:]) / 2,
                    np.add.reduceat(excess, edges[:-1]) / np.diff(edges),
                    color=colour,
                    linewidth=2.2 if single else 1.1,
                    linestyle="--" if own[stream.name].variant.family == "macro" else "-",
                )
        if stream.name not in TIMED:
            plain_log(axes, "x")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(axis="y")
        axes.set(xlabel="Step n" if at >= len(streams) - columns else "")
        axes.set(ylabel="" if at % columns else "Excess risk")
    figure.align_ylabels()
    fitting = max(1, 125 // max(map(len, handles), default=1))  # columns of the legend
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=min(3, fitting))
    set_title(figure, experiment.manifest.description)
    return figure
