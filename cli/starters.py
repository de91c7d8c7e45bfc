"""`crm demo`, `crm init` and `crm schema`: what a newcomer needs outside a checkout."""

from pathlib import Path
from typing import Annotated

import typer

from .plot import plot
from .progress import showing_progress
from .run import print_results
from .terminal import DataDir, Jobs, Out, err, out


def demo(results: Out = Path("results"), data_dir: DataDir = Path("data"), jobs: Jobs = None) -> None:
    """Run MACRO on the New York flights, which need no download, and draw the figures."""
    from crm.experiment.runner import Runner
    from crm.experiment.starters import DEMO

    with showing_progress() as progress:
        runner = Runner(results, data_dir, jobs, command="crm demo", progress=progress, notify=err.print)
        experiment = runner.run_file(DEMO)
    print_results(experiment)
    plot(experiment.folder)


def init(
    folder: Annotated[Path, typer.Argument(help="The folder to write the configs to.")] = Path("configs"),
) -> None:
    """Write copies of the built-in configs for you to edit, with their schema. Existing configs are kept."""
    from crm.experiment.starters import write_configs

    for line in write_configs(folder):
        out.print(line)


def schema() -> None:
    """Print the JSON Schema of a config."""
    from crm.experiment.schema import schema_text

    typer.echo(schema_text(), nl=False)
