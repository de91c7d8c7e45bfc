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
        names(
            text="Draw only this figure. Give its number in the thesis, such as 4.1, its file's name, or "
            "that name's first word."
        ),
    ] = None,
    methods: Annotated[
        list[str] | None, names(text="Draw only the results that have this name or method.")
    ] = None,
    rename: Rename = None,
    width: Annotated[float | None, _inches("The exact width of each figure.")] = None,
    height: Annotated[float | None, _inches("The exact height of each figure.")] = None,
    font_size: Annotated[
        float | None,
        typer.Option(
            min=4, max=40, metavar="POINTS", help="The size of the text in the figures. By default, 8."
        ),
    ] = None,
    title: Annotated[bool, typer.Option(help="Keep the title above each figure.")] = True,
    formats: Annotated[
        list[Format] | None,
        typer.Option(
            "--format",
            help="The format to write, by default png and pdf. Repeat the flag for several. latex adds a "
            ".tex file with the caption.",
        ),
    ] = None,
    target: Annotated[
        Path | None,
        typer.Option(
            "--out", help="The folder to write to. By default, figures/ in the folder of the results."
        ),
    ] = None,
) -> None:
    """Draw Figures 4.1 to 4.6 of the thesis, and the others. With no option, also write report.html."""
    from crm.report.paper.figures import FigureOptions, draw

    options = FigureOptions(
        figures or (), methods or (), rename or (), width, height, font_size, title, formats or (), target
    )
    for path in draw(folder, options, err.print):
        out.print(str(path))
