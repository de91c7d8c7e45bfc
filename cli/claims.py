"""`crm claims`."""

from enum import StrEnum
from typing import Annotated

import typer

from .table import Folder
from .terminal import err


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    csv = "csv"


def claims(
    folder: Folder,
    form: Annotated[
        Format,
        typer.Option(
            "--format",
            help="The format to print. CSV has a row for each claim and each order of the flights.",
        ),
    ] = Format.text,
    brief: Annotated[
        bool, typer.Option("--brief", help="Print only how many claims got each verdict.")
    ] = False,
) -> None:
    """Judge the claims of the thesis's chapter 4 on saved results, and say which of them lack data."""
    from crm.report.thesis.verdicts import claims_text

    typer.echo(claims_text(folder, form, brief, err.print), nl=False)
