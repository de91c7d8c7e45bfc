"""A saved model outlives a change to `auto`: it learns again from the rows that it holds."""

import hashlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import stored_flights
from days import bookings, started
from stored_models import END, SAVED_AT, error_if_trained_today, live, rows, table

from crm import OnlineModel
from crm.features.columns import code_of
from crm.live.rows import EXAMPLE
from crm.methods import Auto
from crm.methods.auto import builder


@pytest.fixture
def change_auto(monkeypatch):
    """Call it to make `auto` a later version, whose regressions and trees read fewer features."""

    def change():
        monkeypatch.setattr(Auto, "version", Auto.version + 1)
        monkeypatch.setattr(builder, "LINE_INPUTS", 12)
        monkeypatch.setattr(builder, "TREE_INPUTS", 40)

    return change


def test_a_change_to_autos_stages_needs_a_higher_version():
    """If this fails, raise `Auto.version`, and then note it here with the new digest."""
    layouts = []
    for model in OnlineModel([0, 1]), OnlineModel(target="number"):
        model.predict({"a": 1.0, "kind": "web"})
        arrays = model._state.lanes[0].engine.arrays()
        layouts += [
            (name, a.tolist() if name.endswith("/layout") else a.shape[1:]) for name, a in arrays.items()
        ]
    assert (Auto.version, hashlib.sha256(json.dumps(layouts).encode()).hexdigest()[:12]) == (
        3,
        "91ebf8a0d71e",
    )


@pytest.mark.parametrize("numbers", [False, True])
def test_a_model_with_all_its_rows_becomes_what_the_new_version_makes_of_them(numbers, change_auto, tmp_path):
    history, keys = bookings(500, numbers=numbers), {"known_at": "known", "group": "site"}
    old = started(history[:400].assign(y=history.y[:380]), "auto", numbers, **keys)
    old.save(tmp_path / "model")
    status, then = old.status(), old.update(history).predictions
    change_auto()
    model = OnlineModel.load(tmp_path / "model")
    assert model.status() == status
    expected = started(history[:400], "auto", numbers, **keys).update(history).predictions
    pd.testing.assert_frame_equal(model.update(history).predictions, expected)
    assert not then.equals(expected)


def test_a_model_with_few_of_its_rows_keeps_the_stages_that_fit(change_auto, tmp_path):
    old = OnlineModel([0, 1], patience=600)
    stored_flights.mean_loss(old, range(stored_flights.SAVED_AT))
    old.save(tmp_path / "model")
    change_auto()
    model, later = OnlineModel.load(tmp_path / "model"), range(stored_flights.SAVED_AT, stored_flights.END)
    before, after = (one._state.lanes[0].engine.arrays() for one in (old, model))
    assert after["neighbours/seen"] == before["neighbours/seen"] > 4000
    assert 500 < len(model._state.rows) < 700
    stored_flights.mean_loss(whole := OnlineModel([0, 1]), range(stored_flights.SAVED_AT))
    assert stored_flights.mean_loss(model, later) < 1.03 * stored_flights.mean_loss(whole, later)


def test_auto_of_format_1_predicts_real_flights_no_worse_than_it_did(root):
    folder = root / "tests/stored/flights-1"
    loss = stored_flights.mean_loss(
        OnlineModel.load(folder / "auto.crm"), range(stored_flights.SAVED_AT, stored_flights.END)
    )
    assert loss <= json.loads((folder / "expected.json").read_text())["loss"]


@pytest.mark.parametrize("name", ["groups", "numbers"])
def test_the_rows_of_a_table_are_found_again_in_format_2(name, root):
    held = OnlineModel.load(root / f"tests/stored/models-2/{name}.crm")._state.rows
    held = held[held.has_cells][-110:]
    true = table(0, 120).tail(110)
    assert 0 < (held.origin != EXAMPLE).sum() < 9
    assert held.time.tolist() == true.time.tolist()
    assert held.group.tolist() == (true.site == "south").tolist()
    assert held.x[:, -1 if name == "groups" else -2].tolist() == [code_of(str(code)) for code in true.code]
    if name == "groups":
        np.testing.assert_allclose(held.x[:, 0], true.load, rtol=1e-6)
    np.testing.assert_allclose(held.y, true.state == "ok" if name == "groups" else true.load, atol=1e-4)


def test_rows_that_were_open_in_format_2_are_no_sign_of_a_delay(root):
    """Its table had steps of 8 rows, no times and no delay, and the last 40 of its 160 labels were blank."""
    held = OnlineModel.load(root / "tests/stored/models-2/open-steps.crm")._state.rows
    examples = held[held.origin == EXAMPLE]
    assert np.unique(examples.step, return_counts=True)[1].tolist() == [8] * 15
    assert (examples.due == examples.step + 1).all()


def test_the_labels_of_format_2_are_learned_again_after_their_table_s_delay(root):
    held = OnlineModel.load(root / "tests/stored/models-2/numbers.crm")._state.rows
    examples = held[held.origin == EXAMPLE][:100]
    assert (examples.due == examples.step + 2).all()  # 90 minutes, with a step each hour


@pytest.mark.parametrize("folder", ["models-1", "models-2"])
def test_the_open_rows_of_tickets_are_found_again(folder, root):
    held = OnlineModel.load(root / "tests/stored" / folder / "auto-3.crm")._state.rows
    held = held[held.noted]
    true = [rows(number // 2)[number % 2]["a"] for number in held.number]
    assert len(true) == 9
    np.testing.assert_allclose(held.x[:, 0], true, atol=1e-6)


def test_models_of_format_2_open_under_a_later_auto(root, change_auto, crm):
    folder = root / "tests/stored/models-2"
    change_auto()
    assert np.isfinite(live(OnlineModel.load(folder / "auto-2.crm"), range(SAVED_AT, END))).all()
    shutil.copy(folder / "numbers.crm", ".")
    assert crm("update", "numbers.crm", folder / "next.csv", "--out", "now.csv").exit_code == 0
    now, then = (pd.read_csv(path).prediction for path in ("now.csv", folder / "forecasts.csv"))
    true = table(120, 132).load.to_numpy()
    assert abs(now - true).mean() < 1.05 * error_if_trained_today()
    assert not now.equals(then)
    assert OnlineModel.load("numbers.crm").status()["rows"] == 132
