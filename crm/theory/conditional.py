"""The thesis's bounds on the excess conditional risk of WERM and MACRO (section 3.8), for losses in [0, 1].

Each has the thesis's k and m, and bounds the chance that the excess risk is higher *and* the path is not
exceptional. The first has at most k values to choose its weights or model by, and rests on at least m rows.
`crm.theory.recurrence` bounds the chance of the other paths.
"""

import math

from crm.errors import CrmError
from crm.theory.checks import positive, probability, whole


def _deviation(log_factor: float, rows: float, delta: float) -> float:
    """The x at which exp(`log_factor`) / x² × exp(−`rows` x² / 2) is δ."""
    from scipy.special import lambertw

    positive("number of rows", rows)
    probability("delta", delta)
    size = log_factor + math.log(rows / (2 * delta))
    half = lambertw(math.exp(size)).real if size < 700 else size  # an upper bound, where exp would overflow
    return math.sqrt(2 * half / rows)


def _check(hypotheses: int, choices: int, gap: float) -> None:
    whole("number of hypotheses", hypotheses)
    whole("number of choices", choices)
    if not 0 <= gap < math.inf:
        raise CrmError(f"A threshold or discrepancy must be at least 0, and is {gap}.")


def theorem_3_8_4(hypotheses: int, choices: int, rows: float, discrepancy: float, delta: float) -> float:
    """WERM's excess risk is at most 2Λ + 2α, where 2kN / α² × exp(−mα² / 2) = δ.

    Args:
        hypotheses: N, the size of the class, which is its covering number at β = 0.
        choices: k, the number of values that the M-bound's index J can take.
        rows: m, the sum of the smoothing function over the past steps.
        discrepancy: Λ, the weighted mean of the M-bound.
        delta: the chance that the bound fails.

    >>> round(theorem_3_8_4(hypotheses=4, choices=4, rows=5000, discrepancy=0, delta=0.05), 3)
    0.137
    """
    _check(hypotheses, choices, discrepancy)
    return 2 * discrepancy + 2 * _deviation(math.log(2 * choices * hypotheses), rows, delta)


def theorem_3_8_8(hypotheses: int, models: int, rows: int, threshold: float, delta: float) -> float:
    """With ERM as its subroutine, MACRO's excess risk is at most 4ε + 2α, for Theorem 3.8.4's α.

    Args:
        hypotheses: the size of the class.
        models: k, the number of models that can be active.
        rows: m, the rows that the active model has learned.
        threshold: ε.
        delta: the chance that the bound fails.
    """
    return theorem_3_8_4(hypotheses, models, rows, 2 * threshold, delta)


def theorem_3_8_9(
    lipschitz: float, models: int, rows: int, threshold: float, regret: float, delta: float
) -> float:
    """With averaging, it is at most 4ε + (W + 1)/m + 8β + 2x, where 4kS / x² × exp(−mx² / 2) = δ.

    The class is the numbers from 0 to 1 under a convex loss, so S = ⌈`lipschitz` / 2β⌉, and β = 1/m. The 1/m
    beside the regret is not in the thesis: it averages h₁ … hₘ, and the regret is that of h₀ … hₘ₋₁.

    Args:
        lipschitz: of the loss in the hypothesis; 2 for the squared loss.
        models: k, the number of models that can be active.
        rows: m, the rows that the active model has learned.
        threshold: ε.
        regret: W, the active model's regret on its rows (3.33).
        delta: the chance that the bound fails.
    """
    positive("Lipschitz constant", lipschitz)
    whole("number of rows", rows)
    _check(cover := math.ceil(lipschitz * rows / 2), models, threshold)
    return 4 * threshold + (regret + 9) / rows + 2 * _deviation(math.log(4 * models * cover), rows, delta)


def theorem_3_8_10(hypotheses: int, rows: int, threshold: float, regret: float, delta: float) -> float:
    """With the lowest score, it is at most 6ε + (W + 1)/m + U (3.37), but for a chance of 3kδ/m.

    The thesis has 2ε, which is false: its proof pays 2ε in each of three steps. U's first factor is 2√2 and
    not 2, since A.97 drops the 2 of A.30. The 1/m is as in Theorem 3.8.9.

    Args:
        hypotheses: the size of the class.
        rows: m, the rows that the active model has learned.
        threshold: ε.
        regret: W, the active model's regret on its rows (3.33).
        delta: the subroutine's confidence.
    """
    _check(hypotheses, 1, threshold)
    whole("number of rows", rows)
    probability("delta", delta)

    def root(size: float) -> float:
        return math.sqrt(math.log(size / delta) / rows)

    uncertainty = math.sqrt(8) * root(rows**3 * (rows + 1)) + root(rows**2) + root(rows**2 * hypotheses)
    return 6 * threshold + (regret + 1) / rows + uncertainty
