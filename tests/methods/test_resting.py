"""MACRO's experts in `auto` rest while they earn no weight."""

from dataclasses import replace

import numpy as np
import pytest
from generated import blocks, numbers, outcomes, stream

from crm.methods import Auto
from crm.methods.auto import resting
from crm.methods.base import Setting
from crm.methods.engine import Engine, outcomes_of
from crm.streams.stream import Stream

BOTH = Auto(rungs=["history", "regimes"])


@pytest.fixture
def short_periods(monkeypatch):
    """So that the experts rest and wake several times in a short stream, whatever they earn."""
    for name, value in {"PERIOD": 20, "TRIAL": 2, "REST": 3, "LEAST_WEIGHT": 2}.items():
        monkeypatch.setattr(resting, name, value)


def rests(data, feedback):
    """For each step, whether the experts rested in it."""
    engine, found = Engine(BOTH, Setting(data.shape, [])), []
    for block in blocks(data, feedback, rows=1):
        list(engine.outcomes(block))
        found += [bool(engine.arrays()["resting/counts"][resting.RESTING])] * block.steps
    return np.array(found)


@pytest.mark.parametrize("data", [stream(0, 150), stream(1, 150, classes=12), numbers(2, 150)])
def test_the_rung_below_answers_in_a_rest_however_the_stream_is_cut(data, short_periods):
    history, regimes = whole = outcomes(BOTH, data, "delayed")
    rested = np.repeat(rests(data, "delayed"), np.diff(data.edges))
    assert np.count_nonzero(np.diff(rested)) >= 4
    same = np.equal(history.scores, regimes.scores)[:, 0]
    assert same[rested].all() and not same[~rested][-20:].all()
    assert outcomes(BOTH, data, "delayed", rows=1) == whole
    assert outcomes(BOTH, data, "delayed", rows=45, saved=True) == whole


def test_a_rest_depends_on_no_label_before_it_is_due(short_periods):
    data = stream(3, 150)
    y = np.where(data.due("delayed") <= 60, data.y, 0)
    before, after = (rests(own, "delayed").tolist() for own in (data, replace(data, y=y)))
    assert before[:61] == after[:61] and before != after


def test_a_rest_leaves_no_notes_of_rows_whose_labels_it_would_miss(short_periods):
    data = stream(0, 150)
    engine = Engine(BOTH, Setting(data.shape, []))
    for block, rested in zip(blocks(data, "delayed", rows=1), rests(data, "delayed"), strict=True):
        list(engine.outcomes(block))
        assert len(engine.arrays()["regimes mix/open/entries"]) == 0 or not rested


def switching(quiet, rows=24_000):
    """One logistic model for the `quiet` rows, and from then on two that take turns."""
    random = np.random.default_rng(3)
    x, stays = random.normal(size=(rows, 3)), np.cumsum(random.random(rows) < 1 / 40)
    state = random.integers(2, size=stays[-1] + 1)[stays] * (np.arange(rows) >= quiet)
    margin = (x * np.array([[2, -1, 1], [-2, 2, 0]])[state]).sum(axis=1) + 4 * state - 2
    y = (margin + random.logistic(size=rows) > 0).astype(np.int64)
    return Stream("switching", x, y, [0, 1], np.arange(rows + 1))


def test_regimes_that_begin_in_a_rest_wake_the_experts_and_keep_their_gain(monkeypatch):
    data, late = switching(quiet=10_000), slice(12_000, None)

    def chances():
        found = outcomes_of(BOTH, Setting(data.shape, []), data, "immediate")
        return [one.answers[np.arange(len(data.y)), data.y] for one in found]

    history, regimes = chances()
    assert (history == regimes)[9000:10_000].all() and (history != regimes)[12_000:13_000].all()
    monkeypatch.setattr(resting, "LEAST_WEIGHT", 0)
    _, never_resting = chances()
    gain, whole_gain = (np.log(own[late] / history[late]).mean() for own in (regimes, never_resting))
    assert gain > 0.8 * whole_gain > 0.001
