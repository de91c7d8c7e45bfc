"""How much each result varies with the seed, for any kind of experiment."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crm.experiment.measures import Measure
from crm.experiment.results import Experiment, Result
from crm.report.comparison import Candidate, complete_results, measures_of
from crm.report.marks import Mark, own_marks
from crm.report.paper.choosing import chosen_panels, chosen_rows
from crm.report.style import COLOURS, Drawing, legible, set_title
from crm.report.tables import pages

PANELS = 4  # in one figure
USUAL: Mark = {"marker": "o", "color": COLOURS[0], "markersize": 3}


def seed_figures(experiment: Experiment) -> Iterator[Drawing]:
    """A line for each result that depends on the seed."""
    if (seeds := len(experiment.manifest.seeds)) < 2 or not (measures := measures_of(experiment)):
        return
    measure = measures[0]
    paged = pages(chosen_panels(experiment), PANELS)
    for feedback, rows in chosen_rows(experiment).items():
        own = own_marks(row for row in rows.values() if isinstance(row, Candidate))
        marks = {candidate.name: mark for candidate, mark in own.items()}
        for number, page in enumerate(paged, 1):
            varying = {
                name: row
                for name, row in rows.items()
                if any(measure.deviation(complete_results(row, streams)) > 0 for streams in page.values())
            }
            if not varying:
                continue
            figure = Figure(figsize=(7, 1.3 + 0.2 * len(varying)), layout="constrained")
            panels = figure.subplots(1, len(page), sharey=True, squeeze=False)[0]
            for axes, (panel, streams) in zip(panels, page.items(), strict=True):
                for line, row in enumerate(varying.values()):
                    _draw(axes, line, measure, complete_results(row, streams), marks.get(row.name, USUAL))
                axes.set(title=legible(panel, 80 // len(page)), xlabel=measure.short_label)
                axes.grid(axis="y")
            panels[0].set_yticks(range(len(varying)), [*map(legible, varying)])
            panels[0].set_ylim(len(varying) - 0.5, -0.5)
            what = f"{seeds} seeds" + (f", {feedback} feedback" if feedback else "")
            set_title(figure, experiment.manifest.description, what)
            name = "-".join(filter(None, ["seeds", feedback, str(number) if len(paged) > 1 else ""]))
            yield Drawing(name, figure, f"Each seed, and the mean ± the standard deviation: {what}.")


def _draw(axes: Axes, line: int, measure: Measure, results: Sequence[Result], mark: Mark) -> None:
    values = [measure.scale * value for value in measure.by_seed(results)]
    axes.plot(values, [line] * len(values), "|", color="0.5", markersize=7)
    mean = measure.scale * measure.mean(results)
    deviation = measure.scale * measure.deviation(results)
    whisker = 0 if math.isnan(deviation) else deviation
    axes.errorbar(mean, line, xerr=whisker, lw=1, **mark)
