"""`crm plot`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .table import Folder, Rename, names
from .terminal import err, out


class Format(StrEnum):
    png = "png"
    pdf = "pdf"
    svg = "svg"
    latex = "latex"


def _inches(text: str) -> Any:
    return typer.Option(min=1.5, max=40, metavar="INCHES", help=text, show_default=False)


def plot(
    folder: Folder,
    figures: Annotated[
        list[str] | None,
        names(text="A figure: its number in the thesis, as in 4.1, or its file's name or first word."),
    ] = None,
    methods: Annotated[list[str] | None, names(text="A result, by its name or method.")] = None,
    rename: Rename = None,
    width: Annotated[float | None, _inches("The figures' exact width.")] = None,
    height: Annotated[float | None, _inches("The figures' exact height.")] = None,
    font_size: Annotated[
        float | None, typer.Option(min=4, max=40, metavar="POINTS", help="By default 8.")
    ] = None,
    title: Annotated[bool, typer.Option(help="Keep the title above each figure.")] = True,
    formats: Annotated[
        list[Format] | None,
        typer.Option(
            "--format",
            help="Can be repeated. By default png and pdf. latex adds a .tex file with the caption.",
        ),
    ] = None,
    target: Annotated[
        Path | None, typer.Option("--out", help="The folder to write to; by default the results' figures/.")
    ] = None,
) -> None:
    """Draw Figures 4.1 to 4.6 of the thesis, and the others. With no option, also write report.html."""
    from crm.report.paper.figures import FigureOptions, draw

    options = FigureOptions(
        figures or (), methods or (), rename or (), width, height, font_size, title, formats or (), target
    )
    for path in draw(folder, options, err.print):
        out.print(str(path))
