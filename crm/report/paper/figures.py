"""`crm plot`: the report, or the report's own figures, chosen, renamed and fitted to a page."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from crm.errors import CrmError
from crm.experiment.folders import locked
from crm.experiment.results import Experiment, experiment_folders
from crm.io.messages import Notify, quiet
from crm.report.comparison import Grid
from crm.report.page import page_of, write_report
from crm.report.paper.choosing import Renamer, chosen, chosen_rows
from crm.report.style import FORMATS, STYLE, save

LETTER = 0.58 / 72  # the usual width of one in inches, per point of its size


@dataclass(frozen=True)
class FigureOptions:
    """The options of `crm plot`. What is empty or `None` stays as the report has it."""

    figures: Sequence[str] = ()
    methods: Sequence[str] = ()
    rename: Sequence[str] = ()
    width: float | None = None  # inches
    height: float | None = None
    font_size: float | None = None  # points
    title: bool = True
    formats: Sequence[str] = ()
    out: Path | None = None


def draw(folder: Path, options: FigureOptions, notify: Notify = quiet) -> Iterator[Path]:
    """Write the report of an experiment, or of a folder of them, and give each file's path.

    With any option, only figures are written. An experiment that fails stops no other.
    """
    is_report = options == FigureOptions()
    rename = Renamer(options.rename)
    folders = experiment_folders(folder)
    faults = []
    for inner in folders:
        out = inner / "figures"
        if options.out:
            out = options.out / inner.name if len(folders) > 1 else options.out
        try:
            Experiment.open(inner)  # a folder that holds no results gets no lock file
            with locked(inner):
                experiment = Experiment.open(inner)
                paths = write_report(experiment) if is_report else _write(experiment, options, rename, out)
        except CrmError as error:
            faults.append(f"{inner}: {error}" if len(folders) > 1 and not is_report else str(error))
        else:
            yield from paths
    if faults:
        raise CrmError("\n".join(faults))
    rename.warn_of_unused(notify)


@rc_context(STYLE | {"svg.fonttype": "none"})
def _write(experiment: Experiment, options: FigureOptions, rename: Renamer, folder: Path) -> list[Path]:
    if options.methods:
        experiment = _only(experiment, options.methods)
    found = {name: figure for name, figure, _ in page_of(experiment).drawings}
    if not found:
        raise CrmError(f"There is no figure of these results in {experiment.folder}.")
    paths = []
    for name in chosen("figure", options.figures, {name: name.split("-")[:1] for name in found}) or found:
        _restyle(found[name], options, rename)
        paths += save(found[name], folder, name, options.formats or FORMATS)
    return paths


def _only(experiment: Experiment, patterns: Sequence[str]) -> Experiment:
    kept: set[int] = set()
    for rows in chosen_rows(experiment, patterns).values():
        for row in rows.values():
            candidates = row.fixed if isinstance(row, Grid) else [row]
            kept.update(id(result) for candidate in candidates for result in candidate.results.values())
    results = [result for result in experiment.manifest.results if id(result) in kept]
    return Experiment(experiment.folder, experiment.manifest.model_copy(update={"results": results}))


def _restyle(figure: Figure, options: FigureOptions, rename: Renamer) -> None:
    width, height = figure.get_size_inches()
    figure.set_size_inches(options.width or width, options.height or height)
    scale = (options.font_size or STYLE["font.size"]) / STYLE["font.size"]
    for text in set(figure.findobj(Text)):
        text.set(text=rename(text.get_text()), fontsize=scale * float(text.get_fontsize()))
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(label := axis.get_major_formatter(), FuncFormatter):  # it writes the ticks anew
            axis.set_major_formatter(partial(_renamed, rename, label))
    for title in [text for text in figure.texts if text.get_text() == figure.get_suptitle()]:
        letters = int(figure.get_figwidth() / LETTER / float(title.get_fontsize()))
        title.set_text("\n".join(textwrap.fill(line, letters) for line in title.get_text().splitlines()))
        title.set(visible=options.title, in_layout=options.title)
    for legend in list(figure.legends):
        _fit_legend(figure, legend)


def _renamed(rename: Renamer, label: FuncFormatter, value: float, at: int) -> str:
    return rename(label(value, at))


def _fit_legend(figure: Figure, legend: Any) -> None:
    """Give a legend that has grown wider than its figure fewer columns."""
    labels = [text.get_text() for text in legend.texts]
    size = legend.texts[0].get_fontsize()
    for across in (3, 2, 1):
        if legend.get_window_extent().width > figure.bbox.width:
            legend.remove()
            legend = figure.legend(
                legend.legend_handles, labels, loc="outside lower center", ncols=across, fontsize=size
            )
