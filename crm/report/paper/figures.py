"""`crm plot` with options: the report's own figures, chosen, renamed and fitted to a page."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from crm.errors import CrmError
from crm.experiment.results import Experiment
from crm.report.page import page_of
from crm.report.paper.choosing import Renamer, chosen
from crm.report.paper.layout import chosen_rows
from crm.report.streams.series import Series
from crm.report.style import FORMATS, STYLE, save

LETTER = 0.58 / 72  # the usual width of one in inches, per point of its size


@dataclass(frozen=True)
class Look:
    """The options of `crm plot`. What is empty or `None` stays as the report has it."""

    figures: Sequence[str] = ()
    methods: Sequence[str] = ()
    rename: Renamer = field(default_factory=Renamer)
    width: float | None = None  # inches
    height: float | None = None
    font_size: float | None = None  # points
    title: bool = True
    formats: Sequence[str] = ()


@rc_context(STYLE | {"svg.fonttype": "none"})
def write_figures(experiment: Experiment, look: Look, folder: Path) -> list[Path]:
    if look.methods:
        experiment = _only(experiment, look.methods)
    found = {name: figure for name, figure, _ in page_of(experiment).drawings}
    if not found:
        raise CrmError(f"There is no figure of these results in {experiment.folder}.")
    paths = []
    for name in chosen("figure", look.figures, {name: name.split("-")[:1] for name in found}) or found:
        _restyle(found[name], look)
        paths += save(found[name], folder, name, look.formats or FORMATS)
    return paths


def _only(experiment: Experiment, patterns: Sequence[str]) -> Experiment:
    sources = (row.source for rows in chosen_rows(experiment, patterns).values() for row in rows.values())
    points = (point for one in sources for point in (one.fixed if isinstance(one, Series) else [one]))
    kept = {id(result) for point in points for result in point.results.values()}
    results = [result for result in experiment.manifest.results if id(result) in kept]
    return Experiment(experiment.folder, experiment.manifest.model_copy(update={"results": results}))


def _restyle(figure: Figure, look: Look) -> None:
    width, height = figure.get_size_inches()
    figure.set_size_inches(look.width or width, look.height or height)
    scale = (look.font_size or STYLE["font.size"]) / STYLE["font.size"]
    for text in set(figure.findobj(Text)):
        text.set(text=look.rename(text.get_text()), fontsize=scale * float(text.get_fontsize()))
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(label := axis.get_major_formatter(), FuncFormatter):  # it writes the ticks anew
            axis.set_major_formatter(partial(_renamed, look.rename, label))
    for title in [text for text in figure.texts if text.get_text() == figure.get_suptitle()]:
        letters = int(figure.get_figwidth() / LETTER / float(title.get_fontsize()))
        title.set_text("\n".join(textwrap.fill(line, letters) for line in title.get_text().splitlines()))
        title.set(visible=look.title, in_layout=look.title)
    for legend in list(figure.legends):
        _fit_legend(figure, legend)


def _renamed(rename: Renamer, label: FuncFormatter, value: float, at: int) -> str:
    return rename(label(value, at))


def _fit_legend(figure: Figure, legend: Any) -> None:
    """Give a legend that has grown wider than its figure fewer columns."""
    labels, size = [text.get_text() for text in legend.texts], legend.texts[0].get_fontsize()
    for columns in (3, 2, 1):
        if legend.get_window_extent().width > figure.bbox.width:
            legend.remove()
            legend = figure.legend(
                legend.legend_handles, labels, loc="outside lower center", ncols=columns, fontsize=size
            )
