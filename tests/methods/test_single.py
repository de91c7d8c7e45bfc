import numpy as np
import pytest

from crm import CrmError, OnlineModel

RATES = [0.01, 0.3, 3.0]


def test_with_rates_the_model_with_the_fewest_errors_so_far_predicts():
    random = np.random.default_rng(0)
    tuned = OnlineModel([0, 1], {"single": {"rates": RATES}})
    fixed = [OnlineModel([0, 1], "single", {"sgd": {"rate": rate}}) for rate in RATES]
    errors, leaders = np.zeros(3), set()
    for step, x in enumerate(random.normal(size=(400, 2))):
        label = int(x[0] + random.normal() > 0) if step < 150 else step // 25 % 2
        own, *others = predictions = [model.predict(x) for model in (tuned, *fixed)]
        np.testing.assert_array_equal(own.probabilities, others[errors.argmin()].probabilities)
        leaders.add(errors.argmin())
        errors += [other.labels[0] != label for other in others]
        for model, prediction in zip((tuned, *fixed), predictions, strict=True):
            model.learn(prediction.ticket, [label])
    assert len(leaders) > 1


def test_rates_need_a_learner_with_a_rate():
    with pytest.raises(CrmError, match="use sgd or adagrad"):
        OnlineModel([0, 1], {"single": {"rates": "auto"}}, "nearest-mean")
