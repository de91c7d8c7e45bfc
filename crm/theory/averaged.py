"""Bounds on the averaged error (equation 5) of a β-mixing process that need not be stationary."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from crm.errors import CrmError
from crm.theory.blocks import check_blocks
from crm.theory.checks import whole
from crm.theory.problem import Bound, Problem, no_bound, with_settings
from crm.theory.search import best_block

Runs = list[tuple[int, int]]  # the blocks in their order, as (size, how many), since there may be billions


def theorem_1(problem: Problem, blocks: Sequence[int] | None = None) -> Bound:
    """2 max R(half) + max Δʲ + M max(‖aʲ‖₂ / |Iⱼ|) √(log(2/δ') / 2), over the odd and the even blocks.

    δ' is δ less β(aᵢ) for each block but the first and the last.

    Args:
        problem: the sample's size, its mixing rate and the class.
        blocks: their sizes, which sum to T. By default they differ by at most 1, and their number is best.
    """
    if blocks is not None:
        check_blocks(blocks)
        if sum(blocks) != problem.samples:
            raise CrmError(f"The blocks hold {sum(blocks):,} points, and there are {problem.samples:,}.")
        return _theorem_1(problem, [(size, len(list(run))) for size, run in groupby(blocks)])

    def bound_at(length: int) -> Bound:
        count = problem.samples // (2 * length) * 2
        if count == 0:
            return no_bound(problem, "averaged")
        size, longer = divmod(problem.samples, count)
        runs = [(size + 1, longer), (size, count - longer)]
        return _theorem_1(problem, runs if longer else runs[1:])

    return best_block(bound_at, problem.samples // 4, problem.delta)


def _theorem_1(problem: Problem, runs: Runs) -> Bound:
    beta = problem.mixing.rate("beta")
    shortest, longest = min(runs)[0], max(runs)[0]
    halves: list[Counter[int]] = [Counter(), Counter()]
    inner: Counter[int] = Counter()
    for size, count in runs:
        parity = inner.total() % 2
        halves[parity][size] += (count + 1) // 2
        halves[1 - parity][size] += count // 2
        inner[size] += count
    inner.subtract([runs[0][0], runs[-1][0]])
    left = problem.delta - sum(count * beta(size) for size, count in inner.items())
    if left <= 0:
        return no_bound(problem, "averaged", shortest, left)
    points = [sum(size * count for size, count in half.items()) for half in halves]
    norms = [math.sqrt(sum(size**2 * count for size, count in half.items())) for half in halves]

    def largest(totals: Sequence[float]) -> float:
        return max(total / size for total, size in zip(totals, points, strict=True))

    discrepancy = float(problem.discrepancies[-1]) + largest(_early_discrepancy(problem, runs))
    terms = {
        "complexity": 2 * largest([_block_complexity(problem, +half) for half in halves]),
        "discrepancy": discrepancy,
        "concentration": problem.loss_bound * largest(norms) * math.sqrt(math.log(2 / left) / 2),
    }
    return with_settings(
        Bound("averaged", terms, problem.loss_bound, problem.mixing.estimated, shortest, left),
        block_count=sum(count for _, count in runs),
        beta=beta(shortest),
        beta_longer=beta(longest),
        mean_discrepancy=discrepancy,
    )


def _block_complexity(problem: Problem, half: Counter[int]) -> float:
    """|I| times equation 9. The k-th points of the blocks that have one are an independent sample."""
    total, blocks, done = 0.0, half.total(), 0
    for size in sorted(half):
        total += (size - done) * blocks * problem.hypotheses.rademacher(blocks, problem.loss_bound)
        blocks, done = blocks - half[size], size
    return total


def _early_discrepancy(problem: Problem, runs: Runs) -> list[float]:
    """For each half, the sum of what the listed discrepancies have above the last one."""
    early = problem.discrepancies[:-1] - problem.discrepancies[-1]
    if not len(early):
        return [0.0, 0.0]
    ends = np.repeat([size for size, _ in runs], [min(count, len(early)) for _, count in runs]).cumsum()
    sums: list[float] = np.bincount(ends.searchsorted(np.arange(len(early)), "right") % 2, early, 2).tolist()
    return sums


def corollary_1(problem: Problem, block: int | None = None) -> Bound:
    """4R_m + (2/T) Σ d̄(t, T + s) + M √(log(2/δ') / 2m) for 2m blocks of a points, with δ' = δ − 2(m − 1)β(a).

    Each point that is left over adds M/T.

    Args:
        problem: the sample's size, its mixing rate and the class.
        block: the length a; by default the best.
    """
    beta, most = problem.mixing.rate("beta"), problem.loss_bound

    def bound_at(length: int) -> Bound:
        m = problem.samples // (2 * length)
        used = 2 * m * length
        left = problem.delta - 2 * (m - 1) * beta(length)
        if m == 0 or left <= 0:
            return no_bound(problem, "averaged", length, left if m else problem.delta)
        discrepancy = problem.total_discrepancy(used) / used
        terms = {
            "complexity": 4 * problem.hypotheses.rademacher(m, most),
            "discrepancy": 2 * discrepancy,
            "concentration": most * math.sqrt(math.log(2 / left) / (2 * m)),
            "unused": most * (1 - used / problem.samples),
        }
        bound = Bound("averaged", terms, most, problem.mixing.estimated, length, left)
        return with_settings(bound, block_count=2 * m, beta=beta(length), mean_discrepancy=discrepancy)

    if block is None:
        return best_block(bound_at, problem.samples // 4, problem.delta)
    whole("block length", block)
    return bound_at(block)
