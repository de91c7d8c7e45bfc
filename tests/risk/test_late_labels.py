"""Labels whose delay depends on the answer."""

import numpy as np
import pandas as pd
import pytest
import risk_tables

import crm
from crm import CrmError, OnlineModel
from crm.streams.grid import Grid
from crm.streams.maturity import NO_WAIT, Maturity

KEYS = {"label": "target", "time": "time", "known_at": "known_at"}
DAY = pd.Timedelta(days=1)


def as_of(table, now):
    """As it could be exported at that time."""
    rows = table[table.time <= now]
    known = rows.known_at <= now
    return rows.assign(target=rows.target.astype("Int64").where(known), known_at=rows.known_at.where(known))


@pytest.fixture(scope="module")
def early():
    table = risk_tables.payments(3000, days=60)
    table.loc[::40, "target"] = 1
    return risk_tables.reported_early(table, within=2, written_off=10).assign(id=table.index)


@pytest.fixture(scope="module")
def feed(early):
    """It only ever reports the positives."""
    reported = early.target == 1
    return early.assign(target=early.target.where(reported), known_at=early.known_at.where(reported))


def test_the_mean_score_stays_near_the_rate():
    table = risk_tables.reported_early(risk_tables.payments(8000))
    scores = OnlineModel([0, 1]).update(table, **KEYS).predictions.p_1
    assert 0.7 < scores[4000:].mean() / table.target[4000:].mean() < 1.4


def test_rows_mature_only_where_the_wait_depends_on_the_answer(early):
    def maturity(table):
        y = table.target.fillna(-1).to_numpy(int)
        return Maturity.of(table.time.to_numpy(), table.known_at.to_numpy(), y, table.time.to_numpy().max())

    export = as_of(early, early.time.max())
    wait, immature = maturity(export)
    assert wait == 10 * DAY
    assert immature.argmax() == export.target.isna().argmax() and immature[immature.argmax() :].all()
    assert not maturity(early).immature.any()
    waits = np.random.default_rng(0).permutation(early.known_at - early.time)
    assert maturity(as_of(early.assign(known_at=early.time + waits), early.time.max())).wait == NO_WAIT


def test_the_verdict_and_the_status_judge_matured_rows(early):
    export = as_of(early[:2200], early.time[2199])
    found, matured = crm.evaluate(export, id="id", **KEYS), export.target.isna().argmax()
    verdict, model = found.verdict, found.model
    assert export.target[matured:].sum() > 0
    assert (verdict["immature"], verdict["rows"]) == (2200 - matured, matured - verdict["warm_up"])
    assert "too young to judge" in "".join(verdict["lines"])
    assert model.status()["trained"]["labels"] == verdict["rows"]
    model.update(export := as_of(early, early.time.max()))
    status, matured = model.status(), export.target.isna().argmax()
    assert (status["immature"], status["since"]["labels"]) == (3000 - matured, matured - 2200)


def test_a_feed_of_positives_gives_what_a_table_with_its_negatives_does(early, feed):
    written_out = OnlineModel([0, 1]).update(early, id="id", **KEYS).predictions
    found = crm.evaluate(feed, id="id", negative_after="10d", **KEYS)
    pd.testing.assert_frame_equal(found.predictions, written_out)
    assert found.verdict["positive"] == 1
    assert found.verdict["immature"] > 400


@pytest.mark.parametrize("timing", [{"known_at": "known_at"}, {"delay": "1d"}, {}], ids=str)
def test_daily_updates_write_rows_off_as_one_table_does(feed, timing, tmp_path):
    table = feed[:1500] if "known_at" in timing else feed[:1500].drop(columns="known_at")
    keys = {"label": "target", "time": "time", "id": "id", "negative_after": "10d", **timing}
    whole, model = OnlineModel([0, 1]).update(table, **keys), OnlineModel([0, 1])
    parts = [model.update(table[:900], **keys).predictions]
    for rows in (table[900:1100], table[:1300], table[1300:]):
        model.save(tmp_path / "model")
        model = OnlineModel.load(tmp_path / "model")
        update = model.update(rows)
        parts.append(update.predictions)
        assert "now count as negative" in "".join(update.notes)
        assert "Changed" not in "".join(update.notes)
    np.testing.assert_array_equal(pd.concat(parts).p_1, whole.predictions.p_1)
    assert update.open == whole.open > 0


def test_a_late_report_corrects_a_row_that_was_written_off(feed):
    model = OnlineModel([0, 1])
    model.update(feed[:1500], id="id", negative_after="10d", **KEYS)
    row = feed.target.isna().idxmax()
    update = model.update(pd.DataFrame({"id": [row], "target": [1], "known_at": [feed.time[1499]]}))
    assert "1 label corrected" in "".join(update.notes)


def test_the_other_class_gets_a_name_and_a_third_is_refused(feed):
    table, keys = feed[:900], KEYS | {"negative_after": "10d"}
    words = table.assign(target=table.target.map({1: "fraud"}))
    assert OnlineModel(["fraud", "not fraud"]).update(words, **keys).learned > 300
    assert OnlineModel(["fine", "fraud"]).update(words, **keys).learned > 300
    with pytest.raises(CrmError, match="at most two classes"):
        OnlineModel([0, 1, 2]).update(table.assign(target=table.index % 3), **keys)


def test_the_intervals_of_durations_hold():
    table = risk_tables.durations(15, rows=6000)
    said, y = OnlineModel(target="number").update(table, **KEYS).predictions[3000:], table.target[3000:]
    assert 0.88 < np.mean((said.low <= y) & (y <= said.high)) < 0.92


def test_a_simple_model_of_durations_in_format_2_goes_on_with_its_open_rows(root):
    """The last release saved it after 500 of these rows, and gave the forecasts beside it for the others."""
    path, table = root / "tests/stored/models-2/durations-mean.crm", risk_tables.durations(1, rows=600)
    now, then = OnlineModel.load(path).update(table[500:]).predictions, pd.read_csv(path.with_suffix(".csv"))
    np.testing.assert_allclose(now.prediction, then.prediction, rtol=1e-5)
    np.testing.assert_allclose(now.high, then.high, rtol=0.1)


def test_rows_that_come_at_random_seconds_are_no_series():
    times = risk_tables.durations(1, rows=5000, days=10).time.to_numpy("M8[us]")
    assert Grid.of(times, np.zeros(5000, np.int64)) is None


def test_negatives_are_learned_at_once_where_most_rows_never_get_a_label():
    table = risk_tables.payments(1500).assign(target=0, known_at=lambda own: own.time + DAY)
    table.loc[1400:, "target"] = 1
    table["target"] = table.target.where(np.random.default_rng(0).random(1500) < 0.3)
    assert OnlineModel([0, 1]).update(table, **KEYS).predictions.p_1[500:1400].mean() < 0.05


def test_a_history_that_is_too_short_gets_no_verdict_and_no_error_rate(feed):
    short = feed[feed.time < feed.time[0] + 8 * DAY]
    with pytest.raises(CrmError, match="too early for a verdict"):
        crm.evaluate(short, id="id", negative_after="10d", **KEYS)
    model = OnlineModel([0, 1])
    model.update(short[:200], id="id", negative_after="10d", **KEYS)
    model.update(short)
    assert model.status()["since"]["labels"] == 0


@pytest.mark.parametrize("end", [900, 1500], ids=["ends earlier", "ends alike"])
def test_an_older_table_takes_back_no_report(feed, end):
    def model_of(table):
        model = OnlineModel([0, 1], "single")
        model.update(table, id="id", negative_after="10d", **KEYS)
        return model

    model, row = model_of(feed[:1500]), feed.target[:end].last_valid_index()
    older = feed[:end].assign(target=feed.target.mask(feed.index == row))
    assert "Labels that the model keeps" in "".join(model.update(older).notes)
    expected = model_of(feed[:1500]).update(feed[1500:1600]).predictions
    pd.testing.assert_frame_equal(model.update(feed[1500:1600]).predictions, expected)
    assert "1 label withdrawn" in "".join(model.update(pd.DataFrame({"id": [row], "target": [None]})).notes)


@pytest.mark.parametrize(
    ("days", "message"),
    [(9, "every label in 'target' is 1"), (10.2, "too early.*The label 0 takes"), (19, "too early")],
)
def test_a_history_whose_negatives_came_too_late_gets_no_verdict(early, days, message):
    with pytest.raises(CrmError, match=message):
        crm.evaluate(as_of(early, early.time[0] + days * DAY), id="id", **KEYS)
