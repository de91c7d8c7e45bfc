"""What a threshold trades: error and the pool's size against it, averaged over the streams."""

import math
from collections.abc import Iterator
from itertools import cycle
from statistics import fmean

from matplotlib.figure import Figure

from crm.report.streams.evidence import Evidence
from crm.report.streams.series import realistic
from crm.report.style import COLOURS, Drawing, legible, plain_log, set_title


def threshold_figures(evidence: Evidence) -> Iterator[Drawing]:
    comparison = realistic(evidence.comparisons)
    grids = [series for series in comparison.series if series.family == "macro" and len(series.fixed) > 1]
    distances, streams = list(dict.fromkeys(series.distance for series in grids)), comparison.streams
    if not grids:
        return
    colours = dict(zip(comparison.learners, cycle(COLOURS)))
    figure = Figure(figsize=(max(6.8, 3 * len(distances)), 4.6), layout="constrained")
    columns, handles = figure.subplots(2, len(distances), sharex="col", sharey="row", squeeze=False).T, {}
    dashes = dict(zip(dict.fromkeys(series.options for series in grids), cycle(["-", "--", "-.", ":"])))
    for distance, (errors, pools) in zip(distances, columns, strict=True):
        own = [series for series in grids if series.distance == distance]
        for series in own:
            x, dash, colour = [p.value for p in series.fixed], dashes[series.options], colours[series.learner]
            percents = [point.percent(streams) for point in series.fixed]
            name = legible(f"{series.learner} {series.options}", 50)
            (handles[name],) = errors.plot(x, percents, color=colour, ls=dash, marker="o", ms=3, lw=1)
            if single := series.fixed[0].single:
                line = errors.axhline(single.percent(streams), color=colour, lw=0.6, alpha=0.5)
                handles[legible(single.name, 50)] = line
            sizes = [fmean(r.models or math.nan for r in point.on(streams)) for point in series.fixed]
            pools.plot(x, sizes, color="0.25", ls=dash, marker="o", ms=3, lw=1)  # the same for every learner
        if min(series.fixed[0].value for series in own) > 0:
            plain_log(pools, "x")
        errors.set_title(legible(distance), loc="left", fontweight="bold", y=1)
        pools.set_xlabel("threshold")
    plain_log(columns[0][1], "y")
    columns[0][0].set_ylabel(comparison.metric.heading)
    columns[0][1].set_ylabel("models at the end")
    figure.legend(
        list(handles.values()), list(handles), loc="outside lower center", ncols=4 - 2 * (len(dashes) > 1)
    )
    what = f"{comparison.feedback} feedback" + (
        f", mean of {len(streams)} streams" if len(streams) > 1 else ""
    )
    set_title(figure, evidence.experiment.manifest.description, f"MACRO, {what}")
    yield Drawing("thresholds", figure, f"Error and pool size against the threshold: {what}.")
