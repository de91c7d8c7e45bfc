"""`crm fetch-data`."""

from pathlib import Path
from typing import Annotated

import typer

from .progress import showing_downloads
from .terminal import DataDir, err, out


def fetch_data(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="The data sets to fetch. Any of: airline, breakfast, nyc.",
            show_default="airline, breakfast; with --from or --year, airline",
        ),
    ] = None,
    year: Annotated[
        int | None,
        typer.Option(
            help="The year of the airline data.", show_default="2007; with --from, every year found"
        ),
    ] = None,
    location: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PATH_OR_URL",
            help="Take the data from this file, folder or address, and not from the official download.",
        ),
    ] = None,
    data_dir: DataDir = Path("data"),
    force: Annotated[
        bool, typer.Option("--force", help="Fetch and convert the data even if it is there already.")
    ] = False,
) -> None:
    """Download data sets and convert them to Parquet."""
    from crm.datasets.fetching import fetch
    from crm.datasets.store import Request

    request = Request(data_dir, year, location, force, notify=err.print)
    for line in fetch(names or (), request, showing_downloads):
        out.print(line)
