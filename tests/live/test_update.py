"""What `crm update` does with files that are not as they should be, with a retry, and with a kill."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from days import FEATURES, KEYS, bookings, said, started

from crm import CrmError, OnlineModel
from crm.live.storage import locked

TABLE = bookings(400, ties=False).fillna({"y": "kept"}).assign(known=lambda rows: rows["at"])
OLD, NEW, LATER = TABLE[:200], TABLE[200:300], TABLE[300:]


def unlabelled(rows):
    return rows.drop(columns=["y", "known"])


def counts(update):
    return update.new_rows, update.learned, update.open, update.expired


def chances(model, rows=LATER):
    return model.update(rows).predictions.p_kept.tolist()


@pytest.fixture
def saved(crm):
    started(OLD).save("model.crm")
    NEW.to_csv("new.csv", index=False)
    LATER.to_csv("later.csv", index=False)
    return Path("model.crm")


def test_it_says_what_it_did_and_writes_the_new_rows_only(crm, saved):
    pd.concat([OLD[-5:], NEW[:60], unlabelled(NEW[60:])]).to_csv("today.csv", index=False)
    result = crm("update", saved, "today.csv")
    assert "New rows: 100. Labels learned: 60. Still open: 40. Expired: 0." in result.stderr
    header, *lines = result.stdout.splitlines()
    assert header == "row,id,prediction,p_gone,p_kept"
    assert [line.split(",")[:2] for line in lines] == [[str(n + 6), f"b{n + 200}"] for n in range(100)]
    NEW[["id", "y"]].to_csv("labels.csv", index=False)
    result = crm("update", saved, "labels.csv")
    assert "New rows: 0. Labels learned: 40. Still open: 0." in result.stderr
    assert result.stdout == f"{header}\n"


@pytest.mark.parametrize("keys", [{}, {"id": None}, {"id": None, "time": None}], ids=["id", "time", "order"])
def test_the_same_file_again_gives_the_same_output_and_leaves_the_same_model(crm, saved, keys):
    started(OLD, patience=70, **keys).save(saved)
    first = {name: crm("update", saved, name).stdout for name in ("new.csv", "later.csv")}
    model = saved.read_bytes()
    for name in ("later.csv", "new.csv", "later.csv"):
        again = crm("update", saved, name)
        assert (again.stdout, saved.read_bytes()) == (first[name], model)
        assert len(again.stdout.splitlines()) == 101
        assert "has had this file before" in again.stderr
        assert "Warning" not in again.stderr


def test_a_label_that_came_before_its_row_can_be_sent_again():
    model, labels = started(OLD), NEW[["id", "y"]]
    assert "their id is unknown or has expired: 100, such as 'b200' in row 1" in said(model.update(labels))
    model.update(unlabelled(NEW))
    assert counts(model.update(labels)) == (0, 100, 0, 0)


KILLED = """
import os, sys
from crm.cli.main import main
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(os.environ["KILL_AT"]):
        os.kill(os.getpid(), 9)
sys.addaudithook(die)
main()
"""


@pytest.mark.parametrize("moment", ["scores.csv", "model.crm"])
def test_after_a_kill_a_retry_ends_right(crm, saved, moment):
    before, words = saved.read_bytes(), ["update", "model.crm", "new.csv", "--out", "scores.csv"]
    crm(*words)
    expected = saved.read_bytes(), Path("scores.csv").read_text()
    saved.write_bytes(before), Path("scores.csv").unlink()
    killed = subprocess.run([sys.executable, "-c", KILLED, *words], env=os.environ | {"KILL_AT": moment})
    assert (killed.returncode, saved.read_bytes()) == (-9, before)
    assert crm(*words).exit_code == 0
    assert (saved.read_bytes(), Path("scores.csv").read_text()) == expected


def test_an_update_waits_for_another_and_goes_on_from_its_model(saved):
    Path("link.crm").symlink_to(saved)
    words = [sys.executable, "-c", "from crm.cli.main import main; main()", "update", "link.crm", "later.csv"]
    with OnlineModel.editing(saved) as model:
        other = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert other.stderr.readline().startswith("Waiting for another update")
        model.update(NEW)
    assert "New rows: 100" in other.communicate()[1]
    assert OnlineModel.load(saved).status()["since"]["rows"] == 200


def test_editing_saves_nothing_after_an_error_and_frees_the_model(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyError), OnlineModel.editing(saved) as model:
        model.update(NEW)
        raise KeyError
    with locked(saved, lambda: pytest.fail("still locked")):
        assert saved.read_bytes() == before


def test_a_changed_label_is_reported_and_the_first_stands():
    model, changed = (
        started(OLD),
        OLD[10:13].assign(y=lambda rows: rows.y.map({"gone": "kept", "kept": "gone"})),
    )
    assert "labels that have changed, of which the first one stands: 3, such as 'b10'" in said(
        model.update(changed)
    )
    assert chances(model) == chances(started(OLD))


def test_of_an_id_twice_the_first_row_counts_and_any_label():
    model, plain = started(OLD), started(OLD)
    update = model.update(pd.concat([unlabelled(NEW[:1]), NEW[1:], NEW[:1].assign(a=99)]))
    assert "id is in the file twice, of which only a label counts: 1, 'b200' in row 101" in said(update)
    assert update.predictions.p_kept.tolist() == chances(plain, NEW)


def test_a_known_id_at_another_time_and_a_label_that_comes_late_are_reported():
    model = started(OLD, delay="1h")
    notes = said(model.update(pd.concat([unlabelled(NEW), OLD[:2].assign(at=NEW["at"].max())])))
    assert "known with another time, and were not predicted again: 2, such as 'b0' in row 101" in notes
    assert "has predicted before: 2" in notes
    late = (NEW["at"] + pd.Timedelta("1h") <= NEW["at"].max()).sum()
    notes = said(model.update(NEW[["id", "y"]]))
    assert f"{late} came after they were due" in notes and f"{100 - late} are not due yet" in notes


def test_a_new_class_is_reported_and_its_row_stays_open():
    model = started(OLD)
    update = model.update(NEW.assign(y=["moved", *NEW.y[1:]]))
    assert "did not list 'moved' in training: 1, 'b200' in row 1" in said(update)
    assert (counts(update), counts(model.update(NEW[:1]))) == ((100, 99, 1, 0), (0, 1, 0, 0))


def test_one_word_among_labels_that_are_numbers_spoils_no_other():
    model = OnlineModel([0, 1], "single")
    model.update(OLD.assign(y=OLD.y.eq("kept").astype(int)), **KEYS)
    assert counts(model.update(NEW[:3].assign(y=["1.0", "maybe", "0"]))) == (3, 2, 1, 0)


def test_an_absent_column_counts_as_blank_with_a_warning():
    update = started(OLD).update(NEW.drop(columns="a"))
    assert "Warning: 'a' has gone missing" in said(update)
    assert update.predictions.p_kept.tolist() == chances(started(OLD), NEW.assign(a=np.nan))
    assert "no column 'y', so it brings no labels" in said(started(OLD).update(unlabelled(NEW)))


def test_a_row_from_before_the_models_time_is_predicted_and_learned_with_a_warning():
    model = started(OLD.drop(index=150), "auto")
    update = model.update(TABLE[:210])
    assert f"Warning: new rows from before {OLD['at'].max()} were predicted late: 1, 'b150'" in said(update)
    assert counts(update) == (11, 11, 0, 0)
    assert update.predictions.id.tolist()[:2] == ["b150", "b200"]
    assert update.predictions.p_kept.between(0, 1).all()


@pytest.mark.parametrize("keys", [{}, {"known_at": "known"}, {"delay": "0s"}], ids=str)
def test_the_rest_of_a_step_does_not_see_the_labels_of_its_start(keys):
    def rest(label):
        start = NEW[:20].assign(at=NEW["at"].min(), known=NEW["at"].min())
        model = started(pd.concat([OLD, start[:5].assign(y=label)]), **keys)
        model.update(start[5:10].assign(y=label)), model.update(unlabelled(start[10:15]))
        update = model.update(pd.concat([start[10:15].assign(y=label), start[15:]]))
        assert "belong to the model's last step" in said(update)
        return update.predictions.p_kept.tolist(), chances(model)

    (gone, after_gone), (kept, after_kept) = rest("gone"), rest("kept")
    assert gone == kept and after_gone != after_kept


def test_a_label_without_its_known_at_is_never_used_early():
    def predicted(*files):
        model = started(OLD, known_at="known")
        return [model.update(file) for file in (unlabelled(NEW), *files)][1:]

    (blind,) = predicted(unlabelled(LATER))
    (blank,) = predicted(pd.concat([NEW, LATER]).assign(known=None))
    assert "not learned until they have a `known_at`: 200" in said(blank)
    (absent,) = predicted(pd.concat([NEW, LATER]).drop(columns="known"))
    assert (blank.learned, absent.learned) == (0, 200)
    assert (
        blind.predictions.p_kept.tolist()
        == blank.predictions.p_kept.tolist()
        == absent.predictions.p_kept.tolist()
    )
    _, after = predicted(NEW[["id", "y"]], unlabelled(LATER))
    assert after.predictions.equals(predicted(NEW, unlabelled(LATER))[1].predictions)
    assert not after.predictions.equals(blind.predictions)


def test_rows_that_share_a_time_need_an_id_for_a_label_alone():
    model = started(OLD, id=None)
    twins = NEW[:2].assign(at=NEW["at"].min())
    assert "rows now share a time" in said(model.update(unlabelled(twins)))
    assert "several rows have their time, and there is no id: 2" in said(model.update(twins[["at", "y"]]))
    assert counts(model.update(twins[1:])) == (0, 1, 1, 0)


def test_without_an_id_a_row_with_mended_features_is_the_same_row():
    assert counts(started(OLD, id=None).update(OLD.assign(b=OLD.b + 1))) == (0, 0, 0, 0)


def test_ids_that_repeat_in_training_give_way_to_times():
    model = OnlineModel(["gone", "kept"], "single")
    assert "Warning: ids repeat" in said(model.update(OLD.assign(id="same"), **KEYS))
    assert model.update(NEW.assign(id="same")).new_rows == 100


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (NEW.drop(columns="id"), {}, "no column 'id'"),
        (NEW.drop(columns="at"), {}, "no column 'at'"),
        (unlabelled(NEW).drop(columns=FEATURES), {}, "no column 'a'"),
        (NEW.assign(at=[*NEW["at"][:-1], None]), {}, "row 100: '' is no time"),
        (NEW.assign(id=[None, *NEW.id[1:]]), {}, "row 1: '' is blank"),
        (pd.concat([OLD[["id", "y"]], NEW.assign(a="many")]), {}, "row 201: 'many' is not a number"),
        (NEW.assign(known=NEW["at"] - pd.Timedelta("1h")), {}, "is before that row's 'at'"),
        (OLD[["id", "y"]].assign(known="2024-03-09T10:00Z"), {}, "has a time zone, unlike"),
        (
            NEW.assign(at=[*NEW["at"][:-1], pd.Timestamp("2204-03-09")], known=None),
            {},
            "leaps to 2204.* row 100",
        ),
        (NEW, {"id": "site"}, "`id` that it was trained with"),
        (NEW, {"lable": "y"}, "Did you mean 'label'"),
        ([{"a": 1}], {}, "Expected a pandas data frame"),
    ],
)
def test_a_refused_file_changes_nothing(rows, keys, message):
    model = started(OLD, known_at="known")
    before = pickle.dumps(model)
    with pytest.raises(CrmError, match=message):
        model.update(rows, **keys)
    assert pickle.dumps(model) == before


def test_a_day_without_rows_is_no_error(crm, saved):
    before = saved.read_bytes()
    NEW[:0].to_csv("none.csv", index=False)
    result = crm("update", saved, "none.csv")
    assert (result.exit_code, result.stdout, saved.read_bytes()) == (
        0,
        "row,id,prediction,p_gone,p_kept\n",
        before,
    )


def test_open_rows_expire_and_the_file_stays_bounded(saved):
    table, sizes = bookings(6000), []
    model = started(table[:100], patience=300)
    for stop in range(200, 6001, 200):
        update = model.update(table[:stop])
        model.save(saved)
        sizes.append(saved.stat().st_size)
    assert max(sizes[20:]) < 1.05 * max(sizes[:15])
    assert (update.open, update.expired) == (table.y[-300:].isna().sum(), table.y[-500:-300].isna().sum())
    assert "further back than the model remembers" in said(update)
    status = model.status()
    assert status["since"]["rows"] == 5900
    assert status["expired"] == table.y[:-300].isna().sum()
    assert "has expired: 1" in said(model.update(table[table.y.isna()][:1][["id"]].assign(y="kept")))


def test_a_wild_time_or_known_at_does_no_lasting_harm(saved):
    table, sizes = bookings(4000, ties=False).assign(y=None, known=None), []
    table.loc[:100, ["y", "known"]] = "kept", "2200-01-01"
    model = started(table[:100], patience=300, known_at="known")
    for stop in range(300, 4000, 200):
        assert model.update(table[:stop]).new_rows == 200
        model.save(saved)
        sizes.append(saved.stat().st_size)
    assert max(sizes[10:]) < 1.1 * max(sizes[:10])
    assert model.status()["expired"] == 3900 - 300

    model = started(OLD, patience=50)
    assert "Warning: time leaps to 2204" in said(model.update(NEW[:1].assign(at=pd.Timestamp("2204-03-09"))))
    assert [model.update(rows).new_rows for rows in (NEW[1:], LATER)] == [99, 100]


def test_a_data_frame_keeps_its_index_and_its_text():
    rows = NEW.assign(id="=" + NEW.id, kind=NEW.kind.astype("category")).set_index("at")
    predictions = started(OLD).update(rows).predictions
    assert predictions.index.equals(rows.index)
    assert predictions.id.tolist() == rows.id.tolist()
    assert predictions.p_kept.tolist() == chances(started(OLD), NEW)


def test_a_model_that_has_had_no_table_is_told_its_keys_once(crm, saved):
    model = OnlineModel(["gone", "kept"], "single")
    ticket = model.predict(OLD[FEATURES]).ticket
    model.save(saved)
    assert "Set --label to" in crm("update", saved, "new.csv").output
    assert "New rows: 100" in crm("update", saved, "new.csv", "--label", "y", "--id", "id").stderr
    with OnlineModel.editing(saved) as model:
        assert model.learn(ticket, OLD.y) == 200
        assert counts(model.update(TABLE[250:])) == (100, 100, 0, 0)


def test_a_model_of_format_1_goes_on_with_later_rows_and_refuses_its_own_again(crm, root):
    from stored_models import table

    folder = root / "tests/stored/models-1"
    Path("model.crm").write_bytes((folder / "groups.crm").read_bytes())
    with pytest.raises(CrmError, match="without a memory of its rows"):
        OnlineModel.load("model.crm").update(table(0, 132))
    expected = crm("predict", "model.crm", folder / "next.csv", "--learn").stdout
    assert crm("update", "model.crm", folder / "next.csv").stdout == expected
    assert OnlineModel.load("model.crm").update(table(0, 120)).new_rows == 0
