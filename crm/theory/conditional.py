"""The thesis's bounds on the excess conditional risk of WERM and MACRO (section 3.8), for losses in [0, 1].

Each function returns the terms that its bound is the sum of. The thesis fixes two numbers beforehand: the
method has at most k weightings or models to choose from, and the chosen one rests on at least m rows. A path
on which that fails is *exceptional*. Here δ is the chance that the excess risk is above the bound on a path
that is not, and `crm.theory.recurrence` bounds the chance of the exceptional paths.
"""

import math

from crm.errors import CrmError
from crm.theory.checks import positive, probability, whole

Terms = dict[str, float]


def _deviation(factor: int, rows: float, delta: float) -> float:
    """The x at which `factor` / x² × exp(−`rows` x² / 2) is δ."""
    from scipy.special import wrightomega

    positive("number of rows", rows)
    probability("delta", delta)
    exponent = wrightomega(math.log(factor) + math.log(rows / (2 * delta)))  # the y with y + log y = this
    return math.sqrt(2 * exponent / rows)


def _check(hypotheses: int, choices: int, gap: float) -> None:
    whole("number of hypotheses", hypotheses)
    whole("number of choices", choices)
    if not 0 <= gap < math.inf:
        raise CrmError(f"A threshold or discrepancy must be at least 0, and is {gap}.")


def theorem_3_8_4(hypotheses: int, choices: int, rows: float, discrepancy: float, delta: float) -> Terms:
    """WERM's excess risk is at most 2Λ + 2α, where 2kN / α² × exp(−mα² / 2) = δ.

    Args:
        hypotheses: N, the size of the class, which is its covering number at β = 0.
        choices: k, the number of values that the M-bound's index J can take.
        rows: m, the sum of the smoothing function over the past steps.
        discrepancy: Λ, the weighted mean of the M-bound.
        delta: the chance that the bound fails.

    >>> terms = theorem_3_8_4(hypotheses=4, choices=4, rows=5000, discrepancy=0, delta=0.05)
    >>> round(sum(terms.values()), 3)
    0.137
    """
    _check(hypotheses, choices, discrepancy)
    alpha = _deviation(2 * choices * hypotheses, rows, delta)
    return {"discrepancy": 2 * discrepancy, "concentration": 2 * alpha}


def theorem_3_8_8(hypotheses: int, models: int, rows: int, threshold: float, delta: float) -> Terms:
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
) -> Terms:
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
    cover = math.ceil(lipschitz * rows / 2)
    _check(cover, models, threshold)
    return {
        "discrepancy": 4 * threshold,
        "regret": (regret + 1) / rows,
        "cover": 8 / rows,
        "concentration": 2 * _deviation(4 * models * cover, rows, delta),
    }


def theorem_3_8_10(
    hypotheses: int,
    models: int,
    rows: int,
    threshold: float,
    regret: float,
    delta: float,
    subroutine_delta: float,
    later_rows: int,
) -> Terms:
    """With the lowest score, it is at most 6ε + (W + 1)/m + U (3.37) + what the scores' margin lacks.

    The thesis has one δ, both for the margin c in the subroutine's scores and for the deviations in the
    proof, and its bound then fails with the chance 3kδ/m. Here the deviations take the δ that makes this
    chance `delta`, and the margin keeps the subroutine's. If that margin is too small to cover the chosen
    iterate's deviation, the difference is added.

    The thesis has 2ε, which is false: its proof pays 2ε in each of three steps. Where the two δ are equal,
    U's first factor is 2√2 and not 2, since A.97 drops the 2 of A.30. The 1/m is as in Theorem 3.8.9.

    Args:
        hypotheses: the size of the class.
        models: k, the number of models that can be active.
        rows: m, the rows that the active model has learned.
        threshold: ε.
        regret: W, the active model's regret on its rows (3.33).
        delta: the chance that the bound fails.
        subroutine_delta: the confidence in the subroutine's scores.
        later_rows: how many of the model's rows came after the iterate that it chose.
    """
    _check(hypotheses, models, threshold)
    whole("number of rows", rows)
    probability("delta", delta)
    probability("subroutine's delta", subroutine_delta)
    if not 0 <= later_rows < rows:
        raise CrmError(f"The later rows must be from 0 to {rows - 1:,}, and are {later_rows}.")
    proof_delta = min(1.0, delta * rows / (3 * models))

    margin = score_margin(rows, later_rows, subroutine_delta)
    deviation = score_margin(rows, later_rows, proof_delta)
    # The mean of c over all iterates is at most twice its value at m − 1 later rows.
    mean_margin = 2 * score_margin(rows, rows - 1, subroutine_delta)
    mean_deviation = 2 * score_margin(rows, rows - 1, proof_delta)
    online = math.sqrt(math.log(rows**2 / proof_delta) / rows)  # A.100
    uniform = math.sqrt(math.log(rows**2 * hypotheses / proof_delta) / rows)  # A.101
    return {
        "discrepancy": 6 * threshold,
        "regret": (regret + 1) / rows,
        "concentration": mean_margin + mean_deviation + online + uniform,
        "margin": max(0.0, deviation - margin),
    }


def score_margin(rows: int, later_rows: int, delta: float) -> float:
    """Equation 3.36: the c that is added to an iterate's error rate on the rows after it."""
    return math.sqrt(math.log(rows**3 * (rows + 1) / delta) / (2 * (later_rows + 1)))
