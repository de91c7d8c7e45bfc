from pathlib import Path

import pytest
from crm.cli.main import app, tune_process
from typer.testing import CliRunner

tune_process()  # as the command does; tests run side by side, and make many objects that live long

ROOT = Path(__file__).resolve().parents[1]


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
