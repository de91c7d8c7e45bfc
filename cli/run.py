"""`crm run`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crm.errors import CrmError

from .terminal import DataDir, Jobs, Out, err, out

if TYPE_CHECKING:
    from crm.datasets.source import Dataset
    from crm.experiment.jobs import Config
    from crm.experiment.plan import Plan
    from crm.experiment.results import Experiment
    from crm.experiment.runner import Runner

FAILURES_SHOWN = 10


def run(
    config: Annotated[Path, typer.Argument(help="The experiment, as YAML.")],
    results: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config, as in data.year=2008."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Compute saved results again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the work, and do none of it.")] = False,
) -> None:
    """Run the experiment that a config describes. Results that are saved already are kept."""
    from crm.experiment.config import load_config
    from crm.experiment.runner import Runner

    checked = load_config(config, assignments or ())
    words = ["crm", "run", str(config), *(word for text in assignments or () for word in ("--set", text))]
    if data_dir != Path("data"):
        words += ["--data-dir", str(data_dir)]
    runner = Runner(results, data_dir, jobs, scheduler, force, shlex.join(words))
    if dry_run:
        _list_work(runner.plan(checked))
    else:
        print_results(run_with_progress(runner, checked))


def run_with_progress(runner: "Runner", config: "Config", dataset: "Dataset | None" = None) -> "Experiment":
    from .progress import showing_progress

    with showing_progress() as progress:
        return replace(runner, progress=progress, notify=err.print).run(config, dataset)


def print_results(experiment: "Experiment") -> None:
    """Raises a `CrmError` if some failed."""
    from crm.report.kinds import overview

    manifest = experiment.manifest
    out.print(manifest.description, *manifest.notes, sep="\n", end="\n\n")
    for table in overview(experiment):
        out.print(table, "")
    out.print(f"{len(manifest.runs):,} results are in {experiment.folder / 'summary.csv'}")
    if failures := manifest.failures:
        lines = [f"{len(failures):,} of {len(failures) + len(manifest.runs):,} results failed:"]
        lines += failures[:FAILURES_SHOWN]
        if len(failures) > FAILURES_SHOWN:
            lines.append(f"... and more, which {experiment.folder / 'manifest.json'} lists.")
        raise CrmError("\n".join(lines))


def _list_work(plan: "Plan") -> None:
    for job in plan.open_jobs:
        streams = len(job.subject.streams)
        out.print(f"{job.title()}: {streams * len(job.wanted):,} of {streams * len(job.keys):,} results")
    out.print(
        f"{plan.results - plan.saved_results:,} results to compute, "
        f"{plan.saved_results:,} saved in {plan.folder}."
    )
    for warning in plan.warnings():
        err.print(warning)
