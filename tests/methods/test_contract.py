"""What holds for every method, with every learner."""

from dataclasses import replace

import numpy as np
import pytest
from generated import (
    EVERY_METHOD,
    FEEDBACKS,
    NUMBER_METHODS,
    learners_for,
    method_id,
    numbers,
    outcomes,
    stream,
)
from plain import batches

from crm.methods import METHODS, Auto

every_method = pytest.mark.parametrize("method", EVERY_METHOD, ids=method_id)
every_feedback = pytest.mark.parametrize("feedback", FEEDBACKS)


def test_the_suite_covers_every_method():
    assert {method.name for method in EVERY_METHOD + NUMBER_METHODS} == set(METHODS)


def grouped(data):
    groups = np.random.default_rng(0).integers(3, size=len(data.y))
    return replace(data, groups=groups, group_names=["a", "b", "c"])


LONG = [  # enough rows for trees, and enough days for seasons
    *[pytest.param(method, numbers(0, steps=400), id=method_id(method)) for method in NUMBER_METHODS],
    pytest.param(Auto(), numbers(1, steps=400, loss="squared"), id="squared"),
    pytest.param(Auto(), grouped(numbers(2, steps=400)), id="groups of numbers"),
    pytest.param(Auto(), grouped(stream(3, steps=400, classes=3)), id="groups of classes"),
]


@pytest.mark.parametrize(("method", "data"), LONG)
def test_on_long_streams_no_answer_depends_on_later_labels_or_on_cuts(method, data):
    before, end = outcomes(method, data, "delayed"), data.edges[351]
    y = np.where(data.due("delayed") <= 350, data.y, data.y[::-1])
    after = outcomes(method, replace(data, y=y), "delayed")
    assert [o.answers[:end] for o in after] == [o.answers[:end] for o in before]
    assert [o.answers for o in after] != [o.answers for o in before]
    assert outcomes(method, data, "delayed", rows=130, saved=True) == before


@every_method
@every_feedback
@pytest.mark.parametrize("seed", range(3))
def test_no_prediction_depends_on_a_label_before_it_is_due_or_on_later_features(method, feedback, seed):
    original = stream(seed, steps=40, classes=2 + seed % 2)
    before = outcomes(method, original, feedback)
    random, felt = np.random.default_rng(seed), False
    for last in (seed, random.integers(3, 25)):
        end = original.edges[last + 1]
        due = [row for batch in batches(original, feedback)[: last + 1] for row in batch]
        y = (original.y + 1) % len(original.classes)
        y[due] = original.y[due]
        x = original.x.copy()
        x[end:] = 3 * random.normal(size=x[end:].shape)

        after = outcomes(method, replace(original, x=x, y=y), feedback)

        assert [o.scores[:end] for o in after] == [o.scores[:end] for o in before]
        felt |= [o.predictions for o in after] != [o.predictions for o in before]
    assert felt


@every_method
@every_feedback
@pytest.mark.parametrize("lattice", [False, True])
def test_outcomes_do_not_depend_on_cuts_or_on_saving(method, feedback, lattice):
    data = stream(5, steps=50, classes=3 - lattice, lattice=lattice)
    whole = outcomes(method, data, feedback)
    assert len(whole) == len(method.variants(method.usable(learners_for(method), data.shape.target)))
    assert outcomes(method, data, feedback, rows=1) == whole
    assert outcomes(method, data, feedback, rows=40, saved=True) == whole


@every_method
@pytest.mark.parametrize("steps", [1, 12])
def test_a_stream_with_one_class_has_no_errors(method, steps):
    data = stream(0, steps=steps, classes=1)
    assert {label for outcome in outcomes(method, data, "delayed") for label in outcome.predictions} == {0}


@every_method
def test_the_lowest_class_is_predicted_while_nothing_is_known(method):
    data = stream(1, steps=10, classes=3)
    blind = replace(data, known_at=np.full_like(data.known_at, np.datetime64("NaT")))
    assert {label for outcome in outcomes(method, blind, "delayed") for label in outcome.predictions} == {0}
