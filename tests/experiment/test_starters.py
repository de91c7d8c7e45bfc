import json
import re
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml
from crm.cli.main import app
from typer.testing import CliRunner

from crm.datasets.fetching import FETCHERS


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"]).output)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_version(crm):
    assert crm("--version").output == f"crm {version('crm')}\n"


def test_init_writes_configs_that_run_and_keeps_an_edited_one(crm, root):
    Path("configs").mkdir()
    Path("configs/nyc.yaml").write_text("mine")
    assert "Kept configs/nyc.yaml" in crm("init").output
    assert Path("configs/nyc.yaml").read_text() == "mine"
    assert {path.name for path in Path("configs").glob("*.yaml")} == {
        path.name for path in root.glob("configs/*.yaml")
    }
    assert "results to compute" in crm("run", "configs/toy.yaml", "--dry-run").output


def test_the_schema_accepts_the_shipped_configs_and_the_short_forms(validator, root):
    short = "{data: {source: nyc, airports: JFK}, feedback: delayed, learners: a.B, methods: {macro: %s}}"
    texts = [path.read_text() for path in root.glob("configs/*.yaml")]
    texts.append(
        short % "{distance: window, thresholds: auto, learners: [vw, a.B: {c: 1}]}}, select: {own.Rule: {}"
    )
    for text in [*texts, short % "{distance: own.distance, thresholds: 1, select: ftl}"]:
        assert [error.message for error in validator.iter_errors(yaml.safe_load(text))] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("label:", "lable:"),
        ("window", "windw"),
        ("hedge", "hege"),
        ("adagrad", "ada"),
        ("- single", "- mtlab"),
        ("0.7", "-1"),
        ("[0.7, 1, 1.5]", "atuo"),
        ("- single", "- single: {learners: ada}"),
        ("name: toy", "select: hege"),
    ],
)
def test_the_schema_refuses_what_the_command_refuses(validator, root, old, new):
    assert not validator.is_valid(
        yaml.safe_load((root / "configs" / "toy.yaml").read_text().replace(old, new))
    )


def test_the_help_names_every_data_set_that_can_be_fetched(crm):
    assert f"Any of: {', '.join(FETCHERS)}." in crm("fetch-data", "--help").output


def test_the_help_leads_with_the_three_commands(crm):
    commands = re.findall(r"^│ ([a-z-]+)  ", crm("--help").output, re.MULTILINE)
    assert [name for name in commands if not name.startswith("-")][:4] == [
        "fetch-data",
        "run",
        "plot",
        "claims",
    ]


def test_a_shipped_config_runs_without_being_written_out(crm):
    assert "Using the toy.yaml that comes with crm" in crm("run", "configs/toy.yaml", "--dry-run").output
    for path in ("elsewhere/toy.yaml", "configs/mine.yaml"):
        assert f"no config file {path}" in crm("run", path).output
    Path("configs").mkdir()
    Path("configs/toy.yaml").write_text("mine")
    assert "is not a config" in crm("run", "configs/toy.yaml").output
