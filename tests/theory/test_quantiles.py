"""The true gap's quantile and its interval, on uniform values, whose 95% quantile is 0.95."""

import numpy as np
import pytest

from crm.theory.quantiles import upper_quantile


def test_a_further_value_exceeds_the_estimate_with_the_chance_delta():
    """Sorted uniform values have the means i / (n + 1). NumPy's default rule would give 0.907 at n = 20."""
    for paths in (19, 20, 100, 400):
        means = np.arange(1, paths + 1) / (paths + 1)
        assert upper_quantile(means, 0.05).estimate == pytest.approx(0.95)
    assert upper_quantile(np.arange(18.0), 0.05).estimate is None


def test_the_interval_covers_the_quantile():
    found = [upper_quantile(values, 0.05) for values in np.random.default_rng(0).random((300, 400))]
    assert 0.94 <= np.mean([one.low <= 0.95 <= one.high for one in found]) < 0.99
    assert upper_quantile(np.arange(71.0), 0.05).high is None
    assert upper_quantile(np.arange(72.0), 0.05).high == 71
