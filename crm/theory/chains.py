"""The exact mixing coefficients of a finite Markov chain."""

from collections.abc import Hashable, Iterable
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.theory.checks import distributions, table, whole
from crm.theory.complexity import discrepancy
from crm.theory.mixing import Mixing

MAX_STATES = 200
MAX_CELLS = 1 << 22  # times × states², in a supremum over time
SETTLED = 1e-13


def _total_variation(p: Floats, q: Floats) -> Floats:
    distance: Floats = abs(p - q).sum(axis=-1) / 2
    return distance


class MarkovChain:
    """A chain whose first point has the law `start`, by default the stationary one.

    Its past and future meet in one state, so whole futures are as far apart as their first points.

    Args:
        transitions: a row of probabilities for each state.
        start: a probability for each state.
        estimated: whether it was fitted to data, so that its bounds are no guarantees.

    >>> chain = MarkovChain([[0.9, 0.1], [0.3, 0.7]])
    >>> round(chain.beta(2), 6), round(chain.phi(2), 6)
    (0.135, 0.27)
    """

    def __init__(
        self, transitions: ArrayLike, start: ArrayLike | None = None, estimated: bool = False
    ) -> None:
        self.transitions, self.estimated = distributions("transitions", transitions), estimated
        states = len(self.transitions)
        whole("number of states", states, MAX_STATES)
        if self.transitions.shape[1] != states:
            raise CrmError("The transitions must have a row and a column for each state.")
        self.start = self._invariant() if start is None else distributions("start", [start])[0]  # type: ignore[arg-type]
        if len(self.start) != states:
            raise CrmError(f"The start must have a probability for each of the {states} states.")

    @classmethod
    def estimate(cls, path: Iterable[Hashable]) -> "MarkovChain":
        """The chain with a path's transition frequencies. The path is closed into a loop to connect it."""
        numbers: dict[Hashable, int] = {}
        states = np.array([numbers.setdefault(state, len(numbers)) for state in path], np.int64)
        if not 2 <= len(numbers) <= min(MAX_STATES, len(states) / 10):
            raise CrmError(
                f"An estimate needs 2 to {MAX_STATES} distinct states and ten values for each. "
                f"There are {len(numbers):,} among {len(states):,} values."
            )
        counts = np.zeros((len(numbers), len(numbers)))
        np.add.at(counts, (states, np.roll(states, -1)), 1)
        return cls(
            counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1) / len(states), estimated=True
        )

    def _invariant(self) -> Floats:
        states = len(self.transitions)
        equations = np.vstack([self.transitions.T - np.eye(states), np.ones(states)])
        law, _, rank, _ = np.linalg.lstsq(equations, np.eye(states + 1)[-1])
        if rank < states:
            raise CrmError("The chain has more than one stationary law, so it never mixes.")
        return np.where(law > SETTLED, law, 0.0)

    def power(self, lag: int) -> Floats:
        """The law `lag` steps after each state."""
        power: Floats = np.linalg.matrix_power(self.transitions, lag)
        return np.asarray(power / power.sum(axis=1, keepdims=True))

    def law(self, time: int) -> Floats:
        """The marginal law of point `time`, counted from 1."""
        law: Floats = self.start @ self.power(time - 1)
        return law

    @cached_property
    def laws(self) -> Floats:
        """The marginal laws of the first points, until they have settled. The last is Π."""
        laws, states = self.start[None], len(self.start)
        while len(laws) * states**2 <= MAX_CELLS:
            later = np.array([laws[-1] @ self.power(lag) for lag in (1, len(laws))])
            if abs(later - laws[-1]).max() < SETTLED and not later[:, ~laws.any(axis=0)].any():
                return laws
            laws = np.vstack([laws, laws @ self.power(len(laws))])
        raise CrmError("From this start, the chain's law settles too slowly or never. Start it stationary.")

    def _distances(self, lag: int) -> Floats:
        """‖Pᵃ(z, ·) − P_{t+a}‖ for each time t and state z."""
        power = self.power(lag)
        return _total_variation(power, (self.laws @ power)[:, None])

    def beta(self, lag: int) -> float:
        """Equation 2: sup_t E ‖Pᵃ(Z_t, ·) − P_{t+a}‖."""
        return float((self.laws * self._distances(lag)).sum(axis=1).max())

    def phi(self, lag: int) -> float:
        """Equation 3: the largest ‖Pᵃ(z, ·) − P_{t+a}‖ over times and the states possible then."""
        return float(self._distances(lag)[self.laws > 0].max())

    def limit(self, lag: int) -> float:
        """Equation 12: sup_t E ‖Pᵃ(Z_t, ·) − Π‖."""
        return float((self.laws @ _total_variation(self.power(lag), self.laws[-1])).max())

    @cached_property
    def mixing(self) -> Mixing:
        return Mixing(
            cache(self.beta), cache(self.phi), cache(self.limit), len(self.laws) == 1, self.estimated
        )

    def discrepancies(self, target: int, losses: ArrayLike | None = None) -> Floats:
        """d̄(t, target) for t = 1, 2, … until it settles, for `losses` (hypotheses, states).

        Without them it is the total variation, which bounds it for any loss in [0, 1].
        """
        if losses is None:
            return _total_variation(self.laws, self.law(target))
        return discrepancy(table("losses", losses), self.laws, self.law(target))
