"""The bounds of the thesis's section 3.8 on one realisation, where the distance is the true discrepancy.

The theorems fix k and m beforehand. Here they are read off the path, and δ is split over their possible
values, which leaves no exceptional path.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.datasets.processes.base import Process, Realisation
from crm.datasets.processes.families import Markov, Rotation
from crm.datasets.processes.source import Simulation
from crm.experiment.kinds.process_methods import ProcessMacro, ProcessWerm
from crm.learners.base import Learner
from crm.theory import MarkovChain, conditional, recurrence

CHECKS = 25  # steps at which a bound is computed
LIPSCHITZ = 2  # of the squared loss on numbers from 0 to 1


class Guarantee(NamedTuple):
    rows: float  # m: the active model's rows, or the sum of WERM's weights before they are normalised
    bound: float  # at most 1, or NaN where no theorem applies


def checked_steps(steps: int) -> Ints:
    """Positions, which are also the numbers of labels before them."""
    return np.unique(np.geomspace(1, steps - 1, CHECKS).round().astype(np.int64))


def _discrepancies(laws: Floats, step: int) -> Floats:
    return np.asarray(abs(laws - laws[step]).max(axis=1).round(12))


def werm_guarantee(
    method: ProcessWerm, at: int, process: Process, truth: Realisation, step: int, delta: float
) -> Guarantee:
    """Theorem 3.8.4, for the instance `at` of the grid."""
    gamma, radius = method.smoothings(step)[at]
    gaps = _discrepancies(truth.laws[: step + 1], step)[:step]
    weights = np.exp(-gamma * gaps) * (gaps <= radius)
    rows, choices = float(weights.sum()), process.possible_laws(step)
    if choices is None or rows < 1:
        return Guarantee(rows, math.nan if choices is None else 1.0)
    mean_gap = float(weights @ gaps) / rows
    bound = conditional.theorem_3_8_4(truth.laws.shape[1], choices, int(rows), mean_gap, delta / step)
    return Guarantee(rows, min(1.0, bound))


def macro_guarantee(
    method: ProcessMacro, at: int, models: Ints, truth: Realisation, step: int, delta: float
) -> Guarantee:
    """Theorem 3.8.8, 3.8.9 or 3.8.10, by the subroutine. `models` is the active one of each step."""
    threshold, classes, k = method.thresholds[at], truth.laws.shape[1], int(models[step]) + 1
    anchor = int(np.argmax(models == models[step]))
    close = _discrepancies(truth.laws[anchor : step + 1], 0)[:-1] <= threshold
    labels, share = truth.labels[anchor:step][close], delta / (step * k * (k + 1))
    if not (rows := len(labels)):
        return Guarantee(0, 1.0)
    if method.subroutine == "averaged":
        bound = conditional.theorem_3_8_9(LIPSCHITZ, k, rows, threshold, regret_of_mean(labels), share)
    elif method.subroutine == "lowest-score":
        regret, confidence = regret_of_mode(labels), method.subroutine_options["delta"]
        bound = conditional.theorem_3_8_10(classes, rows, threshold, regret, confidence)
    else:
        bound = conditional.theorem_3_8_8(classes, k, rows, threshold, share)
    return Guarantee(rows, min(1.0, bound))


def regret_of_mean(labels: Ints) -> float:
    """Equation 3.33 under the squared loss, for predicting the mean so far, and at first 0."""
    means = np.append(0, labels.cumsum() / np.arange(1, len(labels) + 1))
    return float(((means[:-1] - labels) ** 2).sum() - ((means[-1] - labels) ** 2).sum())


def regret_of_mode(labels: Ints) -> float:
    """The same under the 0-1 loss, for predicting the first of the commonest labels so far."""
    drawn = np.eye(labels.max() + 1)[labels]
    counts = drawn.cumsum(axis=0)
    return float(counts[-1].max() - ((counts - drawn).argmax(axis=1) == labels).sum())


def is_covered(
    method: ProcessMacro | ProcessWerm, learner: Learner, subject: Simulation, truth: Realisation
) -> bool:
    """Whether the hypotheses are constants, the losses lie in [0, 1], and the method is the thesis's."""
    if method.distance != "oracle" or truth.parameters is not None:
        return False
    if isinstance(method, ProcessWerm):
        return learner.name == "constant" and not method.budget
    online = method.subroutine in ("averaged", "lowest-score")  # their regret is measured from a fresh start
    if method.max_models or method.warm_start == "state" or (online and method.warm_start != "none"):
        return False
    if subject.numbers:
        binary = truth.features is None and truth.laws.shape[1] == 2
        return binary and learner.name == "ridge" and method.subroutine == "averaged"
    return learner.name == "constant"


def guaranteed_rows(
    method: ProcessMacro | ProcessWerm, at: int, process: Process, steps: int, delta: float
) -> int | None:
    """The largest m whose exceptional set has a chance of at most δ, by equation 3.46, 3.48, 3.53 or 3.55."""
    gamma, radius = (
        method.smoothings(steps)[at] if isinstance(method, ProcessWerm) else (0, method.thresholds[at])
    )
    if isinstance(process, Rotation) and radius and not gamma:
        # The chance of a label moves by at most π per turn, and the first step has a law of its own.
        return int((steps - 1) // recurrence.longest_wait(process.turn, 2 * radius / math.pi))
    if not isinstance(process, Markov):
        return None
    states = len(process.transitions)
    chain = MarkovChain(process.transitions, np.full(states, 1 / states))
    chances = [partial(recurrence.few_returns, chain, steps)]
    if isinstance(method, ProcessWerm):
        firsts = checked_steps(steps).tolist() if steps > 1 else []
        chances = [partial(recurrence.equation_3_46, chain, steps, first=first) for first in firsts]
    return max((recurrence.guaranteed_rows(chance, steps, delta) for chance in chances), default=0)
