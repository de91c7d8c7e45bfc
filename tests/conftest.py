import importlib.metadata
import os
from functools import cache
from pathlib import Path

import pytest
import typer.testing
from crm.cli.main import app, tune_process
from typer.testing import CliRunner

tune_process()  # as the command does; tests run side by side, and make many objects that live long


# A user's process does each of these once, and the tests would do them thousands of times.
typer.testing._get_command = cache(typer.testing._get_command)
importlib.metadata.packages_distributions = cache(importlib.metadata.packages_distributions)

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session", autouse=True)
def one_core_each(worker_id):
    """Where the workers of the tests take all cores, further threads and processes only get in the way."""
    if worker_id != "master" and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) == int(os.environ["PYTEST_XDIST_WORKER_COUNT"]):
            os.sched_setaffinity(0, [cores[int(worker_id.removeprefix("gw"))]])


@pytest.fixture(scope="session", autouse=True)
def coarse_pictures():
    """The layout of a figure does not depend on its resolution."""
    from crm.report.style import STYLE

    STYLE["savefig.dpi"] = 60


@pytest.fixture(scope="session")
def shared():
    """Real samples and reference values that lie beside the checkout, where there are any."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real samples beside the checkout")
    return folder


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def crm(tmp_path, monkeypatch):
    """Run the command in an empty folder. An exception that would reach the user fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)

    return run
