"""Bounds on the error under the stationary law Π, from a sub-samples of m points each (sections 6 to 8).

β is equation 12's here, `Mixing.limit`. It says nothing of a process's first a points, so unless the process
is stationary they are left out, like those beyond a multiple of a.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crm.errors import CrmError
from crm.theory.checks import positive, table, whole
from crm.theory.complexity import empirical_rademacher
from crm.theory.problem import Bound, Problem, no_bound, with_settings
from crm.theory.search import best_block

TRADE_OFFS = (1.125, 1.5, 2.0, 4.0, 8.0, 16.0, 64.0, 256.0)  # Theorem 5's K
MONTE_CARLO_SHARE = 0.01  # of δ, for the chance that the draws understate the complexity

Terms = Callable[[int, int, float], dict[str, float]]  # of a, m and δ'


def _bound(
    problem: Problem, block: int | None, terms: Terms, couplings: int = 1, factor: float | None = None
) -> Bound:
    """The bound with δ' = δ − `couplings` × amβ(a).

    Unused points add M/T each. With a `factor` they raise it by T/am instead, which needs no M.
    """
    limit, samples, most = problem.mixing.rate("limit"), problem.samples, problem.loss_bound
    burn_in = not problem.mixing.stationary

    def bound_at(a: int) -> Bound:
        m = max(0, samples // a - burn_in)
        left = problem.delta - couplings * a * m * limit(a)
        if m == 0 or left <= 0:
            return no_bound(problem, "long-term", a, left)
        bound = Bound("long-term", terms(a, m, left), most, problem.mixing.estimated, a, left)
        bound = with_settings(bound, sub_sample_size=m, beta=limit(a))
        if factor is None:
            return replace(bound, terms={**bound.terms, "unused": most * (1 - a * m / samples)})
        return replace(bound, factor=factor * samples / (a * m))

    if block is None:
        return best_block(bound_at, samples // (1 + burn_in), problem.delta)
    whole("block length", block)
    return bound_at(block)


def theorem_4(problem: Problem, block: int | None = None) -> Bound:
    """2R_m + M √(log(a/δ') / 2m), with δ' = δ − Tβ(a).

    Args:
        problem: the sample's size, its mixing rate and the class.
        block: the spacing a; by default the best.
    """

    def terms(a: int, m: int, left: float) -> dict[str, float]:
        return {
            "complexity": 2 * problem.hypotheses.rademacher(m, problem.loss_bound),
            "concentration": problem.loss_bound * math.sqrt(math.log(a / left) / (2 * m)),
        }

    return _bound(problem, block, terms)


def corollary_2(
    problem: Problem,
    losses: ArrayLike,
    path: ArrayLike | None = None,
    blocks: Sequence[int] | None = None,
    draws: int = 20,
    seed: int | np.random.Generator = 0,
) -> Bound:
    """(2/a) Σⱼ R(sub-sample j) + 3M √(log(2a/δ') / 2m), with δ' = δ − 2Tβ(a).

    R is the empirical complexity by Monte Carlo, with a margin from McDiarmid's inequality.

    Args:
        problem: the sample's size, its mixing rate and the class.
        losses: of each hypothesis on each point, as (hypotheses, T); with `path`, as (hypotheses, states).
        path: the state of each of the T points.
        blocks: spacings that the sample chooses among, which share δ. By default one, chosen beforehand.
        draws: of signs, for each sub-sample.
        seed: of those draws.
    """
    values, most = table("losses", losses), problem.loss_bound
    states = np.arange(values.shape[1]) if path is None else np.asarray(path)
    if states.shape != (problem.samples,) or values.max() > most:
        raise CrmError(f"The sample must have {problem.samples:,} points, with losses from 0 to {most:g}.")
    if states.dtype.kind not in "iu" or not 0 <= states.min() <= states.max() < values.shape[1]:
        raise CrmError("The path must be positions among the columns of the losses.")
    whole("number of draws", draws)
    random = np.random.default_rng(seed)
    candidates = len(blocks) if blocks else 1
    share = problem.delta / candidates
    part = replace(problem, delta=share * (1 - MONTE_CARLO_SHARE))

    def worst(a: int, m: int, left: float) -> dict[str, float]:
        return {
            "complexity": 2 * problem.hypotheses.rademacher(m, most),
            "concentration": 3 * most * math.sqrt(math.log(2 * a / left) / (2 * m)),
            "monte_carlo": 2 * most * math.sqrt(-math.log(share * MONTE_CARLO_SHARE) / (2 * a * m * draws)),
        }

    def measured(a: int, m: int, left: float) -> dict[str, float]:
        parts, kinds = states[-a * m :].reshape(m, a), values.shape[1]
        if kinds > m:
            mean = np.mean([empirical_rademacher(values[:, own], None, draws, random) for own in parts.T])
        else:
            counts = np.bincount((parts + kinds * np.arange(a)).ravel(), minlength=a * kinds)
            mean = np.float64(empirical_rademacher(values, counts.reshape(a, kinds), draws, random))
        return worst(a, m, left) | {"complexity": 2 * float(mean)}

    if not blocks:
        blocks = [_bound(part, None, worst, couplings=2).block or 1]
    best = min((_bound(part, a, measured, couplings=2) for a in blocks), key=Bound.gap)
    return with_settings(best, candidates=candidates, draws=draws)


def fast_rates(
    problem: Problem, trade_offs: Sequence[float] = TRADE_OFFS, block: int | None = None
) -> list[Bound]:
    """Theorem 5 at each K. They share δ, so they hold all at once."""
    if not trade_offs or not all(1 < k < math.inf for k in trade_offs):
        raise CrmError("Theorem 5 needs at least one K, and each must be above 1.")
    part, most = replace(problem, delta=problem.delta / len(trade_offs)), problem.loss_bound

    def bound_at(k: float) -> Bound:
        def terms(a: int, m: int, left: float) -> dict[str, float]:
            return {
                "complexity": 704 * k * most * problem.hypotheses.fixed_point(m, most),
                "concentration": (26 * k + 11) * most * math.log(a / left) / m,
            }

        bound = _bound(part, block, terms, factor=k / (k - 1))
        return with_settings(bound, candidates=len(trade_offs), trade_off=k)

    return [*map(bound_at, trade_offs)]


def theorem_5(
    problem: Problem,
    measured: float = 0.0,
    trade_offs: Sequence[float] = TRADE_OFFS,
    block: int | None = None,
) -> Bound:
    """K/(K − 1) × measured error + 704 K M r* + (26K + 11) M log(a/δ') / m, with δ' = δ − Tβ(a).

    Args:
        problem: the sample's size, its mixing rate and the class.
        measured: the measured error, on which the best K depends.
        trade_offs: the values of K to choose among, each above 1. They share δ.
        block: the spacing a; by default the best.
    """
    return min(fast_rates(problem, trade_offs, block), key=lambda bound: bound.gap(measured))


def _unbounded(
    problem: Problem, moment: float, order: float, factor: Callable[[float], float], block: int | None
) -> Bound:
    """The α-th root of `moment` × ε × `factor(ε)`, for the relative deviation ε of each sub-sample.

    On independent points, with γ = min(α, 2), ε = √(2^(1 + 2/γ) (2 log S_Q + log(a/δ')) / m^(2 − 2/γ)), which
    must be at most 1. S_Q is counted on 2m points and as at least 4, for the ghost sample and the constant.
    """
    problem.hypotheses.log_level_sets(1)  # refuses a class that has no such bound, whatever the sizes
    root = moment ** (1 / order)
    power = 2 / min(order, 2)

    def terms(a: int, m: int, left: float) -> dict[str, float]:
        complexity = 2 * max(problem.hypotheses.log_level_sets(2 * m), math.log(4))
        epsilon = math.sqrt(2 ** (1 + power) * (complexity + math.log(a / left)) / m ** (2 - power))
        return {"deviation": root * epsilon * factor(epsilon) if epsilon <= 1 else math.inf}

    bound = _bound(replace(problem, loss_bound=root), block, terms, factor=1.0)
    return with_settings(bound, moment=moment, order=order)


def corollary_3(problem: Problem, second_moment: float, block: int | None = None) -> Bound:
    """√L₂ ε (½ + √(1 + ½ log(1/ε))) for an unbounded loss, with ε = 2√((2 log S_Q + log(a/δ')) / m).

    Args:
        problem: the sample's size, its mixing rate and the class.
        second_moment: L₂, a bound on the mean of the loss's square under Π.
        block: the spacing a; by default the best.
    """
    positive("second moment", second_moment)
    return lemma_10(problem, second_moment, 2, block)


def lemma_10(problem: Problem, moment: float, order: float, block: int | None = None) -> Bound:
    """L_α^(1/α) ε Γ(α, ε) as τ → 0, for a loss with so heavy a tail that it may have no second moment.

    With s = (α − 1)/α, Γ = s + (1 + s^(α − 1) log(1/ε))^s / (α s^(α − 1)). The paper prints the weight of the
    logarithm as s^s, which contradicts its Corollary 3 at α = 2. `docs/bounds.md` has the argument.

    Args:
        problem: the sample's size, its mixing rate and the class.
        moment: L_α, a bound on the mean of the loss's α-th power under Π.
        order: α, above 1 and at most 2.
        block: the spacing a; by default the best.
    """
    positive("moment", moment)
    if not 1 < order <= 2:
        raise CrmError(f"Lemma 10 needs a moment of an order above 1 and at most 2, and not {order}.")
    s = (order - 1) / order
    weight = s ** (order - 1)

    def gamma(epsilon: float) -> float:
        return float(s + (1 + weight * math.log(1 / epsilon)) ** s / (order * weight))

    return _unbounded(problem, moment, order, gamma, block)


def lemma_11(problem: Problem, moment: float, order: float, block: int | None = None) -> Bound:
    """L_α^(1/α) ε Λ(α) as τ → 0, for a loss with a higher moment. It has no log(1/ε).

    Args:
        problem: the sample's size, its mixing rate and the class.
        moment: L_α, a bound on the mean of the loss's α-th power under Π.
        order: α, above 2.
        block: the spacing a; by default the best.
    """
    positive("moment", moment)
    if not 2 < order < math.inf:
        raise CrmError(f"Lemma 11 needs a moment of an order above 2, and not {order}.")
    constant = 2 ** (-2 / order) * (order / (order - 2)) ** (1 - 1 / order)
    return _unbounded(problem, moment, order, lambda epsilon: constant, block)
