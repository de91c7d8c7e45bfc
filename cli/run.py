"""`crm run`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .progress import showing_progress
from .terminal import DataDir, Jobs, Out, err, out

if TYPE_CHECKING:
    from crm.experiment.results import Experiment


def run(
    config: Annotated[Path, typer.Argument(help="The YAML file that describes the experiment.")],
    results: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config, as in data.year=2008."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on the Dask cluster whose scheduler has this address."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Compute all results again, even those that are saved.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the work that the run would do, and stop.")
    ] = False,
) -> None:
    """Run the experiment that a config describes. Results that are saved already are kept."""
    from crm.experiment.runner import Runner

    runner = Runner(results, data_dir, jobs, scheduler, force, notify=err.print)
    if dry_run:
        out.print(*runner.dry_run(config, assignments or ()), sep="\n")
        return
    with showing_progress() as progress:
        experiment = replace(runner, progress=progress).run_file(config, assignments or ())
    print_results(experiment)


def print_results(experiment: "Experiment") -> None:
    """Raises a `CrmError` if some failed."""
    from crm.report.kinds import overview

    manifest = experiment.manifest
    out.print(manifest.description, *manifest.notes, sep="\n", end="\n\n")
    for table in overview(experiment):
        out.print(table, "")
    out.print(f"{len(manifest.runs):,} results are in {experiment.folder / 'summary.csv'}")
    experiment.check_complete()
