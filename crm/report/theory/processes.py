"""The figures and the page of an experiment on simulated processes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from crm.experiment.results import Experiment
from crm.report.comparison import Candidate, candidates_of
from crm.report.marks import own_marks
from crm.report.page import Page, Section
from crm.report.style import COLOURS, Drawing, numbered, panel_grid, plain_log, set_title
from crm.report.tables import Table, pages
from crm.report.theory.tables import risk_tables

BINS = 30  # of equal width on the page
# Their law follows the clock, so their axis is linear.
TIMED = ("change-points", "drift", "drifting-logistic", "drifting-linear")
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
    candidates = candidates_of(experiment)
    figures = list(_figures(experiment, candidates))
    pool = _pool_table(candidates)
    sections = [
        Section("Excess risk", [MEANING], figures, list(risk_tables(experiment, candidates))),
        Section("MACRO's pool", tables=[pool] if pool.rows else []),
    ]
    return Page(list(_verdict(candidates)), sections)


def _singles(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those of one model on all rows, which is ERM."""
    return [candidate for candidate in candidates if candidate.variant.role == "single"]


def _verdict(candidates: Sequence[Candidate]) -> Iterator[str]:
    for single in _singles(candidates):
        stays = {stream: single.value(stream, "excess_risk") > STAYS for stream in single.results}
        for side, above in (("at most", False), ("above", True)):
            if streams := ", ".join(stream for stream in stays if stays[stream] == above):
                start = f"{single.name}'s excess risk ends {side} {STAYS}"
                yield f"{start} on these simulated processes: {streams}."
    if not _singles(candidates):
        yield "These processes are simulated. Add `single` to the methods to compare with ERM."


def _pool_table(candidates: Sequence[Candidate]) -> Table:
    sizes = ("pool_at_least", "pool", "pool_at_most")
    return Table.from_rows(
        "The final number of models between the covering numbers of Lemma 3.8.6, as means over the seeds.",
        ["Process", "Method", "N(ε)", "Models", "N(ε/2)"],
        (
            [stream, candidate.name, *map(result.value, sizes)]
            for candidate in candidates
            for stream, result in candidate.results.items()
            if sizes[0] in result.measures
        ),
    )


def _figures(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[Drawing]:
    """A figure for each kind of distance, with ERM in all. A rule stands for a practical distance's grid."""
    streams = list(experiment.streams)
    singles = _singles(candidates)
    others = {candidate: candidate.variant for candidate in candidates if candidate not in singles}
    with_rule = {(variant.family, variant.distance) for variant in others.values() if variant.rule}
    groups: dict[str, dict[str, Candidate]] = {"oracle": {}, "practical": {}}
    for candidate, variant in others.items():
        if variant.distance == "oracle":
            groups["oracle"][candidate.name] = candidate
        elif variant.rule or (variant.family, variant.distance) not in with_rule:
            groups["practical"][candidate.name] = candidate
    if singles and not others:
        yield Drawing("excess-risk", _figure(experiment, singles, streams), "ERM alone.")
    for group, members in groups.items():
        for page, shown in enumerate(pages(members, len(COLOURS)), 1):
            figure = _figure(experiment, [*singles, *shown.values()], streams)
            yield Drawing(numbered(f"excess-risk-{group}", page), figure, CAPTIONS[group])
    bounded = [one for one in candidates if any(_has_bound(one, stream) for stream in streams)]
    if bounded := bounded[: len(COLOURS)]:
        streams = [stream for stream in streams if any(_has_bound(one, stream) for one in bounded)]
        caption = "Dots are the thesis's bound at single steps, on the median path. At 1 it says nothing."
        yield Drawing("excess-risk-bounds", _figure(experiment, bounded, streams, bounds=True), caption)


def _has_bound(candidate: Candidate, stream: str) -> bool:
    return stream in candidate.results and "bound" in candidate.results[stream].measures


def _figure(
    experiment: Experiment, candidates: Sequence[Candidate], streams: Sequence[str], bounds: bool = False
) -> Figure:
    down, across = panel_grid(len(streams))
    figure = Figure(figsize=(7, 1.1 + 1.5 * down), layout="constrained")
    singles = _singles(candidates)
    own = own_marks(one for candidate in candidates[:1] for one in candidate.comparison.candidates())
    handles = {}
    for at, stream in enumerate(streams):
        axes = figure.add_subplot(down, across, at + 1, title=stream)
        length = experiment.streams[stream].steps
        spaced: Any = np.linspace if stream in TIMED else np.geomspace
        edges = np.unique(spaced(1, length + 1, BINS + 1).round().astype(int)) - 1
        for position, candidate in enumerate(candidates):
            if stream not in candidate.results:
                continue
            steps = experiment.steps(candidate.results[stream])
            single = candidate in singles
            colour = GREYS[position % len(GREYS)] if single else COLOURS[position - len(singles)]
            if bounds and "bound" in steps.column_names:
                axes.plot(
                    np.arange(1, length + 1), np.array(steps["bound"], float), ".", color=colour, markersize=3
                )
            (line,) = axes.plot(
                (edges[:-1] + 1 + edges[1:]) / 2,
                np.add.reduceat(np.array(steps["excess_risk"], float), edges[:-1]) / np.diff(edges),
                **own.get(candidate, {"color": colour}),
                markevery=0.2,
                linewidth=2.2 if single else 1.1,
                linestyle="--" if candidate.variant.family == "macro" else "-",
            )
            handles[f"{candidate.name} (ERM)" if single else candidate.name] = line
        if stream not in TIMED:
            plain_log(axes, "x")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(axis="y")
        axes.set(xlabel="Step n" if at >= len(streams) - across else "")
        axes.set(ylabel="" if at % across else "Excess risk")
    figure.align_ylabels()
    fitting = max(1, 125 // max(map(len, handles), default=1))  # entries across the legend
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=min(3, fitting))
    set_title(figure, experiment.manifest.description)
    return figure
