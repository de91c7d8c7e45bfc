"""Chapter 5's bounds, for all distributions over a finite class with a uniform prior.

The proofs need a convex family (Lemma B.1.3), which the Gaussians are not. Each bound compares with the
best single hypothesis, whose KL to the prior is ln K. `risks` is (tasks, K). A bound has a value for each
task, which holds for that task with probability 1 − δ.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints

DELTA = 0.05


class TaskBound(NamedTuple):
    """A bound after each task."""

    terms: dict[str, Floats]
    settings: dict[str, Floats]  # what its formula takes from the tasks so far

    @property
    def total(self) -> Floats:
        return np.asarray(np.sum(list(self.terms.values()), axis=0))

    def plus(self, other: "TaskBound") -> "TaskBound":
        return TaskBound(self.terms | other.terms, self.settings | other.settings)


def regret(losses: Floats, risks: Floats) -> Floats:
    """Equation 5.1 after each task, against the hypothesis that is best up to there."""
    total: Floats = losses.cumsum() - risks.cumsum(axis=0).min(axis=1)
    return total


def regret_bound(sizes: Ints, eta: float, hypotheses: int, delta: float = DELTA) -> TaskBound:
    """Theorem 5.2.1: ηn / 4m̄ + (2 KL + ln(2/δ)) / η.

    Its proof pays ln(2/δ) in each of two steps and counts it once. One Hoeffding step for both gives
    ηn / 2m̄ + (2 KL + ln(1/δ)) / η, which implies the theorem up to 1.66 times the default η. Beyond that,
    the term `repair` adds the difference.
    """
    n = np.arange(1, len(sizes) + 1)
    harmonic_rows = n / (1 / sizes).cumsum()
    sampling = eta * n / (4 * harmonic_rows)
    terms = {
        "sampling": sampling,
        "complexity": np.full(len(sizes), (2 * math.log(hypotheses) + math.log(2 / delta)) / eta),
        "repair": np.maximum(0, sampling - math.log(2) / eta),
    }
    return TaskBound(terms, {"harmonic_rows": harmonic_rows})


def lifelong_bound(tasks: int, eta: float, hypotheses: int, delta: float = DELTA) -> TaskBound:
    """Theorem 5.4.1 repaired, on the excess lifelong risk of MTLAB's average over independent tasks.

    It is KL / ηn + √(2 KL / n) + (1 + √5) √(ln(1/δ) / 2n) + (1 + (1 + KL) Hₙ₋₁) / n, for the harmonic number
    H. With the default η, the first term is the thesis's KL / √(nm). The others are for sampling the tasks,
    which the thesis leaves out, and do not depend on η or m. `docs/multitask.md` has the proof.
    """
    n = np.arange(1, tasks + 1)
    kl = math.log(hypotheses)
    harmonic_number = (1 / n).cumsum() - 1 / n
    terms = {
        "prior": kl / (eta * n),
        "complexity": np.sqrt(2 * kl / n),
        "concentration": (1 + math.sqrt(5)) * np.sqrt(math.log(1 / delta) / (2 * n)),
        "own_task": (1 + (1 + kl) * harmonic_number) / n,
    }
    return TaskBound(terms, {})


def drift_bound(risks: Floats, sizes: Ints, eta: float, delta: float = DELTA) -> TaskBound:
    """Theorem 5.6.2, on the excess risk of MTLAB's average: 2 · mean disc(kᵢ, kₙ) + (regret bound) / n."""
    tasks, hypotheses = risks.shape
    apart = np.array([abs(risks[: task + 1] - risks[task]).max(axis=1).mean() for task in range(tasks)])
    regrets = regret_bound(sizes, eta, hypotheses, delta)
    terms = {"discrepancy": 2 * apart, "regret": regrets.total / np.arange(1, tasks + 1)}
    return TaskBound(terms, regrets.settings | {"mean_discrepancy": apart})


def sequence_bound(
    sequences: Ints, sizes: Ints, eta: float, threshold: float, hypotheses: int, delta: float = DELTA
) -> TaskBound:
    """Theorem 5.6.3, on the excess risk of a sequence's average: 4ε + 2η/m̄ + (2 KL + ln(n/δ)) / ηs.

    The thesis has 2ε. Two tasks within ε of a representative can be 2ε apart, and that is paid twice.
    """
    n = np.arange(1, len(sizes) + 1)
    s = np.array([len(own) for own in _members(sequences)], float)
    harmonic_rows = 1 / _sequence_means(sequences, 1 / sizes)
    terms = {
        "discrepancy": np.full(len(sizes), 4.0 * threshold),
        "sampling": 2 * eta / harmonic_rows,
        "complexity": (2 * math.log(hypotheses) + np.log(n / delta)) / (eta * s),
    }
    return TaskBound(terms, {"harmonic_rows": harmonic_rows, "sequence_tasks": s})


def labelled_margin(sequences: Ints, probes: Ints, hypotheses: int, delta: float = DELTA) -> TaskBound:
    """What Theorem 5.6.4 adds, at 1 − 2δ: twice the mean B_L (5.18), as in its proof. It prints it once."""
    n = np.arange(1, len(probes) + 1)
    confidence = 3 * np.sqrt(8 * np.log(2 * n / delta))
    return _estimation(sequences, probes, _rademacher(hypotheses) + confidence)


def unlabelled_margin(sequences: Ints, probes: Ints, risks: Floats, delta: float = DELTA) -> TaskBound:
    """What Theorem 5.6.6 adds, at 1 − 2δ: twice the mean of λ (5.24) and B_U (5.23), as in its proof.

    It is NaN once a sequence has a task that no hypothesis labels perfectly, which the theorem rules out.
    """
    tasks, hypotheses = risks.shape
    realisable = risks.min(axis=1) == 0
    joint_error = np.full(tasks, np.nan)
    for task, own in enumerate(_members(sequences)):
        if realisable[own].all():
            joint_error[task] = (risks[own] + risks[task]).min(axis=1).mean()
    confidence = 3 * np.log(4 * np.arange(1, tasks + 1) / delta) / math.sqrt(2)
    estimation = _estimation(sequences, probes, _rademacher(hypotheses**2) + confidence)
    return estimation.plus(TaskBound({"joint_error": 2 * joint_error}, {"joint_error": joint_error}))


def _estimation(sequences: Ints, probes: Ints, scale: Floats) -> TaskBound:
    """Twice the mean B between a task and those of its sequence, where a probe adds `scale` / √(its rows)."""
    roughness = 1 / np.sqrt(probes)
    mean = scale * (_sequence_means(sequences, roughness) + roughness)
    return TaskBound({"estimation": 2 * mean}, {"probe_rows": probes.astype(float)})


def _sequence_means(sequences: Ints, values: Floats) -> Floats:
    return np.array([values[own].mean() for own in _members(sequences)])


def _rademacher(functions: int) -> float:
    """Massart's bound on √m times the complexity of so many functions, doubled and with both signs."""
    return 2 * math.sqrt(2 * math.log(2 * functions))


def _members(sequences: Ints) -> Iterator[Ints]:
    """For each task, the tasks of its sequence up to and including it."""
    for task, sequence in enumerate(sequences):
        yield np.flatnonzero(sequences[: task + 1] == sequence)
