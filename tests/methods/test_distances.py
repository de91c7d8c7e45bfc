"""What holds for every distance."""

import numpy as np
import plain
import pytest
from generated import THRESHOLDS, stream

from crm.distances import DISTANCES, DistanceOptions
from crm.engine.buffers import Ragged
from crm.methods.engine import histories_of


@pytest.mark.parametrize("name", THRESHOLDS)
@pytest.mark.parametrize("shape", [{}, {"classes": 4, "rows": 9}, {"lattice": True, "offset": 1e6}])
def test_exact_values_are_the_definition_and_estimates_are_within_their_slack(name, shape):
    data = stream(1, steps=25, **shape)
    distance = DistanceOptions(distance=name, history=2).distance_for(data.shape)
    histories, past = histories_of(distance, data, "delayed"), distance.past()
    slow = plain.histories(data, "delayed", name, 2)
    expected = np.array([[plain.between(name, a, b, 6**0.5) for b in slow] for a in slow])

    exact = np.array([[past.between(a, b) for b in histories.vectors()] for a in histories.vectors()])
    values, slack = distance.estimate(histories, histories)

    np.testing.assert_allclose(exact, expected, rtol=1e-9, atol=1e-9)
    assert not exact.diagonal().any()
    assert values.min() >= 0
    assert abs(values - exact).max() <= slack <= 1e-5 * max(1, expected.max())


@pytest.mark.parametrize(("name", "steps", "rows"), [("window", 600, 2), ("bottleneck", 40, 700)])
def test_estimates_that_are_too_many_for_the_cache_equal_those_made_alone(name, steps, rows):
    data = stream(2, steps=steps, rows=rows)
    distance = DistanceOptions(distance=name).distance_for(data.shape)
    histories = histories_of(distance, data, "immediate")
    values, slack = distance.estimate(histories, histories)
    for at in (1, steps // 2, steps - 1):
        alone = distance.estimate(Ragged.of(histories.vectors()[at]), histories)
        assert abs(alone.values[0] - values[at]).max() <= slack + alone.slack


def test_equal_gaps_between_shares_tie():
    past, shares = DISTANCES["label-share"](stream(0).shape, 1).past(), np.array([[0.1, 0.9], [0.2, 0.8]])
    assert past.between(*shares) == past.between(*(shares + np.array([0.6, -0.6]))) == 0.02
