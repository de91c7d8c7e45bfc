"""The summary's measures and the profiles, against scikit-learn on the answers as they were made."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from crm import OnlineModel
from crm.engine.targets import Classes, Numbers
from crm.experiment import scores
from crm.experiment.files import note
from crm.experiment.measures import measures_of_rows
from crm.experiment.profiles import TOPS, Profile
from crm.experiment.results import Experiment


def run(crm, classes, keys="", rows=600):
    """The table, the probabilities of a live model on it, and the saved results of the same method."""
    random = np.random.default_rng(0)
    x = random.integers(-2, 3, rows)
    table = pd.DataFrame({"x": x, "y": np.digitize(x + random.normal(size=rows), [-1, 0, 1][: classes - 1])})
    table["y"] = table.y.astype("Int64").mask(random.random(rows) < 0.1)
    table.to_csv("t.csv", index=False)
    Path("t.yaml").write_text(
        f"data: {{source: table, path: t.csv, label: y, {keys}}}\nmethods: [single, majority]"
    )
    assert crm("run", "t.yaml", "--jobs", 1).exit_code == 0
    answers = {}
    for method in ("single", "majority"):
        model, found = OnlineModel(range(classes), method), []
        for value, label in zip(x, table.y, strict=True):
            found.append((prediction := model.predict({"x": float(value)})).probabilities[0])
            model.learn(prediction.ticket, [None if label is pd.NA else int(label)])
        answers[method] = np.array(found)[table.y.notna()]
    return table.y.dropna().to_numpy(int), answers, Experiment.open(Path("results/t"))


@pytest.mark.parametrize(("classes", "keys", "positive"), [(2, "", 0), (2, "positive: 1", 1), (4, "", None)])
def test_the_measures_are_scikit_learns(crm, classes, keys, positive):
    y, answers, _ = run(crm, classes, keys)
    for method, found in pd.read_csv("results/t/summary.csv", index_col="method").iterrows():
        p, truth = answers[method], np.eye(classes)[y]
        own = (truth, p) if positive is None else (truth[:, positive], p[:, positive])
        expected = {
            "log_loss": -np.log(p[truth == 1].clip(1e-4)).mean(),
            "brier": ((p - truth) ** 2).sum(axis=1).mean()
            if positive is None
            else metrics.brier_score_loss(*own),
            "auc": metrics.roc_auc_score(*own),
            "average_precision": metrics.average_precision_score(*own),
            "kappa": metrics.cohen_kappa_score(y, p.argmax(axis=1)),
        }
        assert dict(found[list(expected)]) == pytest.approx(expected)


def test_a_sample_of_the_rows_stands_in_where_all_probabilities_would_be_too_many(crm, monkeypatch):
    monkeypatch.setattr(scores, "MOST_CELLS", 4000)
    y, answers, experiment = run(crm, 4, rows=3000)
    found, own = experiment.manifest.results[0].measures, (np.eye(4)[y], answers["single"])
    assert 0 < abs(found["auc"] - metrics.roc_auc_score(*own)) < 0.01
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(*own), abs=0.03)


def test_a_profile_has_the_losses_the_curve_and_the_top_scores(crm):
    y, answers, experiment = run(crm, 2, rows=1500)
    profile = Profile.model_validate(note(experiment.content(experiment.manifest.results[0].file), "profile"))
    p, hit, curve = answers["single"][:, 0], y == 0, profile.curve
    losses = np.split(-np.log(np.where(hit, p, 1 - p)), np.cumsum(profile.rows)[:-1])
    assert profile.losses == pytest.approx([part.sum() for part in losses], rel=1e-5)
    assert curve.flagged == [(p >= cut).sum() for cut in curve.thresholds]
    assert curve.hits == [hit[p >= cut].sum() for cut in curve.thresholds]
    assert curve.expected == pytest.approx([p[p >= cut].sum() for cut in curve.thresholds], rel=1e-5)
    assert curve.tops == pytest.approx(
        [hit[np.argsort(-p)[: round(top * len(p))]].sum() for top in TOPS], abs=0.5
    )


def test_a_group_that_lacks_a_class_is_measured_by_the_tables_classes(crm):
    Path("t.csv").write_text(
        "g,x,y\n" + "".join(f"A,{n},{'abc'[n % 3]}\nB,{n % 7},{'ac'[n % 2]}\nC,{n},b\n" for n in range(30))
    )
    Path("t.yaml").write_text("data: {source: table, path: t.csv, label: y, group: g}\nmethods: no-change")
    crm("run", "t.yaml", "--jobs", 1)
    summary = pd.read_csv("results/t/summary.csv", index_col="stream")
    assert (summary.brier["B"], summary.brier["C"]) == pytest.approx((2 * 29 / 30, 0))
    assert summary.auc["B"] == pytest.approx(1 / 30)
    assert np.isnan(summary.auc["C"])


def test_the_measures_of_plain_arrays_are_scikit_learns():
    random = np.random.default_rng(0)
    y = random.integers(3, size=200).astype(float)
    p = random.dirichlet([5, 5, 5], 200)
    assert measures_of_rows(Classes(3), y, p.argmax(axis=1), p) == pytest.approx(
        {"error_rate": metrics.zero_one_loss(y, p.argmax(axis=1)), "log_loss": metrics.log_loss(y, p)}
    )
    forecasts = y + random.normal(size=200)
    answers = forecasts[:, None] + [0, -1, 1]
    assert measures_of_rows(Numbers(squared=False), y, forecasts, answers) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(y, forecasts),
            "rmse": metrics.root_mean_squared_error(y, forecasts),
            "interval_coverage": (abs(forecasts - y) <= 1).mean(),
        }
    )
