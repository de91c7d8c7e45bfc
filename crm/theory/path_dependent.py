"""The bound on the path-dependent error (equation 4) of a φ-mixing process."""

import math

from crm.theory.checks import whole
from crm.theory.mixing import Rate
from crm.theory.problem import Bound, Problem, no_bound, with_settings
from crm.theory.search import lengths


def theorem_3(problem: Problem, horizon: int | None = None) -> Bound:
    """E[Δ] + 2R^seq + M ‖d‖₂ √(2 log(1/δ)) + Ms/T, for the error s = `horizon` steps ahead.

    d_t = (j_t + 1)/T + φ(j_t + 2) + φ(s) at the best j_t, and E[Δ] ≤ 2Mφ(s) + the mean of d̄. Only every
    s-th loss forms a martingale with its forecast, so R^seq is that of (T − s)/s points, not of T − s.

    Args:
        problem: the sample's size, its mixing rate and the class.
        horizon: s; by default the one whose bound is least.
    """
    phi, samples, most = problem.mixing.rate("phi"), problem.samples, problem.loss_bound
    problem.hypotheses.sequential(1)  # refuses a class that has no such bound, whatever the sizes
    influence, block = _influence(phi, samples)
    drift = problem.total_discrepancy(samples) / samples

    def bound_at(ahead: int) -> Bound:
        if samples < 2 * ahead:
            return no_bound(problem, "path-dependent")
        norm = _norm(influence, phi(ahead), samples)
        terms = {
            "complexity": 2 * problem.hypotheses.sequential(samples // ahead - 1, most),
            "discrepancy": 2 * most * phi(ahead) + drift,
            "concentration": most * norm * math.sqrt(2 * math.log(1 / problem.delta)),
            "unused": most * ahead / samples,
        }
        bound = Bound(
            "path-dependent", terms, most, problem.mixing.estimated, block, problem.delta, horizon=ahead
        )
        return with_settings(bound, phi_horizon=phi(ahead), phi_block=phi(block + 1), mean_discrepancy=drift)

    if horizon is not None:
        whole("horizon", horizon)
        return bound_at(horizon)
    best = bound_at(1)
    for bound in map(bound_at, lengths(samples // 2)):
        best = min(best, bound, key=Bound.gap)
        if bound.terms.get("complexity", 0) + bound.terms.get("unused", 0) > best.gap():
            break  # these two only grow
    return best


def _influence(phi: Rate, samples: int) -> tuple[float, int]:
    """The least (j + 1)/T + φ(j + 2), and its j + 1."""
    best = (math.inf, 0)
    for length in lengths(samples):
        if length / samples >= best[0]:
            break
        best = min(best, (length / samples + phi(length + 1), length))
    return best


def _norm(influence: float, ahead: float, samples: int) -> float:
    """‖d‖₂. The k-th point from the end can instead take all k into its block, which costs k/T and no φ."""
    n = min(samples, math.floor(influence * samples))
    late = n * (n + 1) * (2 * n + 1) / (6 * samples**2) + ahead * n * (n + 1) / samples + n * ahead**2
    return math.sqrt(late + (samples - n) * (influence + ahead) ** 2)
