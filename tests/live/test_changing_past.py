"""After any history of corrections, the model is the one that a run over the final table gives."""

import os

import numpy as np
import pandas as pd
import pytest
from days import FEATURES, KEYS, START, bookings, said, started

import crm as package
from crm import OnlineModel
from crm.experiment.config import check_method
from crm.methods.base import Setting, seed_of
from crm.methods.engine import outcomes_of
from crm.streams.groups import Groups
from crm.tables.keys import TableKeys
from crm.tables.streams import cut_into_steps, stream_of
from crm.tables.table import read_table

MACRO = {"macro": {"distance": "label-share", "history": 2, "thresholds": [0.02, 0.2], "select": "ftl"}}
TABLES = {
    "known-at, groups": KEYS | {"known_at": "known", "group": "site"},
    "delay, slots": KEYS | {"delay": "5h", "step": "2h"},
    "rows of groups": KEYS | {"delay": "2h", "step": 3, "group": "site"},
    "immediate": KEYS,
    "no id": {key: value for key, value in KEYS.items() if key != "id"} | {"delay": "3h", "group": "site"},
    "no time": {key: value for key, value in KEYS.items() if key != "time"},
    "whole numbers, delay": KEYS | {"delay": 270, "group": "site"},
    "whole numbers, known-at": KEYS | {"known_at": "known"},
    "days, delay in months": KEYS | {"delay": "1mo", "step": "2d", "timezone": "Europe/Berlin"},
    "months, delay in steps": KEYS | {"delay": 3, "step": "1mo"},
}


def on_its_clock(rows, name):
    """The feed's times are half an hour apart. Some tables have them as whole numbers, days or months."""
    since = {column: rows[column] - START for column in ("at", "known")}
    if name.startswith("whole numbers"):
        return rows.assign(**{column: own / pd.Timedelta("1min") for column, own in since.items()})
    factor = {"days": 48, "months": 30 * 48}.get(name.partition(",")[0], 1)
    return rows.assign(**{column: START + own * factor for column, own in since.items()})


class Feed:
    """A table that grows and changes. `table` is what has been said of it so far, in the order of saying."""

    def __init__(self, seed, keys, numbers):
        self.random, self.keys, self.numbers = np.random.default_rng(seed), keys, numbers
        self.truth = bookings(330, seed, numbers, ties="id" in keys)
        late = (self.random.random(330) < 0.1) & ("time" in keys)
        self.unsent, self.coming = self.truth[late & (self.truth.index < 300)], self.truth[~late]
        self.table = self.coming[:80].copy()

    def some(self, rows):
        """A few of them, recent ones more often than not."""
        rows = rows[-self.random.choice([10, 10, 40, 400]) :]
        return rows.sample(min(len(rows), self.random.integers(1, 6)), random_state=self.random).copy()

    def new_rows(self):
        rows = self.coming[self.coming.index > self.table.index.max()][: self.random.integers(1, 25)].copy()
        rows.loc[self.random.random(len(rows)) < self.random.choice([0, 0.5, 1]), ["y", "known"]] = None
        return rows[rows.index < 300]

    def backfill(self):
        return self.some(self.unsent[~self.unsent.index.isin(self.table.index)])

    def late_labels(self):
        rows = self.some(self.table[self.table.y.isna()])
        return rows.assign(y=self.truth.y, known=rows["at"] + pd.Timedelta("4h")).dropna(subset=["id", "y"])

    def other_labels(self):
        rows = self.some(self.table.dropna(subset="y"))
        return rows.assign(
            y=rows.y * 0.4 if self.numbers else self.random.choice(["gone", "kept", "moved"], len(rows))
        )

    def withdrawn_labels(self):
        return self.some(self.table).assign(y=None, known=pd.NaT)

    def other_features(self):
        return self.some(self.table).assign(a=self.random.normal(), kind="post")

    def other_times(self):
        shift = pd.Timedelta(minutes=int(self.random.integers(-900, 900)) * ("id" in self.keys))
        rows = self.some(self.table)
        site = self.random.choice(["north", "west"]) if "id" in self.keys else rows.site
        return rows.assign(at=rows["at"] + shift, known=rows.known + shift, site=site)

    def file(self):
        kinds = [self.new_rows] * 4 + [self.backfill, self.late_labels, self.late_labels, self.other_labels]
        kinds += [self.withdrawn_labels, self.other_features, self.other_times]
        parts = [kinds[at]() for at in self.random.choice(len(kinds), self.random.integers(1, 4))]
        rows = pd.concat([part for part in parts if len(part)] or [self.table[-1:]])
        rows = rows[~rows.index.duplicated()].sort_index()
        order = [*self.table.index, *rows.index.difference(self.table.index)]
        self.table = pd.concat([self.table.drop(rows.index, errors="ignore"), rows]).loc[order]
        return self.table if self.random.random() < 0.15 else rows

    def probe(self):
        """Rows after all others, whose predictions depend on all that the model has learned."""
        rows = self.truth[300:]
        return rows.assign(at=rows["at"] + pd.Timedelta("3D"), known=rows.known + pd.Timedelta("3D"))


def one_run(table, keys, method, classes):
    """The last score of each row, by the road of `crm run`."""
    keys = TableKeys(**keys, **({"classes": classes} if classes else {"target": "number"}))
    read = read_table(table, keys)
    groups = Groups.of(stream_of(read, keys))
    method, learner = check_method(method, "sgd", groups.whole.shape.target)
    streams = zip(groups.members, groups.rows, strict=True)
    found = np.full(len(table), np.nan)
    lines = read.positions[cut_into_steps(read.times, read.groups, keys, read.axis).order]
    for stream, rows in [(groups.whole, slice(None))] if method.shares_groups else streams:
        group = "" if stream is groups.whole else stream.name
        setting = Setting(stream.shape, [learner], seed_of(0, ""), "running", group=group)
        setting = setting._replace(whole_numbers=stream.whole_numbers, outlook=stream.outlook)
        feedback = "delayed" if keys.knows_delays else "immediate"
        found[lines[rows]] = outcomes_of(method, setting, stream, feedback)[-1].answers[:, -1]
    return found


def live_through(feed, name, method, path, monkeypatch, days=16):
    """Some updates are killed before they save, and some files come twice."""
    first = on_its_clock(feed.table, name)
    started(first, method, feed.numbers, **{"id": None, "time": None} | feed.keys).save(path)
    for _ in range(days):
        file = on_its_clock(feed.file(), name)
        if feed.random.random() < 0.15:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
                with OnlineModel.editing(path) as model:
                    model.update(file)
        with OnlineModel.editing(path) as model:
            first = model.update(file).predictions
        if feed.random.random() < 0.2:
            before = path.read_bytes()
            with OnlineModel.editing(path) as model:
                pd.testing.assert_frame_equal(model.update(file).predictions, first)
            assert path.read_bytes() == before
    return OnlineModel.load(path)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("method", "numbers"), [(MACRO, False), ("single", True)], ids=["class", "number"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_any_history_ends_as_one_run_of_the_final_table(name, method, numbers, seed, tmp_path, monkeypatch):
    feed = Feed(seed, TABLES[name], numbers)
    model = live_through(feed, name, method, tmp_path / "model", monkeypatch)
    probe = on_its_clock(feed.probe(), name)
    final = pd.concat([on_its_clock(feed.table, name), probe])
    assert model.classes == ([] if numbers else sorted({"gone", "kept", *feed.table.y.dropna()}))
    expected = one_run(final, feed.keys, method, model.classes)[-len(probe) :]
    assert len(set(expected)) > 20
    np.testing.assert_array_equal(model.update(probe).predictions.iloc[:, -1], expected)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("known-at, groups", "parts.Asking"),
        ("delay, slots", "parts.Asking"),
        ("no time", "parts.Asking"),
        ("whole numbers, delay", "parts.Asking"),
        ("known-at, groups", {"macro": {"distance": "window", "thresholds": "auto"}}),
    ],
)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_a_replay_keeps_a_plug_ins_rows_and_found_thresholds(name, method, seed, tmp_path, monkeypatch):
    feed = Feed(seed, TABLES[name], numbers=True)
    model = live_through(feed, name, method, tmp_path / "model", monkeypatch, days=14)
    probe = on_its_clock(feed.probe(), name)
    expected = one_run(pd.concat([on_its_clock(feed.table, name), probe]), feed.keys, method, [])[
        -len(probe) :
    ]
    np.testing.assert_array_equal(model.update(probe).predictions.iloc[:, -1], expected)


@pytest.mark.parametrize(
    ("name", "target"),
    [("known-at, groups", "class"), ("no id", "number"), ("whole numbers, delay", "number")],
)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_auto_ends_as_one_evaluate_of_the_final_table(name, target, seed, tmp_path, monkeypatch):
    feed = Feed(seed, TABLES[name], target == "number")
    model = live_through(feed, name, "auto", tmp_path / "model", monkeypatch, days=14)
    probe = on_its_clock(feed.probe(), name)
    expected = package.evaluate(
        pd.concat([on_its_clock(feed.table, name), probe]), **feed.keys, target=target
    ).predictions
    found = model.update(probe).predictions
    pd.testing.assert_frame_equal(found.drop(columns="row"), expected[-len(probe) :].drop(columns="row"))


@pytest.mark.parametrize("name", ["delay, slots", "no time", "rows of groups"])
def test_the_rule_holds_while_rows_pass_out_of_reach(name):
    feed = Feed(1, TABLES[name], numbers=True)
    feed.some = lambda rows: rows[rows.index > feed.table.index.max() - 12].head(3).copy()
    model = started(feed.table, "single", True, patience=40, **{"time": None} | feed.keys)
    for _ in range(45):
        model.update(feed.file())
    assert model.status()["reach"]["rows"] < len(feed.table)
    expected = one_run(pd.concat([feed.table, feed.probe()]), feed.keys, "single", None)[-30:]
    np.testing.assert_array_equal(model.update(feed.probe()).predictions.high, expected)


def daily(days, rows_a_day=20, share=1.0):
    """A label for that share of the rows."""
    random, size = np.random.default_rng(0), days * rows_a_day
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(size) // rows_a_day, "D")
    a = random.normal(size=size)
    y = np.where(
        random.random(size) < share, np.where(a + random.normal(size=size) > 0, "kept", "gone"), None
    )
    return pd.DataFrame({"id": range(size), "at": day, "a": a, "b": 1.0, "kind": "web", "y": y})


def replayed_rows(update):
    words = said(update).replace(",", "").split()
    return int(words[words.index("Replayed") + 1]) if "Replayed" in words else 0


def test_an_ordinary_day_replays_nothing_and_a_correction_of_yesterday_two_days():
    table = daily(100)
    model = started(table[:1800])
    for stop in range(1820, 2000, 20):
        labels = table[stop - 40 : stop - 20][["id", "y"]]
        assert (
            replayed_rows(model.update(pd.concat([labels, table[stop - 20 : stop].drop(columns="y")]))) == 0
        )
    assert replayed_rows(model.update(table[1960:2000].assign(a=1.0))) == 40


def test_a_week_that_is_restated_every_day_costs_about_a_week():
    table, replayed = daily(100), []
    model = started(table[:1200])
    for stop in range(1220, 2000, 20):
        replayed.append(replayed_rows(model.update(table[stop - 160 : stop].assign(b=float(stop)))))
    assert replayed[0] <= 20 * 10 and set(replayed[1:]) == {20 * 9}


def test_rows_from_the_future_hold_nothing_up_and_are_predicted_again_when_they_change():
    table = daily(60)
    model, plain = (started(table[:800], "auto") for _ in range(2))
    assert model.update(table[800:].drop(columns="y").assign(a=-table.a)).new_rows == 400
    assert model.status()["warnings"] == []
    for start in range(800, 900, 20):
        today = pd.concat([table[start - 20 : start], table[start : start + 20].drop(columns="y")])
        pd.testing.assert_frame_equal(model.update(today).predictions, plain.update(today).predictions)
    assert model.status()["since"]["log_loss"] == plain.status()["since"]["log_loss"]


def test_predict_starts_before_the_future_rows_that_its_file_has_again(crm):
    table = daily(60)
    table[800:].drop(columns="y").to_csv("future.csv", index=False)
    started(table[:800], "auto").save("plain.crm")
    started(table.assign(y=table.y[:800], a=table.a[:800]), "auto").save("ahead.crm")
    ahead, plain = (crm("predict", f"{name}.crm", "future.csv") for name in ("ahead", "plain"))
    assert ahead.stdout == plain.stdout and len(plain.stdout.splitlines()) == 401
    assert "Warning" not in ahead.stderr


def test_the_reach_follows_the_delay_and_not_a_count():
    table = daily(90)
    model = started(table[:800].assign(y=table.y[:400]), patience=50, delay="20D")
    for stop in range(820, 1800, 20):
        labels = table[stop - 420 : stop - 400][["id", "y"]]
        update = model.update(pd.concat([labels, table[stop - 20 : stop].drop(columns="y")]))
        assert (update.learned, update.expired, replayed_rows(update)) == (20, 0, 0)
    expected = started(table[:1780].assign(y=table.y[:1380]), delay="20D").update(table[1780:]).predictions
    pd.testing.assert_frame_equal(model.update(table[1780:]).predictions, expected)


@pytest.mark.parametrize("delay", [None, "10D"])
def test_rows_that_get_no_label_cost_only_their_cells(delay, tmp_path):
    def size(share):
        table, wait = daily(50, 100, share), 1000 if delay else 100
        model = started(table[:4000].assign(y=table.y[: 4000 - wait]), "auto", delay=delay)
        for stop in range(4100, 4600, 100):
            labels = table[stop - 100 - wait : stop - wait].dropna(subset="y")[["id", "y"]]
            update = model.update(pd.concat([labels, table[stop - 100 : stop].drop(columns="y")]))
            assert update.learned == len(labels) and replayed_rows(update) <= 2 * wait + 200
        model.save(tmp_path / "model")
        return (tmp_path / "model").stat().st_size

    assert size(0.02) < size(1) / 2


def test_the_record_keeps_what_was_said_and_judges_it_by_the_labels_as_they_stand():
    table = daily(40)
    model = started(table[:400])
    said_then = model.update(table[400:]).predictions
    mended = table.assign(y=table.y.mask(table.a > 0.8, "moved"))
    model.update(mended)
    since, truth = model.status()["since"], mended.y[400:]
    assert since["labels"] == 400
    assert since["error_rate"] == pytest.approx((said_then.prediction != truth).mean())
    chances = said_then.p_kept.where(truth == "kept", said_then.p_gone).mask(truth == "moved", 1e-4)
    assert since["log_loss"] == pytest.approx(-np.log(chances).mean())
    later = model.update(daily(41)[800:].assign(a=3.0)).predictions
    assert set(later.prediction) == {"moved"}


def same_model(model, table, **keys):
    probe = daily(70)[1380:]
    expected = started(table, **keys).update(probe).predictions
    pd.testing.assert_frame_equal(model.update(probe).predictions, expected)
    assert model.status()["rows"] == len(table) + len(probe)


def test_a_file_that_comes_again_is_the_latest_word_but_withdraws_no_label():
    table = daily(30)
    model, first = started(table[:400]), table[400:500].assign(y=table.y[:450])
    scores = model.update(first).predictions
    model.update(table[400:].assign(a=1.0, y=table.y[450:]))
    assert model.update(first).predictions.equals(scores)
    same_model(model, table.assign(a=table.a.mask(table.index >= 500, 1.0)))


@pytest.mark.parametrize("keys", [{}, {"id": None}, {"time": None}], ids=str)
@pytest.mark.parametrize(
    ("start", "known", "end"),
    [(0, 497, 500), (400, 400, 420), (0, 560, 600)],
    ids=["table", "day", "same end"],
)
def test_an_older_copy_of_the_table_withdraws_no_label(keys, start, known, end):
    table = daily(30)
    model = started(table, **keys)
    update = model.update(table[start:end].assign(y=table.y[:known]))
    assert f"older copy of the table leaves them blank: {end - known}," in said(update)
    same_model(model, table, **keys)


@pytest.mark.parametrize("wrong", [{"at": pd.Timestamp("2042-01-21")}, {"site": "nroth"}], ids=str)
def test_a_file_that_is_mended_and_sent_again_is_taken(wrong):
    table = daily(70).assign(site="north")
    model, today = started(table[:400], group="site"), table[400:420].assign(y=None)
    model.update(pd.concat([today[:1].assign(**wrong), today[1:]]))
    assert len(model.update(today).predictions) == 20
    expected = started(pd.concat([table[:400], today]), group="site").update(table[420:]).predictions
    pd.testing.assert_frame_equal(model.update(table[420:]).predictions, expected)


def test_without_times_a_forgotten_id_is_never_taken_for_a_new_row():
    table = daily(30)
    model = started(table[:500], time=None, patience=50)
    update = model.update(pd.concat([table[500:], table[10:30].assign(a=0.0)]))
    assert update.new_rows == 100 and "Rows left out" in said(update)
    assert model.update(table[::-1]).new_rows == 0


def test_without_ids_an_export_can_mend_rows_that_share_a_time():
    table = daily(30)
    model, mended = started(table[:500].drop(index=445), id=None), table.copy()
    mended.loc[[*range(460, 480), 442], "b"] = 2.0
    assert model.update(mended).new_rows == 101
    same_model(model, mended, id=None)


def test_without_ids_a_second_batch_of_one_day_is_new():
    table = daily(30).assign(b=np.arange(600.0))
    assert started(table[:490], id=None).update(table[490:500]).new_rows == 10


def test_without_ids_or_times_an_export_whose_rows_have_moved_is_refused():
    model = started(daily(30)[:500], id=None, time=None)
    with pytest.raises(package.CrmError, match="in other places"):
        model.update(daily(30).drop(index=5))


def test_future_rows_do_not_delay_labels_that_come_without_their_time():
    table = daily(60).assign(known=lambda rows: rows["at"] + pd.Timedelta("1D"))
    ahead, plain = (started(table[:800], "no-change", known_at="known") for _ in range(2))
    ahead.update(table[900:].drop(columns=["y", "known"]))
    for start in range(800, 900, 20):
        today, found = table[start : start + 20], []
        for model in (ahead, plain):
            found.append(model.update(today.drop(columns=["y", "known"])).predictions)
            assert not [note for note in model.update(today[["id", "y"]]).notes if "Warning" in note]
        pd.testing.assert_frame_equal(*found)


def test_a_ticket_after_future_rows_does_not_shut_out_the_days_before_them():
    table = daily(60)
    model = started(table[:800])
    model.update(table[1000:].drop(columns="y"))
    model.predict(table[FEATURES][:1])
    update = model.update(table[800:820])
    assert (update.new_rows, update.learned) == (20, 20)


def test_a_mistyped_class_goes_again_from_a_model_that_has_dropped_rows():
    table = daily(40)
    model = started(table[:700], patience=400)
    model.update(table[700:720].assign(y=["kpet", *table.y[701:720]]))
    assert "kpet" in model.classes and model.status()["reach"]["rows"] < 700
    model.update(table[700:720])
    assert model.classes == ["gone", "kept"]


def test_a_pause_is_warned_of_once_and_a_stray_in_the_past_too():
    table = daily(70)
    model = started(table[:800])
    warned = ["far from all" in said(model.update(table[at : at + 20])) for at in range(1200, 1300, 20)]
    assert warned == [True, False, False, False, False]
    assert "far from all" in said(model.update(table[1300:1301].assign(at=pd.Timestamp("2004-03-06"))))


@pytest.mark.parametrize("sites", [[0.0, 1.0], [True, False]], ids=str)
def test_a_data_frame_and_its_file_have_the_same_groups(sites, tmp_path):
    table = daily(30).assign(site=sites * 300)
    table.to_csv(tmp_path / "table.csv", index=False)
    model = started(table[:500], id=None, group="site")
    assert (model.update(tmp_path / "table.csv").new_rows, model.status()["groups"]) == (100, 2)


def test_a_whole_export_settles_the_order_of_rows_that_share_a_time():
    table = daily(30)
    model = started(table[:500].drop(index=445), "no-change", delay="1D", step=7)
    model.update(table[:500])
    expected = started(table[:500], "no-change", delay="1D", step=7)
    assert model._state.rows.key.tolist() == expected._state.rows.key.tolist()


def test_tickets_and_files_may_take_turns():
    table = daily(30)

    def run(first_labels):
        model = started(table[:300].assign(y=first_labels))
        ticket = model.predict(table[FEATURES][300:320], time=table["at"][300]).ticket
        model.update(table[320:400])
        model.update(table[:300])
        assert model.learn(ticket, table.y[300:320]) == 20
        return model.update(table[400:]).predictions

    pd.testing.assert_frame_equal(run(table.y[:250]), run(table.y))
