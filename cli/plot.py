"""`crm plot`."""

from pathlib import Path
from typing import Annotated

import typer

from crm.errors import CrmError

from .terminal import out


def plot(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="An experiment's folder, or a folder of them.")
    ],
) -> None:
    """Draw the figures of saved results as PNG and PDF, and write report.html."""
    from crm.experiment.folders import locked
    from crm.experiment.results import Experiment, experiment_folders
    from crm.report.kinds import write_report

    faults = []
    for inner in experiment_folders(folder):
        try:
            Experiment.open(inner)  # a folder that holds no results gets no lock file
            with locked(inner):
                paths = write_report(Experiment.open(inner))
        except CrmError as error:
            faults.append(str(error))
        else:
            out.print(*map(str, paths), sep="\n")
    if faults:
        raise CrmError("\n".join(faults))
