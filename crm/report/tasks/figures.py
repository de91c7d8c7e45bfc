"""The figures of an experiment on tasks: risk, regret, and the bounds on a sequence's average."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crm.core.arrays import Floats
from crm.experiment.results import Experiment, Result
from crm.report.comparison import Candidate
from crm.report.style import COLOURS, Drawing, legible, numbered, panel_grid, set_title
from crm.report.tables import pages
from crm.report.tasks.tables import risk_name, simulated

Curves = dict[str, Floats]  # a result's records of each task
StreamCurves = dict[str, Curves]  # by the result's name

PANELS = 6  # in one figure
DASHES = ("-", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))
THEOREMS = {None: "5.6.2", "discrepancy": "5.6.3", "labelled": "5.6.4", "unlabelled": "5.6.6"}


def curves(experiment: Experiment, result: Result) -> Curves:
    table = experiment.steps(result)
    found = {name: np.array(table[name], float) for name in table.column_names}
    return found | {"task": np.arange(1.0, len(table) + 1)}


def task_figures(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[Drawing]:
    if not candidates:
        return
    styles = _styles(candidates)
    recent = simulated(experiment)  # real tasks vary so much that only the mean of all tells methods apart
    over = "the latest twentieth of the stream" if recent else "all tasks so far"
    label = risk_name(experiment) if recent else f"{risk_name(experiment)} so far"
    for page, streams in enumerate(pages(experiment.streams, PANELS), 1):
        panels = {
            stream: {
                one.name: curves(experiment, one.results[stream]) for one in candidates if one.on([stream])
            }
            for stream in streams
        }
        yield Drawing(
            numbered("task-risk", page),
            _grid(experiment, panels, partial(_risk, styles, recent), label),
            f"The tasks' risks, averaged over {over}.",
        )
        if any("regret" in own for panel in panels.values() for own in panel.values()):
            yield Drawing(
                numbered("task-regret", page),
                _grid(experiment, panels, partial(_regret, styles), "Regret"),
                "Regret against the best single hypothesis, which one that changes between tasks can beat. "
                "The bound is for mtlab, at δ = 0.05.",
            )
        lifelong = {s: p for s, p in panels.items() if any("lifelong_bound" in own for own in p.values())}
        if lifelong:
            yield Drawing(
                numbered("task-lifelong", page),
                _grid(experiment, lifelong, partial(_lifelong, styles), "Excess lifelong risk"),
                "The risk of mtlab's average on a new task less the best, where tasks are independent. "
                "The bound is Theorem 5.4.1 repaired, at δ = 0.05.",
            )
        theorems = {
            one.name: THEOREMS[one.variant.distance]
            for one in candidates
            if any((_bound(panel.get(one.name, {})) < 1).any() for panel in panels.values())
        }
        if theorems:
            yield Drawing(
                numbered("task-bounds", page),
                _bounds(experiment, panels, pages(theorems, PANELS)[0]),
                "The bounds are on the average of a sequence's predictors, at δ = 0.05, and not on the "
                "task's own predictor. Those for mtlab-ms have 4ε, where the thesis has 2ε. A bound above 1 "
                "says nothing, and a result with no other is left out.",
            )


def _styles(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """Results that differ in η alone share a colour, and those of one colour differ in their dashes."""
    methods = [repr(replace(candidate.variant, method_params={})) for candidate in candidates]
    colour_of = dict(zip(dict.fromkeys(methods), cycle(COLOURS)))
    dashes = {colour: cycle(DASHES) for colour in COLOURS}
    return {
        candidate.name: {
            "color": colour_of[method],
            "linestyle": next(dashes[colour_of[method]]),
            "linewidth": 1,
        }
        for candidate, method in zip(candidates, methods, strict=True)
    }


def _grid(
    experiment: Experiment,
    panels: dict[str, StreamCurves],
    draw: Callable[[Axes, StreamCurves], None],
    label: str,
) -> Figure:
    down, across = panel_grid(len(panels))
    entries: dict[str, Any] = {}
    spare = len(panels) < down * across
    figure = Figure(figsize=(7, 2 * down + (0.4 if spare else 1.2)), layout="constrained")
    for at, (stream, panel) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, at + 1, title=legible(stream, 30))
        draw(axes, panel)
        _frame(axes, "Tasks", "" if at % across else label)
        entries |= {name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if spare:
        corner = figure.add_subplot(down, across, down * across)
        corner.set_axis_off()
        corner.legend(entries.values(), entries, loc="center")
    else:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=3)
    set_title(figure, experiment.manifest.description)
    return figure


def _frame(axes: Axes, below: str, beside: str) -> None:
    axes.set(xlabel=below, ylabel=beside)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    axes.set_axisbelow(True)


def _risk(styles: dict[str, Any], recent: bool, axes: Axes, panel: StreamCurves) -> None:
    for name, own in panel.items():
        window = max(1, len(own["task"]) // 20)
        totals = np.append(0, own["risk"].cumsum())
        tasks = own["task"][window - 1 :]
        means = (totals[window:] - totals[:-window]) / window if recent else totals[window:] / tasks
        axes.plot(tasks, means, label=name, marker="o" if len(tasks) == 1 else None, **styles[name])
    if recent:
        axes.set_ylim(bottom=0)


def _regret(styles: dict[str, Any], axes: Axes, panel: StreamCurves) -> None:
    for name, own in panel.items():
        if "regret" in own:
            axes.plot(own["task"], own["regret"], label=name, **styles[name])
    for name, own in panel.items():
        if "regret_bound" in own:
            style = styles[name] | {"linestyle": "--", "linewidth": 1.4}
            axes.plot(own["task"], own["regret_bound"], label=f"Theorem 5.2.1 for {name}", **style)


def _lifelong(styles: dict[str, Any], axes: Axes, panel: StreamCurves) -> None:
    for name, own in panel.items():
        if "lifelong_bound" in own:
            axes.plot(own["task"], own["lifelong_excess"], label=name, **styles[name])
            style = styles[name] | {"linestyle": "--", "linewidth": 1.4}
            axes.plot(own["task"], own["lifelong_bound"], label=f"Bound for {name}", **style)
    axes.set_ylim(0, 1)


def _bound(own: Curves) -> Floats:
    return own["best_risk"] + own["excess_bound"] if "excess_bound" in own else np.zeros(0)


def _bounds(experiment: Experiment, panels: dict[str, StreamCurves], theorems: dict[str, str]) -> Figure:
    figure = Figure(figsize=(7, 0.9 + 1.6 * len(theorems)), layout="constrained")
    grid = figure.subplots(len(theorems), len(panels), sharex=True, sharey=True, squeeze=False)
    dots: Any = {"linestyle": "", "marker": ".", "markersize": 2, "markeredgewidth": 0}
    for row, (name, theorem) in enumerate(theorems.items()):
        for place, (stream, panel) in enumerate(panels.items()):
            axes = grid[row, place]
            if own := panel.get(name):
                axes.plot(own["task"], own["risk"], color=COLOURS[4], label="The task's predictor", **dots)
                axes.plot(own["task"], own["average_risk"], color=COLOURS[0], label="The average", **dots)
                axes.plot(own["task"], _bound(own), color="0.1", label="Bound on the average", **dots)
                if not (_bound(own) < 1).any():
                    why = "does not apply" if np.isnan(_bound(own)).all() else "bound above 1"
                    axes.set_title(why, loc="right", y=0.87, fontsize=6.5, color="0.3")
            axes.set_ylim(0, 1)
            if not row:
                axes.text(0.5, 1.06, legible(stream, 16), ha="center", transform=axes.transAxes)
            beside = "" if place else f"{name}\nTheorem {theorem}\nTrue risk"
            _frame(axes, "Tasks" if row == len(theorems) - 1 else "", beside)
            axes.yaxis.label.set_fontsize(7)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=4)
    set_title(figure, experiment.manifest.description)
    return figure
