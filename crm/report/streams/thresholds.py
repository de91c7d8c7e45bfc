"""What a threshold trades: error and the pool's size against it, averaged over the streams."""

from collections.abc import Iterator
from itertools import cycle

from matplotlib.figure import Figure

from crm.experiment.measures import MODELS
from crm.report.comparison import Comparison
from crm.report.style import COLOURS, Drawing, legible, plain_log, set_title


def threshold_figures(comparison: Comparison) -> Iterator[Drawing]:
    grids = [grid for grid in comparison.grids if grid.family == "macro" and len(grid.fixed) > 1]
    distances = list(dict.fromkeys(grid.distance for grid in grids))
    streams = comparison.streams
    if not grids:
        return
    colours = dict(zip(comparison.learners, cycle(COLOURS)))
    figure = Figure(figsize=(max(6.8, 3 * len(distances)), 4.6), layout="constrained")
    by_distance = figure.subplots(2, len(distances), sharex="col", sharey="row", squeeze=False).T
    handles = {}
    dashes = dict(zip(dict.fromkeys(grid.options for grid in grids), cycle(["-", "--", "-.", ":"])))
    for distance, (errors, pools) in zip(distances, by_distance, strict=True):
        own = [grid for grid in grids if grid.distance == distance]
        for grid in own:
            x = [candidate.place for candidate in grid.fixed]
            dash = dashes[grid.options]
            colour = colours[grid.learner]
            values = [candidate.error(streams) for candidate in grid.fixed]
            name = legible(f"{grid.learner} {grid.options}", 50)
            (handles[name],) = errors.plot(x, values, color=colour, ls=dash, marker="o", ms=3, lw=1)
            if single := grid.fixed[0].single:
                line = errors.axhline(single.error(streams), color=colour, lw=0.6, alpha=0.5)
                handles[legible(single.name, 50)] = line
            sizes = [MODELS.mean(candidate.on(streams)) for candidate in grid.fixed]
            pools.plot(x, sizes, color="0.25", ls=dash, marker="o", ms=3, lw=1)  # the same for every learner
        if min(grid.fixed[0].place for grid in own) > 0:
            plain_log(pools, "x")
        errors.set_title(legible(distance), loc="left", fontweight="bold", y=1)
        pools.set_xlabel("threshold")
    plain_log(by_distance[0][1], "y")
    by_distance[0][0].set_ylabel(comparison.target.error.label)
    by_distance[0][1].set_ylabel("models at the end")
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=2 if len(dashes) > 1 else 4)
    what = f"{comparison.feedback} feedback"
    if len(streams) > 1:
        what += f", mean of {len(streams)} streams"
    set_title(figure, comparison.experiment.manifest.description, f"MACRO, {what}")
    yield Drawing("thresholds", figure, f"Error and pool size against the threshold: {what}.")
