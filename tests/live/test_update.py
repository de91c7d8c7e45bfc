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


def test_a_changed_label_is_learned_in_place_of_the_first():
    model, mended = started(OLD), OLD.copy()
    mended.loc[196:198, "y"] = mended.y.map({"gone": "kept", "kept": "gone"})
    notes = said(model.update(mended[190:]))
    start = OLD["at"].searchsorted(OLD["at"].max() - pd.Timedelta("7D"))
    assert f"Changed: 3 labels corrected. Replayed {200 - start} rows, from {OLD['at'][start]} on." in notes
    assert chances(model) == chances(started(mended)) != chances(started(OLD))


def test_of_an_id_twice_the_last_row_counts_and_any_label():
    model, last = started(OLD), NEW[:1].assign(a=99)
    update = model.update(pd.concat([NEW, unlabelled(last)]))
    assert "in the file twice, of which the last counts: 1, 'b200' in row 101" in said(update)
    assert update.predictions.row.tolist() == list(range(2, 102))
    assert chances(model) == chances(started(pd.concat([OLD, last, NEW[1:]])))


def test_labels_that_are_not_due_yet_are_held():
    model = started(OLD, delay="1h")
    model.update(unlabelled(NEW))
    held = (NEW["at"] + pd.Timedelta("1h") > NEW["at"].max()).sum()
    assert f"are held until then: {held}." in said(model.update(NEW[["id", "y"]]))


def test_a_new_class_is_learned_and_goes_again_with_its_last_label():
    model = started(OLD)
    update = model.update(NEW.assign(y=["moved", *NEW.y[1:]]))
    assert "New: 'moved'" in said(update) and "p_moved" in update.predictions
    assert (counts(update), model.classes) == ((100, 100, 0, 0), ["gone", "kept", "moved"])
    assert "'moved'" in said(model.update(NEW[:1]))
    assert model.classes == ["gone", "kept"]
    assert chances(model) == chances(started(TABLE[:300]))


def test_a_model_that_holds_too_few_rows_leaves_a_new_class_out():
    model = started(OLD, time=None, patience=20)
    update = model.update(pd.concat([OLD[-1:], NEW[:5]]).assign(y=["moved", "moved", *NEW.y[1:5]]))
    assert "too few rows to start again for 'moved': 2" in said(update)
    assert (counts(update)[:3], model.classes) == ((5, 4, 2), ["gone", "kept"])
    status, errors = model.status(), (update.predictions.prediction != ["moved", *NEW.y[1:5]]).mean()
    assert [warning["kind"] for warning in status["warnings"]] == ["new class"]
    assert (status["since"]["labels"], status["since"]["error_rate"]) == (5, pytest.approx(errors))
    model.update(NEW[5:].assign(y="moved"))
    assert model.classes == ["gone", "kept", "moved"]


def test_one_word_among_labels_that_are_numbers_spoils_no_other():
    model = OnlineModel([0, 1], "single")
    model.update(OLD.assign(y=OLD.y.eq("kept").astype(int)), **KEYS)
    assert counts(model.update(NEW[:3].assign(y=["1.0", "maybe", "0"]))) == (3, 3, 0, 0)
    assert model.classes == ["0", "1", "maybe"]
    model.update(NEW[1:2].assign(y=1))
    assert model.classes == [0, 1]


@pytest.mark.parametrize("first", [["false", "true"], [False, True], [0, 1]], ids=str)
@pytest.mark.parametrize("later", [["FALSE", "TRUE"], [False, True], [0, 1], [0.0, 1.0]], ids=str)
def test_1_and_0_are_true_and_false(first, later):
    def chances_after(spelling):
        model = OnlineModel(first, "single")
        model.update(OLD.assign(y=OLD.y.map({"gone": first[0], "kept": first[1]})), **KEYS)
        update = model.update(NEW.assign(y=NEW.y.map({"gone": spelling[0], "kept": spelling[1]})))
        assert (update.learned, model.classes) == (100, first)
        return update.predictions.iloc[:, -1].tolist()

    assert chances_after(later) == chances_after(first)


def test_an_absent_column_counts_as_blank_with_a_warning():
    update = started(OLD).update(NEW.drop(columns="a"))
    assert "Warning: 'a' has gone missing" in said(update)
    assert update.predictions.p_kept.tolist() == chances(started(OLD), NEW.assign(a=np.nan))
    assert "no column 'y', so it brings no labels" in said(started(OLD).update(unlabelled(NEW)))


def test_a_row_from_before_the_models_time_is_predicted_and_learned_in_its_place():
    model = started(OLD.drop(index=150), "auto")
    update = model.update(TABLE[:210])
    assert "Changed: 1 row added before the latest label. Replayed" in said(update)
    assert counts(update) == (11, 11, 0, 0)
    expected = OnlineModel(["gone", "kept"]).update(TABLE[:210], **KEYS).predictions
    pd.testing.assert_frame_equal(update.predictions, expected.loc[[150, *range(200, 210)]])


@pytest.mark.parametrize("keys", [{}, {"known_at": "known"}, {"delay": "0s"}], ids=str)
def test_the_rest_of_a_step_does_not_see_the_labels_of_its_start(keys):
    def rest(label):
        start = NEW[:20].assign(at=NEW["at"].min(), known=NEW["at"].min())
        model = started(pd.concat([OLD, start[:5].assign(y=label)]), **keys)
        model.update(start[5:10].assign(y=label)), model.update(unlabelled(start[10:15]))
        update = model.update(pd.concat([start[10:15].assign(y=label), start[15:]]))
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
    model, mended = started(OLD, id=None), OLD.assign(b=OLD.b + 1)
    assert counts(model.update(mended)) == (0, 0, 0, 0)
    assert chances(model) == chances(started(mended, id=None))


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
        (OLD[["id", "y"]].assign(known="2024-02-01"), {}, "row 1, the `known_at` is before the time"),
        (NEW, {"id": "site"}, "`id` that it was trained with"),
        (NEW, {"lable": "y"}, "Did you mean 'label'"),
        ([{"a": 1}], {}, "a pandas, Polars or Arrow table, and got list"),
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
    table, sizes = bookings(9000), []
    model = started(table[:100], patience=300)
    for stop in range(200, 9001, 200):
        update = model.update(table[:stop])
        model.save(saved)
        sizes.append(saved.stat().st_size)
        assert min(stop, 300) <= model.status()["reach"]["rows"] <= 1200
    assert max(sizes[25:]) < 1.05 * max(sizes[:25])
    status = model.status()
    first = 9000 - status["reach"]["rows"]
    assert (update.open, status["expired"]) == (table.y[first:].isna().sum(), table.y[:first].isna().sum())
    assert status["since"]["rows"] == 8900
    assert status["since"]["labels"] == table.y[100:].notna().sum()
    assert "has expired: 1" in said(model.update(table[table.y.isna()][:1][["id"]].assign(y="kept")))


def test_a_change_from_too_far_back_is_left_out_and_the_rest_of_its_file_is_taken():
    model, plain = (started(OLD, patience=20) for _ in range(2))
    reach = model.status()["reach"]["first"]
    assert OLD["at"].max() - pd.Timestamp(reach) >= pd.Timedelta("3D")
    older = OLD[:5].assign(id=list("vwxyz"), at=lambda rows: rows["at"] - pd.Timedelta("9D"))
    update = model.update(pd.concat([older, OLD[:3].assign(a=7.0), NEW]))
    assert f"Rows left out, since the model can go back only to {reach}: 8, such as 'v' in row 1." in said(
        update
    )
    assert "train a new model on the whole table" in said(update)
    command = (
        "crm evaluate TABLE --label y --id id --features a,b,kind --time at --method no-change --save MODEL"
    )
    assert command in said(started(OLD, "no-change", patience=20).update(older))
    assert update.predictions.p_kept.tolist() == chances(plain, NEW)


def test_a_label_that_is_due_in_centuries_does_not_keep_its_row(saved):
    table, sizes = bookings(4000, ties=False).assign(y="kept", known="2200-01-01"), []
    model = started(table[:100], patience=100, known_at="known")
    for stop in range(300, 4000, 200):
        assert model.update(table[:stop]).new_rows == 200
        model.save(saved)
        sizes.append(saved.stat().st_size)
    assert max(sizes[10:]) < 1.1 * max(sizes[:10])


@pytest.mark.parametrize("wrong", ["2204-03-09", "2024-08-09"])
def test_a_mistyped_date_spoils_nothing_that_follows(wrong):
    model, plain = (started(OLD, "auto", patience=50, delay="3h") for _ in range(2))
    update = model.update(pd.concat([NEW[:1].assign(at=pd.Timestamp(wrong)), NEW[1:9]]))
    assert "far from all others in time: 1, 'b200' in row 1" in said(update)
    plain.update(NEW[1:9])
    for rows in (NEW[9:], LATER):
        assert chances(model, rows) == chances(plain, rows)
    assert model.status()["since"]["last"] == str(LATER["at"].max())
    assert model.status()["warnings"] == plain.status()["warnings"]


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


def test_a_model_of_format_1_goes_on_with_later_rows_and_leaves_out_its_own(crm, root):
    from stored_models import table

    folder = root / "tests/stored/models-1"
    Path("model.crm").write_bytes((folder / "groups.crm").read_bytes())
    update = OnlineModel.load("model.crm").update(table(0, 132))
    assert update.new_rows == 12 and "cannot go back before its last row: 120" in said(update)
    expected = crm("predict", "model.crm", folder / "next.csv", "--learn").stdout
    assert crm("update", "model.crm", folder / "next.csv").stdout == expected
    assert OnlineModel.load("model.crm").update(table(0, 120)).new_rows == 0


@pytest.mark.parametrize("time", ["at", None])
@pytest.mark.parametrize("numbers", [False, True])
def test_predict_refuses_an_absent_column_and_takes_blank_cells(crm, numbers, time):
    table = bookings(300, numbers=numbers)
    started(table[:200], numbers=numbers, time=time).save("model.crm")
    rows = table[200:]
    rows.drop(columns="a").to_csv("new.csv", index=False)
    result = crm("predict", "model.crm", "new.csv")
    assert result.exit_code == 1 and "no column 'a'" in result.stderr
    rows.assign(a=None).to_csv("new.csv", index=False)
    assert crm("predict", "model.crm", "new.csv").exit_code == 0


def test_predict_counts_no_errors_on_rows_that_the_model_has_learned(crm, saved):
    pd.concat([OLD[:150], NEW]).to_csv("both.csv", index=False)
    assert "100 labels" in crm("predict", saved, "both.csv").stderr


def test_predict_counts_no_errors_on_the_last_rows_of_a_series(crm):
    days = pd.DataFrame({"day": pd.date_range("2024", periods=45), "y": [day % 7 for day in range(45)]})
    model = OnlineModel(method="no-change", target="number")
    model.update(days[:40], label="y", time="day")
    model.save("model.crm")
    days[35:].to_csv("new.csv", index=False)
    assert "on the file's 5 labels" in crm("predict", "model.crm", "new.csv").stderr
