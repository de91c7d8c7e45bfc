"""A history that is fed day by day gets the predictions of one `crm evaluate` over all of it."""

import numpy as np
import pandas as pd
import pytest
from days import FEATURES, KEYS, as_of, bookings, files, started

from crm import OnlineModel

MACRO = {"macro": {"distance": "label-share", "history": 2, "thresholds": [0.02, 0.2], "select": "ftl"}}
NO_ID = {key: value for key, value in KEYS.items() if key != "id"}
TABLES = {
    "known-at": KEYS | {"known_at": "known"},
    "known-at, groups": KEYS | {"known_at": "known", "group": "site"},
    "delay, slots": KEYS | {"delay": "5h", "step": "2h"},
    "delay, groups, no id": NO_ID | {"delay": "1D", "group": "site"},
    "immediate, no id": NO_ID,
}


def cuts_of(table, random, days):
    """Edges of two-hour slots. The last lies after all rows."""
    edges = table["at"].dt.floor("2h").unique()[20:]
    return [*sorted(random.choice(edges, days, replace=False)), edges[-1] + pd.Timedelta("2h")]


def flags(keys):
    return [
        f"--{key.replace('_', '-')}={','.join(value) if isinstance(value, list) else value}"
        for key, value in keys.items()
    ]


def same(parts, expected):
    found = pd.concat([part for part in parts if len(part)], ignore_index=True).drop(columns="row")
    expected = expected.tail(len(found)).reset_index(drop=True).drop(columns="row")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-8, atol=0)
    return len(found)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("known-at", "class"),
        ("delay, groups, no id", "class"),
        ("known-at, groups", "number"),
        ("delay, slots", "number"),
    ],
)
def test_the_commands_give_the_predictions_of_one_evaluate(crm, name, target):
    def run(*words):
        result = crm(*words)
        assert result.exit_code == 0, result.output

    keys, table = TABLES[name], bookings(600, numbers=target == "number", ties="id" in TABLES[name])
    evaluate = [*flags(keys), "--target", target, "--jobs", 1]
    table.to_csv("all.csv", index=False)
    run("evaluate", "all.csv", *evaluate, "--predictions", "expected.csv")
    expected, random = pd.read_csv("expected.csv"), np.random.default_rng(0)
    assert expected.iloc[:, -1].nunique() > 300

    cuts, parts = cuts_of(table, random, 6), []
    (history := as_of(table, keys, cuts[0])).to_csv("history.csv", index=False)
    run("evaluate", "history.csv", *evaluate, "--save", "model.crm")
    for file in files(table, keys, cuts, random):
        file.to_csv("today.csv", index=False)
        run("update", "model.crm", "today.csv", "--out", "scores.csv")
        parts.append(pd.read_csv("scores.csv"))
    assert same(parts, expected) == len(table) - len(history)

    cuts = cuts_of(table, random, 12)  # other ones, from Python, which spares the rest of `evaluate`
    model = started(as_of(table, keys, cuts[0]), "auto", target == "number", **{"id": None} | keys)
    same([model.update(file).predictions for file in files(table, keys, cuts, random)], expected)


def replayed(table, keys, method, numbers):
    """The slow and obvious way: a `predict` for each step, and a `learn` for each label once it is due."""
    options = {"target": "number"} if numbers else {"classes": ["gone", "kept"]}
    model, waiting, found = OnlineModel(method=method, **options), [], {}
    known = table.known if "known_at" in keys else table["at"] + pd.Timedelta(keys.get("delay", 0))
    for now, rows in table.groupby(table["at"].dt.floor(keys.get("step", "1s"))):
        groups = rows.site if "group" in keys else None
        for ticket, position, row in [one for one in waiting if known[one[2]] <= now]:
            model.learn(ticket, {position: table.y[row]})
            waiting.remove((ticket, position, row))
        answer = model.predict(rows[FEATURES], rows["at"], groups)
        waiting += [(answer.ticket, position, row) for position, row in enumerate(rows.index)]
        found |= zip(rows.index, answer.high if numbers else answer.probabilities[:, 1], strict=True)
    return pd.Series(found)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("method", "numbers"), [(MACRO, False), ("single", True)], ids=["class", "number"])
def test_wherever_the_days_are_cut(name, method, numbers, tmp_path):
    keys = TABLES[name]
    for seed in range(2):
        table, random = bookings(150, seed, numbers, ties=seed == 0), np.random.default_rng(seed)
        expected, cuts = replayed(table, keys, method, numbers), cuts_of(table, random, 8)
        history, parts = as_of(table, keys, cuts[0]), []
        started(history, method, numbers, patience=140, **{"id": None} | keys).save(tmp_path / "model")
        for file in files(table, keys, cuts, random):
            with OnlineModel.editing(tmp_path / "model") as model:
                parts.append(model.update(file).predictions.iloc[:, -1].astype(float))
        pd.testing.assert_series_equal(
            pd.concat(parts), expected[len(history) :], check_names=False, rtol=1e-12
        )


@pytest.mark.parametrize("id", ["id", None])
@pytest.mark.parametrize("step", [None, 5])
def test_a_table_without_times_can_grow_or_come_in_parts(id, step):
    table, keys = bookings(400), {"id": id, "time": None, "step": step}
    expected = started(table[:60], **keys).update(table[60:]).predictions
    assert expected.p_kept.nunique() > 300
    model = started(table[:60], patience=220, **keys)
    parts = [table[:200], table[200:250], table[:60], table[:250], table[:390], table[390:]]
    assert same([model.update(part).predictions for part in parts], expected) == 340


def test_an_export_may_have_its_newest_row_first():
    table = bookings(200).assign(at=lambda rows: rows["at"].dt.floor("D"))
    days, expected = (
        table["at"].unique(),
        started(table[table["at"] < "2024-03-03"]).update(table).predictions,
    )
    model = started(table[table["at"] < "2024-03-03"][::-1])
    parts = [model.update(table[table["at"] <= day][::-1]).predictions[::-1] for day in days[2:]]
    assert same(parts, expected) == len(expected) > 100
