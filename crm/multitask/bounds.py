"""Chapter 5's bounds, for all distributions over a finite class with a uniform prior.

The proofs need a convex family (Lemma B.1.3), which the Gaussians are not. Each bound compares with the
best single hypothesis, whose KL to the prior is ln K. `risks` is (tasks, K), and a result has a value
per task, which holds for that task with probability 1 − δ.
"""

import math
from collections.abc import Iterator

import numpy as np

from crm.core.arrays import Floats, Ints

DELTA = 0.05


def regret(losses: Floats, risks: Floats) -> Floats:
    """Equation 5.1 after each task, against the hypothesis that is best up to there."""
    total: Floats = losses.cumsum() - risks.cumsum(axis=0).min(axis=1)
    return total


def regret_bound(sizes: Ints, eta: float, hypotheses: int, delta: float = DELTA) -> Floats:
    """Theorem 5.2.1: ηn / 4m̄ + (2 KL + ln(2/δ)) / η.

    Its proof pays ln(2/δ) in each of two steps and counts it once. One Hoeffding step for both gives
    ηn / 2m̄ + (2 KL + ln(1/δ)) / η, which implies the theorem up to 1.66 times the default η. Beyond that,
    this is the larger of the two.
    """
    spread = eta * (1 / sizes).cumsum() / 4
    bound: Floats = spread + np.maximum(spread, math.log(2) / eta) + math.log(hypotheses**2 / delta) / eta
    return bound


def lifelong_bound(tasks: int, eta: float, hypotheses: int, delta: float = DELTA) -> Floats:
    """Theorem 5.4.1 repaired, for independent tasks: 3η/8 + KL / ηn + √(2 ln(1/δ) / n).

    It bounds the excess lifelong risk of MTLAB's average. The tasks' starting points are exponential weights
    on the tasks' mean losses, with a regret of ηn/8 + KL/η (Theorem 2.6.3). Each is independent of its own
    task, so Azuma's inequality gives the last term, which the thesis lacks. A task's predictor is within η/4
    of its starting point in total variation.
    """
    n = np.arange(1, tasks + 1)
    bound: Floats = 3 * eta / 8 + math.log(hypotheses) / (eta * n) + np.sqrt(2 * math.log(1 / delta) / n)
    return bound


def drift_bound(risks: Floats, sizes: Ints, eta: float, delta: float = DELTA) -> Floats:
    """Theorem 5.6.2, on the excess risk of MTLAB's average: 2 · mean disc(kᵢ, kₙ) + (regret bound) / n."""
    apart = np.array([abs(risks[: n + 1] - risks[n]).max(axis=1).mean() for n in range(len(risks))])
    bound: Floats = 2 * apart + regret_bound(sizes, eta, risks.shape[1], delta) / np.arange(1, len(risks) + 1)
    return bound


def sequence_bound(
    sequences: Ints, sizes: Ints, eta: float, threshold: float, hypotheses: int, delta: float = DELTA
) -> Floats:
    """Theorem 5.6.3, on the excess risk of a sequence's average: 4ε + 2η/m̄ + (2 KL + ln(n/δ)) / ηs.

    The thesis has 2ε. Two tasks within ε of a representative can be 2ε apart, and that is paid twice.
    """
    return np.array(
        [
            4 * threshold
            + 2 * eta * (1 / sizes[own]).mean()
            + math.log(hypotheses**2 * (own[-1] + 1) / delta) / (eta * len(own))
            for own in _members(sequences)
        ]
    )


def labelled_margin(sequences: Ints, probes: Ints, hypotheses: int, delta: float = DELTA) -> Floats:
    """What Theorem 5.6.4 adds, at 1 − 2δ: twice the mean B_L (5.18), as in its proof. It prints it once."""
    margins = []
    for own in _members(sequences):
        confidence = 3 * math.sqrt(8 * math.log(2 * (own[-1] + 1) / delta))
        each = (_rademacher(hypotheses) + confidence) / np.sqrt(probes[own])
        margins.append(2 * (each.mean() + each[-1]))
    return np.array(margins)


def unlabelled_margin(sequences: Ints, probes: Ints, risks: Floats, delta: float = DELTA) -> Floats:
    """What Theorem 5.6.6 adds, at 1 − 2δ: twice the mean of λ (5.24) and B_U (5.23), as in its proof.

    It is NaN once a sequence has a task that no hypothesis labels perfectly, which the theorem rules out.
    """
    margins, realisable = [], risks.min(axis=1) == 0
    for own in _members(sequences):
        confidence = 3 * math.log(4 * (own[-1] + 1) / delta) / math.sqrt(2)
        each = (_rademacher(risks.shape[1] ** 2) + confidence) / np.sqrt(probes[own])
        joint = (risks[own] + risks[own[-1]]).min(axis=1).mean()
        margins.append(2 * (joint + each.mean() + each[-1]) if realisable[own].all() else np.nan)
    return np.array(margins)


def _rademacher(functions: int) -> float:
    """Massart's bound on √m times the complexity of so many functions, doubled and with both signs."""
    return 2 * math.sqrt(2 * math.log(2 * functions))


def _members(sequences: Ints) -> Iterator[Ints]:
    """For each task, the tasks of its sequence up to and including it."""
    for task, sequence in enumerate(sequences):
        yield np.flatnonzero(sequences[: task + 1] == sequence)
