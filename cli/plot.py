"""`crm plot`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from crm.errors import CrmError

from .table import Folder, Rename, names
from .terminal import err, out


class Format(StrEnum):
    png = "png"
    pdf = "pdf"
    svg = "svg"


def _inches(text: str) -> Any:
    return typer.Option(min=1.5, max=40, metavar="INCHES", help=text, show_default=False)


def plot(
    folder: Folder,
    figures: Annotated[list[str] | None, names(text="A figure, by its file's name or first word.")] = None,
    methods: Annotated[list[str] | None, names(text="A result, by its name or method.")] = None,
    rename: Rename = None,
    width: Annotated[float | None, _inches("The figures' exact width.")] = None,
    height: Annotated[float | None, _inches("The figures' exact height.")] = None,
    font_size: Annotated[
        float | None, typer.Option(min=4, max=40, metavar="POINTS", help="By default 8.")
    ] = None,
    title: Annotated[bool, typer.Option(help="Keep the title above each figure.")] = True,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="Can be repeated. By default png and pdf.")
    ] = None,
    target: Annotated[
        Path | None, typer.Option("--out", help="The folder to write to; by default the results' figures/.")
    ] = None,
) -> None:
    """Draw the figures of saved results and write report.html. With any option, draw figures only."""
    from crm.experiment.folders import locked
    from crm.experiment.results import Experiment, experiment_folders
    from crm.report.page import write_report
    from crm.report.paper.choosing import Renamer
    from crm.report.paper.figures import Look, write_figures

    plain = title and not any([figures, methods, rename, width, height, font_size, formats, target])
    renamer, folders, faults = Renamer(rename or ()), experiment_folders(folder), []
    look = Look(figures or (), methods or (), renamer, width, height, font_size, title, formats or ())
    for inner in folders:
        where = inner / "figures" if target is None else target / inner.name if folders[1:] else target
        try:
            Experiment.open(inner)  # a folder that holds no results gets no lock file
            with locked(inner):
                experiment = Experiment.open(inner)
                paths = write_report(experiment) if plain else write_figures(experiment, look, where)
        except CrmError as error:
            faults.append(str(error) if plain or not folders[1:] else f"{inner}: {error}")
        else:
            out.print(*map(str, paths), sep="\n")
    if faults:
        raise CrmError("\n".join(faults))
    for warning in renamer.warnings():
        err.print(warning)
