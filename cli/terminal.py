"""Where the commands print. Markup is off, so that a name with brackets in it stays as it is."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

DataDir = Annotated[Path, typer.Option(help="The folder that holds the converted data sets.")]
Out = Annotated[
    Path, typer.Option("--out", help="The folder for results. Each run gets a folder of its own inside it.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="How many processes to run at once.", show_default="one per core")
]
