"""`crm status`: the record is right, and a warning comes when it should and not otherwise."""

import json

import numpy as np
import pandas as pd
import pytest
from days import KEYS, as_of, bookings, started

from crm import OnlineModel
from crm.live.daily.baseline import baseline_predictions
from crm.live.rows import NOT_DUE, Rows

TABLE = bookings(2000, ties=False)
OLD, NEW = TABLE[:1000], TABLE[1000:1300]


def warned(model):
    return [(warning["kind"], warning.get("column")) for warning in model.status()["warnings"]]


def after(*files, **keys):
    model = started(OLD, **keys)
    for file in files:
        model.update(file)
    return warned(model)


def test_the_record_is_that_of_evaluate_and_of_the_scores(crm):
    OLD[:300].to_csv("old.csv", index=False)
    flags = ["--label", "y", "--time", "at", "--id", "id", "--known-at", "known", "--features", "a,b,kind"]
    crm("evaluate", "old.csv", *flags, "--jobs", 1, "--save", "model.crm")
    with OnlineModel.editing("model.crm") as model:
        scores = model.update(TABLE[300:600].drop(columns="y")).predictions
        model.update(TABLE[300:500][["id", "y", "known"]])
    result = crm("status", "model.crm", "--json")
    status, summary = json.loads(result.stdout), pd.read_csv("results/old/summary.csv").set_index("method")
    assert (result.exit_code, status) == (0, model.status())
    for key in ("error_rate", "log_loss"):
        assert status["trained"][key] == pytest.approx(summary[key][status["method"]], rel=1e-5)
    assert status["trained"]["baseline_error_rate"] == pytest.approx(summary.error_rate["majority"])
    truth = TABLE.y[300:500].dropna()
    scores = scores.loc[truth.index]
    assert status["since"]["labels"] == len(truth)
    assert status["since"]["error_rate"] == pytest.approx((scores.prediction != truth).mean())
    chances = scores.p_kept.where(truth == "kept", scores.p_gone)
    assert status["since"]["log_loss"] == pytest.approx(-np.log(chances.clip(1e-4)).mean())
    text = crm("status", "model.crm").stdout
    assert "Trained on 300 rows of" in text and "old.csv" in text and "No warnings." in text
    assert f"{status['since']['error_rate']:.2%}" in text


def test_the_record_of_numbers():
    table = bookings(400, numbers=True, ties=False).dropna(subset="y")
    model = started(table[:200], numbers=True)
    scores, truth = model.update(table[200:]).predictions, table.y[200:]
    expected = {
        "mae": (scores.prediction - truth).abs().mean(),
        "rmse": np.sqrt(((scores.prediction - truth) ** 2).mean()),
        "interval_coverage": truth.between(scores.low, scores.high).mean(),
        "baseline_mae": table.y.diff()[200:].abs().mean(),
    }
    assert {key: model.status()["since"][key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("classes", [0, 3])
def test_the_baseline_is_the_plain_one(classes):
    random, rows = np.random.default_rng(0), Rows.blank(200, 1, classes or None)
    rows.group[:], rows.y[:] = random.integers(3, size=(2, 200))
    rows.step[:] = np.sort(random.integers(5, 80, 200))
    rows.due[:] = np.where(random.random(200) < 0.1, NOT_DUE, rows.step + random.integers(1, 9, 200))

    def plain(group, step):
        own = rows.group == group
        known = own & (rows.due <= step)
        if classes or not known.any():
            return np.bincount(rows.y[known].astype(int), minlength=1).argmax()
        before = rows.step[own & (rows.step < rows.due[known].max())].max()
        return rows.y[known & (rows.due > before)].mean()

    expected = list(map(plain, rows.group, rows.step))
    assert baseline_predictions(rows, classes).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("keys", [{"known_at": "known"}, {"delay": "2h"}], ids=str)
@pytest.mark.parametrize("numbers", [False, True])
def test_a_healthy_job_gets_no_warning_even_with_no_labels_at_weekends(keys, numbers):
    table, days = bookings(1800, 1, numbers), pd.date_range("2024-04-01", "2024-04-25")
    model, labels = started(as_of(table, keys, days[0]), numbers=numbers, **keys), None
    for day in days[1:]:
        export = as_of(table, keys, day)
        labels = export.y if day.weekday() < 5 or numbers else labels  # stale forecasts are worse
        model.update(export.assign(y=labels))
        assert warned(model) == []


def test_it_warns_when_the_model_has_got_worse_and_until_it_recovers(crm):
    model = started(OLD)
    model.update(NEW.assign(y=np.random.default_rng(0).permutation(NEW.y)))
    model.save("model.crm")
    result = crm("status", "model.crm")
    assert (result.exit_code, warned(model)) == (3, [("worse", None)])
    assert "Warning: The model has got worse" in result.stdout
    model.update(
        bookings(5000, ties=False).assign(at=lambda rows: rows["at"] + pd.Timedelta("99D"), id=range(5000))
    )
    assert warned(model) == []


@pytest.mark.parametrize("keys", [{"known_at": "known"}, {}, {"time": None}], ids=str)
def test_it_warns_when_labels_have_stopped_and_until_they_come(keys):
    days = [NEW[start : start + 100].assign(y=None) for start in (0, 100, 200)]
    assert after(days[0][:20], **keys) == []
    assert after(*days, **keys) == [("no labels", None)]
    assert after(*days, NEW, **keys) == []


def test_it_warns_when_no_label_ever_falls_due():
    model = OnlineModel(["gone", "kept"], "single")
    assert any("no label ever falls due" in note for note in model.update(OLD, **KEYS, delay="999D").notes)
    assert warned(model) == [("no labels", None)]


@pytest.mark.parametrize(("column", "factor"), [("a", 10), ("a", 0.1), ("b", 1000), ("b", 0.01), ("b", 1.8)])
def test_it_warns_of_a_new_scale_and_until_that_is_mended(column, factor):
    scaled = NEW[:60].assign(**{column: NEW[column] * factor})
    assert ("scale", column) in after(scaled)
    assert ("scale", column) not in after(scaled, NEW)


def test_one_wild_value_is_no_new_scale():
    assert after(NEW.assign(b=[*NEW.b[:-1], 1e9])) == []


@pytest.mark.parametrize("column", ["b", "kind"])
def test_it_warns_of_a_column_that_has_gone(column):
    for gone in (NEW[:3].drop(columns=column), NEW[:30].assign(**{column: None})):
        assert after(gone) == [("missing", column)]
    assert after(gone, NEW) == []


def test_a_model_that_has_had_no_table_has_no_record(crm):
    OnlineModel(target="number", method="single").save("model.crm")
    assert "Its record starts with `crm update`" in crm("status", "model.crm").stdout
    assert json.loads(crm("status", "model.crm", "--json").stdout)["since"] is None
