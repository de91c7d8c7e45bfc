"""A model that a release saved goes on, in every later one, with the predictions that it would have made."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored_models import END, MODELS, SAVED_AT, live

from crm import OnlineModel

pytestmark = pytest.mark.parametrize(
    "folder", sorted((Path(__file__).parent / "stored").glob("models-*/")), ids=lambda path: path.name
)


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_goes_on_where_it_was(folder, name, saved_again, tmp_path):
    model = OnlineModel.load(folder / f"{name}.crm")
    if saved_again:
        model.save(tmp_path / "again.crm")
        model = OnlineModel.load(tmp_path / "again.crm")
    np.testing.assert_allclose(live(model, range(SAVED_AT, END)), expected(folder, name)["next"], atol=1e-5)
    assert model.expired == expected(folder, name)["expired"]


def test_a_model_that_had_seen_no_rows_starts_afresh(folder):
    model = OnlineModel.load(folder / "unstarted.crm")
    np.testing.assert_allclose(live(model, range(12)), expected(folder, "unstarted")["next"], atol=1e-5)


def test_a_model_of_groups_reads_new_rows_with_its_table_keys(folder, crm):
    assert crm("predict", folder / "groups.crm", folder / "next.csv", "--out", "now.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(folder / "scores.csv"), atol=1e-5)


def test_a_forecaster_goes_on_with_its_daily_job(folder, crm):
    if folder.name == "models-1":
        pytest.skip("format 1 had no numbers")
    shutil.copy(folder / "numbers.crm", ".")
    assert crm("update", "numbers.crm", folder / "next.csv", "--out", "now.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(folder / "forecasts.csv"), atol=1e-5)
