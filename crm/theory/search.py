"""Searches that never look at a sample: for the best block length, and for the number of samples needed."""

from collections.abc import Callable, Iterator

from crm.theory.checks import positive
from crm.theory.problem import MAX_SAMPLES, Bound

EVERY = 128  # lengths up to this are all tried, and larger ones in steps of 1/EVERY


def lengths(most: int) -> Iterator[int]:
    length = 1
    while length < most:
        yield length
        length += 1 + length // EVERY
    yield max(1, most)


def best_block(bound_at: Callable[[int], Bound], most: int, delta: float) -> Bound:
    """The least of the bounds at lengths up to `most`, for the largest measured error.

    If none leaves any of δ, it is the one that comes nearest.
    """

    def rank(bound: Bound) -> tuple[float, float]:
        return bound.gap(bound.ceiling), -bound.delta_left

    best, at = bound_at(1), 1
    for length in lengths(most):
        if rank(bound := bound_at(length)) < rank(best):
            best, at = bound, length
        elif bound.delta_left > 0.99 * delta and length > 2 * at + 8:
            break  # the dependence is paid for, and longer blocks are only fewer
    step = at // EVERY
    nearby = range(at - step, min(most, at + step) + 1, 1 + step // 8)
    return min(best, *map(bound_at, nearby), key=rank) if step else best


def samples_needed(bound_at: Callable[[int], Bound], gap: float, measured: float = 0.0) -> int | None:
    """A number of samples whose bound is within `gap` while one fewer's is not, or None up to 10¹².

    Whole blocks make a bound fall unevenly, so a slightly smaller number may do too.

    Args:
        bound_at: gives the bound for a number of samples.
        gap: how far the true error may be above the measured one.
        measured: the measured error, for a bound that depends on it.
    """
    positive("gap", gap)
    low, high = 0, 1
    while bound_at(high).gap(measured) > gap:
        if high == MAX_SAMPLES:
            return None
        low, high = high, min(2 * high, MAX_SAMPLES)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if bound_at(middle).gap(measured) <= gap else (middle, high)
    return high
