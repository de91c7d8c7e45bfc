"""What a threshold trades: error and the pool's size against it, averaged over the streams."""

from collections.abc import Iterator
from itertools import cycle

from matplotlib.figure import Figure

from crm.experiment.measures import MODELS
from crm.report.comparison import Comparison
from crm.report.marks import learner_marks, own_marks
from crm.report.style import Drawing, fitted_legend, legible, plain_log, set_title


def threshold_figures(comparison: Comparison) -> Iterator[Drawing]:
    grids = [grid for grid in comparison.grids if grid.family == "macro" and len(grid.fixed) > 1]
    distances = list(dict.fromkeys(grid.distance for grid in grids))
    streams = comparison.streams
    if not grids:
        return
    looks = learner_marks(comparison)
    rivals = own_marks(comparison.candidates())
    figure = Figure(figsize=(max(6.8, 3 * len(distances)), 4.6), layout="constrained")
    by_distance = figure.subplots(2, len(distances), sharex="col", sharey="row", squeeze=False).T
    handles = {}
    markers = dict(zip(dict.fromkeys(grid.options for grid in grids), cycle("os^D<")))
    for distance, (errors, pools) in zip(distances, by_distance, strict=True):
        own = [grid for grid in grids if grid.distance == distance]
        for grid in own:
            x = [candidate.place for candidate in grid.fixed]
            look = looks[grid.learner]
            mark = {"marker": markers[grid.options], "markersize": 3.5, "linewidth": 1}
            values = [candidate.error(streams) for candidate in grid.fixed]
            name = legible(f"{grid.learner} {grid.options}", 50)
            (handles[name],) = errors.plot(x, values, **look | mark)
            if single := grid.fixed[0].single:
                line = errors.axhline(single.error(streams), **look, lw=0.6, alpha=0.6)
                handles[legible(single.name, 50)] = line
            sizes = [MODELS.mean(candidate.on(streams)) for candidate in grid.fixed]
            pools.plot(x, sizes, color="0.25", **mark)  # the same for every learner
        for rival, mark in rivals.items():
            handles[legible(rival.name, 50)] = errors.axhline(
                rival.error(streams), 0.03, 0.97, lw=1.1, **mark
            )
        if min(grid.fixed[0].place for grid in own) > 0:
            plain_log(pools, "x")
        errors.set_title(legible(distance), loc="left", fontweight="bold", y=1)
        pools.tick_params("x", labelrotation=90)  # small thresholds have long labels
        pools.set_xlabel("threshold")
    plain_log(by_distance[0][1], "y")
    by_distance[0][0].set_ylabel(comparison.target.error.label)
    by_distance[0][1].set_ylabel("models at the end")
    fitted_legend(figure, list(handles.values()), list(handles), 7)
    what = f"{comparison.feedback} feedback"
    if len(streams) > 1:
        what += f", mean of {len(streams)} streams"
    set_title(figure, comparison.experiment.manifest.description, f"MACRO, {what}")
    yield Drawing("thresholds", figure, f"Error and pool size against the threshold: {what}.")
