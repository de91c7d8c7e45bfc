"""Entities: finding them, their histories, and trees that work from few positives."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import risk_tables
from generated import outcomes
from sklearn.metrics import average_precision_score

from crm import CrmError, OnlineModel
from crm.features.entities import SPAN_NAMES, SPANS
from crm.methods import Auto
from crm.methods.auto import forest
from crm.methods.base import Setting
from crm.methods.engine import Engine
from crm.tables.keys import TableKeys
from crm.tables.streams import stream_of
from crm.tables.table import read_table

KEYS = {"label": "target", "time": "time", "known_at": "known_at"}


def stream(table, **keys):
    keys = TableKeys(**KEYS, **keys)
    return stream_of(read_table(table, keys), keys)


def second_half(table, classes=(0, 1), **keys):
    half = len(table) // 2
    return OnlineModel(classes).update(table, **KEYS, **keys).predictions[half:], table.target[half:]


@pytest.fixture(scope="module")
def columns():
    random, rows = np.random.default_rng(0), 2000
    return risk_tables.payments(rows).assign(
        unnamed=random.integers(500, size=rows),
        plane=[f"N{one}" for one in random.integers(200, size=rows)],
        colour=random.choice(["red", "green"], rows),
        age=random.normal(400, 50, rows).round(),
    )


def test_entities_are_found_and_named_and_an_id_is_no_quantity(columns):
    table = read_table(columns, TableKeys(**KEYS))
    assert table.entities == ["card_id", "shop_id", "unnamed", "plane"]
    assert table.kinds["card_id"] == table.kinds["shop_id"] == "category"
    assert any(note.startswith("Entities") and "'plane'" in note for note in table.notes)


def test_the_key_overrides_what_is_found(columns):
    assert read_table(columns, TableKeys(**KEYS, entities=[])).entities == []
    table = read_table(columns, TableKeys(**KEYS, entities=["age"], features=["amount"]))
    assert (table.entities, table.kinds) == (["age"], {"amount": "number", "age": "category"})
    with pytest.raises(CrmError, match="another role"):
        read_table(columns, TableKeys(**KEYS, entities=["colour"], group="colour"))


def test_the_histories_are_those_of_a_plain_count():
    table = risk_tables.reported_early(risk_tables.payments(900, days=40), within=2, written_off=5)
    data = stream(table.assign(time=table.time.dt.floor("2h")))
    engine = Engine(Auto(), Setting(data.shape, [], outlook=data.outlook))
    features = np.concatenate(
        [engine._work.features[: len(one.predictions)].copy() for (one,) in engine.run(data, "delayed")]
    )
    steps, due = np.repeat(np.arange(data.steps), np.diff(data.edges)), data.due("delayed")
    days = (data.starts - data.starts[0]) / np.timedelta64(1, "D")
    came = days[due - 1]  # a label counts from the step before the one that it is due at
    assert 10 < data.y.sum() < 300
    for column in data.outlook.entities:
        for row in range(0, len(steps), 23):
            same, today = data.x[:, column] == data.x[row, column], days[steps[row]]
            earlier = days[steps[same & (steps < steps[row])]]
            positives = came[same & (due <= steps[row]) & (data.y == 1)]
            for span, words in zip(SPANS, SPAN_NAMES, strict=True):
                for name, events in ((f"rows {words}", earlier), (f"labels {words}, class 1", positives)):
                    found = features[row, engine.assembly.position_of(f"entity {column}, {name}")]
                    assert found == pytest.approx(math.log1p(np.exp((events - today) / span).sum()), abs=1e-4)


def test_no_score_depends_on_later_labels_or_rows_or_on_cuts():
    table = risk_tables.payments(1500, days=40)
    data = stream(risk_tables.reported_early(table, within=2, written_off=6))
    (before,), last = outcomes(Auto(), data, "delayed"), 1000
    end, unknown = data.edges[last + 1], data.due("delayed") > last
    x, known_at = data.x.copy(), data.known_at.copy()
    x[end:] = x[end:][::-1]
    known_at[unknown] += np.timedelta64(3, "D")
    changed = replace(data, x=x, y=np.where(unknown, 1 - data.y, data.y), known_at=known_at)
    (after,) = outcomes(Auto(), changed, "delayed")
    assert data.outlook.entities
    assert after.answers[:end] == before.answers[:end]
    assert after.answers != before.answers
    assert outcomes(Auto(), data, "delayed", rows=170, saved=True) == [before]


def test_a_few_hundred_positives_are_enough():
    said, y = second_half(risk_tables.payments(20_000))
    assert average_precision_score(y, said.p_1) > 0.6


@pytest.mark.parametrize("classes", [[1, 0], [0, 1], [1, 0, 2]], ids=["last", "first", "middle"])
def test_a_thinned_window_keeps_the_rare_rows_and_their_true_chance(classes, monkeypatch):
    """The first of `classes` is the commonest."""
    monkeypatch.setattr(forest, "MOST_ROWS", 1500)
    random, rows = np.random.default_rng(0), 12_000
    x = random.normal(size=rows)
    is_rare = random.random(rows) < np.where(x > 2, 0.3, 0.004)
    y = np.where(is_rare, random.choice(classes[1:], rows), classes[0])
    data = stream(risk_tables.codes(2, rows).assign(code=x, target=y))
    engine = Engine(Auto(rungs=["features"]), Setting(data.shape, []))
    expert = engine.assembly.experts["own trees"]
    scores = [
        engine._work.scores[: len(one.answers), expert].copy() for (one,) in engine.run(data, "delayed")
    ]
    odds = np.exp(np.concatenate(scores)[rows // 2 :])
    chances = 1 - odds[:, classes[0]] / odds.sum(axis=1)
    window = engine.assembly.stages["own trees"].state.own.window
    assert (window[:, -1] != classes[0]).mean() > 1.8 * is_rare.mean()
    assert 0.7 < chances.mean() / is_rare[rows // 2 :].mean() < 1.4


@pytest.mark.parametrize("classes", [11, 25])
@pytest.mark.parametrize("as_numbers", [False, True])
def test_a_code_decides_among_many_classes(classes, as_numbers):
    table = risk_tables.codes(classes, rows=5000)
    if as_numbers:
        table["code"] = pd.to_numeric(table.code.str[1:])
    said, y = second_half(table, range(classes))
    assert np.mean(said.prediction != y) < 0.06


def test_a_quantity_can_be_kept_from_being_taken_for_an_id(columns):
    named = columns.rename(columns={"age": "id_check_score"})
    assert read_table(named, TableKeys(**KEYS)).kinds["id_check_score"] == "number"
    assert read_table(columns, TableKeys(**KEYS, entities=[])).kinds["card_id"] == "number"


def test_ids_of_19_digits_are_told_apart(columns):
    long = columns.assign(card_id=4 * 10**18 + columns.card_id % 200)
    assert "card_id" in read_table(long, TableKeys(**KEYS)).entities


@pytest.mark.parametrize(("trained", "later"), [("{}", "{:07}"), ("{:07}", "{}")])
def test_an_id_may_gain_or_lose_leading_zeros(trained, later):
    def written(rows, spelling):
        return rows.assign(card_id=rows.card_id.map(spelling.format))

    table, model = risk_tables.payments(700), OnlineModel([0, 1])
    model.update(written(table[:600], trained), **KEYS)
    rows = table[600:].drop(columns=["target", "known_at"])
    for method in (lambda own: model.forecast(own).p_1, lambda own: model.score(own).probabilities):
        np.testing.assert_array_equal(method(written(rows, later)), method(written(rows, trained)))


@pytest.mark.parametrize("name", ["days_since_id", "ordersPerUserId", "count_device_id", "id_age"])
@pytest.mark.parametrize(
    "values", [np.arange(2000) * 7919 % 300, np.arange(2000) * 7], ids=["recur", "differ"]
)
def test_what_is_measured_about_an_id_is_a_number(columns, name, values):
    table = read_table(columns.assign(**{name: values}), TableKeys(**KEYS))
    assert table.kinds[name] == "number" and name not in table.entities
