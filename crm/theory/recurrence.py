"""How likely a path is to be *exceptional*: its last step has fewer than m like it (sections 3.8.4, 3.8.5).

Throughout, `steps` is the thesis's n and `rows` its m. `first` is its k: the step by which the last
step's law must have occurred once. A result above 1 says nothing.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.theory.chains import MarkovChain
from crm.theory.checks import positive, whole

MAX_WAIT = 1 << 20


def _check(steps: int, rows: int, first: int = 1) -> None:
    whole("number of rows", rows)
    whole("step of the first visit", first)
    whole("number of steps", steps)
    if steps <= first:
        raise CrmError(f"The first visit must come before the last of the {steps:,} steps.")


def _avoiding(chain: MarkovChain, laws: Floats, steps: int) -> float:
    """The largest chance, over the states s, that so many steps miss s if the first has the law `laws[s]`."""
    if steps < 1:
        return 1.0
    others = 1 - np.eye(len(laws))
    return max(
        float((law * other @ np.linalg.matrix_power(chain.transitions * other, steps - 1)).sum())
        for law, other in zip(laws, others, strict=True)
    )


def late_first_visit(chain: MarkovChain, first: int) -> float:
    """Equation 3.45: |S| max P[F_s > k], for the first passage times F_s of `chain` and k = `first`."""
    whole("step of the first visit", first)
    return len(chain.start) * _avoiding(chain, np.tile(chain.start, (len(chain.start), 1)), first)


def few_returns(chain: MarkovChain, steps: int, rows: int) -> float:
    """|S| m max P[T_s > ⌊n/m⌋], for the recurrence times T_s of `chain`, n = `steps` and m = `rows`.

    It is MACRO's equations 3.52 and 3.53, and with n − k steps it is WERM's 3.44.
    """
    whole("number of rows", rows)
    whole("number of steps", steps)
    return len(chain.start) * rows * _avoiding(chain, chain.transitions, steps // rows)


def equation_3_46(chain: MarkovChain, steps: int, rows: int, first: int) -> float:
    """For WERM on `chain`: 3.45 plus 3.44, with n = `steps`, m = `rows` and k = `first`."""
    _check(steps, rows, first)
    return late_first_visit(chain, first) + few_returns(chain, steps - first, rows)


def equation_3_47(chain: MarkovChain, steps: int, rows: int, first: int) -> float:
    """The same with Markov's inequality for 3.44: |S| m² max E[T_s] / (n − k), where E[T_s] = 1 / Π(s)."""
    _check(steps, rows, first)
    rarest = float(chain.laws[-1].min())
    returns = len(chain.start) * rows**2 / (rarest * (steps - first)) if rarest else math.inf
    return late_first_visit(chain, first) + returns


def equation_3_49(chain: MarkovChain, steps: int, rows: int, first: int) -> float:
    """The bound for any stationary process, on `chain` from its stationary law, with q = 1.

    It takes the exact chance of fewer than m = `rows` visits after step k = `first`, at a cost of `steps` ×
    `rows`. Their mean is at least (n − k) min Π(s), which is equations 3.50 and 3.51.
    """
    _check(steps, rows, first)
    limit, states = chain.laws[-1], np.arange(len(chain.start))
    chances = np.zeros((len(states), rows, len(states)))  # [counted state, its visits so far, current state]
    chances[:, 0] = limit
    for _ in range(steps - first - 1):
        chances = chances @ chain.transitions
        chances[states, 1:, states], chances[states, 0, states] = chances[states, :-1, states], 0
    late = len(states) * _avoiding(chain, np.tile(limit, (len(states), 1)), first - 1)
    return late + first * float(chances.sum(axis=(1, 2)).max())


def longest_wait(turn: float, arc: float) -> float:
    """The most steps that a rotation of the circle takes to enter an arc, or infinity if it may never.

    It bounds the first passage and recurrence times of equations 3.48, 3.54 and 3.55, whose chances are
    therefore 0 for m up to n divided by it.

    Args:
        turn: the share of the circle by which the point moves in a step.
        arc: the arc's share of the circle.

    >>> longest_wait(0.25, 0.3), longest_wait(0.25, 0.2)
    (4, inf)
    """
    positive("turn", turn)
    positive("arc", arc)

    def enters(steps: int) -> bool:
        points = np.sort(turn * np.arange(steps) % 1)
        return bool(np.diff(points, append=1).max() <= arc)

    enough = next((1 << power for power in range(MAX_WAIT.bit_length()) if enters(1 << power)), None)
    return math.inf if enough is None else 1 + bisect_left(range(1, enough), True, key=enters)


def guaranteed_rows(chance: Callable[[int], float], steps: int, delta: float) -> int:
    """The largest m up to `steps` for which `chance(m)`, one of the bounds above, is at most `delta`."""
    return bisect_left(range(1, steps + 1), True, key=lambda rows: chance(rows) > delta)
