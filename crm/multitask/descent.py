"""Gradient descent for the objectives that have no closed form."""

from collections.abc import Callable

from crm.core.arrays import Floats

TOLERANCE = 1e-7  # of the squared, scaled gradient, as a share of the objective


def descend(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, scale: Floats | float, steps: int
) -> Floats:
    """Approach a local minimum, never going up. `objective` gives a value and a gradient.

    `scale` is the inverse curvature of the objective's KL term, so a first step of length 1 is right where
    the loss is nearly linear. Later lengths are Barzilai and Borwein's, halved until they gain enough.
    """
    point, length = start, 1.0
    value, gradient = objective(point)
    for step in range(steps):
        direction = scale * gradient
        slope = float(gradient @ direction)
        if step and slope <= TOLERANCE * value:
            break
        while not (trial := objective(point - length * direction))[0] <= value - 1e-4 * length * slope:
            length /= 2
            if length < 1e-15:
                return point
        point = point - length * direction
        bend = float((gradient - trial[1]) @ direction)
        length = min(length * slope / bend, 10.0) if bend > 0 else 1.0
        value, gradient = trial
    return point
