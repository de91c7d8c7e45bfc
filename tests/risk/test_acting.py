"""Acting on a score: reviews, reasons, and scoring without a change."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import risk_tables

from crm import CrmError, OnlineModel, evaluate

KEYS = {"label": "target", "time": "time", "known_at": "known_at"}
FEATURES = ["card_id", "shop_id", "amount"]
TRAINED = 3700


@pytest.fixture(scope="module")
def table():
    return risk_tables.payments(4000, days=60)


@pytest.fixture(scope="module")
def found(table):
    return evaluate(table[:TRAINED], reviews=5, **KEYS)


@pytest.fixture
def model(found):
    return deepcopy(found.model)


def test_the_verdict_counts_what_the_marked_rows_catch(table, found):
    judged = found.predictions.join(table)[found.verdict["warm_up"] :]
    top = judged.sort_values("p_1", ascending=False).groupby(judged.time.dt.date).head(5)
    reviews = found.verdict["reviews"]
    assert (reviews["rows"], reviews["caught"]) == (len(top), top.target.sum())
    assert reviews["share"] == top.target.sum() / judged.target.sum() > 3 * reviews["simple_share"]
    assert any(f"catches {reviews['caught']} of" in line for line in found.verdict["lines"])


def test_an_update_marks_the_highest_scores_of_each_day(table, model):
    for keys, count in (({}, 5), ({"reviews": 2}, 2)):
        said = deepcopy(model).update(table[TRAINED:], **keys).predictions
        ranks = said.p_1.groupby(table.time.dt.date).rank(ascending=False, method="first")
        assert said.review.tolist() == (ranks <= count).tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reviews": 3, "time": None, "known_at": None}, "need `time`"),
        ({"reviews": 3, "target": "number"}, "do not apply"),
        ({"reviews": 3, "label": "shop_id"}, "needs `positive`"),
        ({"explain": True, "horizon": 3}, "does not go with"),
    ],
)
def test_keys_that_cannot_work_are_refused(table, keys, message):
    with pytest.raises(CrmError, match=message):
        evaluate(table[:300], **KEYS | keys)


def test_blanking_the_first_reason_moves_the_score_most(table, model):
    for row in table[TRAINED:].nlargest(6, "amount").to_dict("records"):
        (first, *_), *_ = model.score(row, explain=True).reasons
        full, *blanked = (
            deepcopy(model).predict(row | {name: None}, row["time"]).probabilities[0, 1]
            for name in ("nothing", *FEATURES)
        )
        most = np.argmax(abs(full - np.array(blanked)))
        assert first.startswith(f"{FEATURES[most]}: ")
        assert ("raises" in first) == (full > blanked[most])


def test_an_update_gives_true_reasons_and_the_same_scores(table, model, tmp_path):
    rows = table[TRAINED : TRAINED + 40]
    first = model.score(rows[:1], explain=True).reasons[0]
    plain, said = deepcopy(model).update(rows).predictions, model.update(rows, explain=True).predictions
    pd.testing.assert_frame_equal(said[plain.columns], plain)
    assert [reason for reason in said.iloc[0, -3:] if reason] == first
    counts = said.reason_1.str.extract(r"(\w+): (\d) of its last (\d) labels were 1").dropna()
    assert len(counts) > 10
    for at, (name, positives, labels) in counts.iterrows():
        known = table[(table[name] == table[name][at]) & (table.known_at <= table.time[at])]
        assert known.target.tail(int(labels)).sum() == int(positives)
    model.save(tmp_path / "model")
    again = OnlineModel.load(tmp_path / "model").update(rows, explain=True).predictions
    pd.testing.assert_frame_equal(again, said)


def test_the_commands_take_the_flags(table, crm):
    table[:600].assign(kind=["web", "shop"] * 300).to_csv("old.csv", index=False)
    table[600:620].assign(kind="web").to_csv("new.csv", index=False)
    flags = ["--label", "target", "--time", "time", "--known-at", "known_at", "--reviews", 2]
    flags += ["--entities", "card_id,shop_id"]
    done = crm("evaluate", "old.csv", *flags, "--explain", "--save", "m.crm", "--predictions", "all.csv")
    assert re.search(r"Reviews: looking at the top 2 rows a day", done.output)
    assert pd.read_csv("all.csv").filter(like="reason").stack().str.startswith("kind: web (").any()
    for command in ("predict", "update"):
        assert crm(command, "m.crm", "new.csv", "--reviews", 1, "--out", "out.csv").exit_code == 0
        assert list(pd.read_csv("out.csv").columns[-4:]) == ["review", "reason_1", "reason_2", "reason_3"]
    crm("update", "m.crm", "new.csv", "--no-explain", "--out", "out.csv")
    assert "reason_1" not in pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ({"classes": [0, 1]}, {"group": "site"}),
        ({"classes": [0, 1], "method": "single"}, {"group": "site"}),
        ({"classes": [0, 1]}, {"timezone": "Asia/Tokyo"}),
        ({"target": "number"}, {"entities": ["card_id"]}),
    ],
    ids=["groups", "groups apart", "zone", "numbers"],
)
def test_a_score_is_what_predict_would_say(options, keys):
    table = risk_tables.reported_early(risk_tables.payments(1500, days=40), within=2, written_off=6)
    table["site"] = np.where(table.index > 1490, "new", np.where(table.index % 2, "north", "south"))
    model = OnlineModel(**options)
    model.update(
        table[:1400].assign(target=table.target.where(table.known_at < table.time[1410])), **KEYS, **keys
    )
    for row in table.iloc[[1400, 1401, 1480, 1499, 1430, 1405]].to_dict("records"):
        score = model.score(row)
        prediction = deepcopy(model).predict(row, row["time"], row["site"] if "group" in keys else None)
        assert (score.labels, score.low, score.high) == (prediction.labels, prediction.low, prediction.high)
        np.testing.assert_array_equal(score.probabilities, prediction.probabilities)


def test_threads_score_at_once_and_change_nothing(table, model):
    rows, untouched = table[TRAINED:].assign(time=table.time[TRAINED]), deepcopy(model)
    together = untouched.score(rows).probabilities[:, 1]
    with ThreadPoolExecutor(4) as pool:
        singly = pool.map(lambda row: model.score(row).probabilities[0, 1], rows.to_dict("records"))
        assert list(singly) == together.tolist()
    model = pickle.loads(pickle.dumps(model))
    assert model.score(rows).probabilities[:, 1].tolist() == together.tolist()
    pd.testing.assert_frame_equal(model.update(rows).predictions, untouched.update(rows).predictions)
    assert model.score(rows).probabilities[:, 1].tolist() != together.tolist()


def test_a_forecast_knows_the_rows_that_wait_for_their_labels(table):
    model, now = OnlineModel([0, 1]), table.time[2000]
    model.update(table[:2000].assign(target=table.target.where(table.known_at <= now)), **KEYS)
    rows = table[2000:2020]
    said = model.forecast(rows, explain=True)
    scores = model.score(rows, explain=True)
    assert said.p_1.tolist() == scores.probabilities[:, 1].tolist()
    assert said.reason_1.tolist() == [reasons[0] for reasons in scores.reasons]


@pytest.mark.parametrize("method", ["single", {"auto": {"rungs": ["features"]}}], ids=str)
def test_a_model_without_history_cites_none(table, method):
    model = OnlineModel([0, 1], method)
    model.update(table[:1500], **KEYS)
    reasons = [reason for own in model.score(table[1500:1520], explain=True).reasons for reason in own]
    of_entities = [reason for reason in reasons if not reason.startswith("amount")]
    assert of_entities and all(re.fullmatch(r"\w+_id: \d+ \(.*\)", reason) for reason in of_entities)


def test_predict_names_the_entities_as_training_did(table, model, crm):
    model.save("m.crm")
    table[TRAINED:].to_csv("new.csv", index=False)
    notes = crm("predict", "m.crm", "new.csv").stderr
    assert re.search("Entities.*'card_id', 'shop_id'", notes) and "encoded separately" not in notes
