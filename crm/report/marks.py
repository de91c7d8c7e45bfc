"""How learners and the user's own methods look, in every figure alike. They differ in grey too."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from crm.core.plugins import is_import_path
from crm.report.comparison import Candidate, Comparison
from crm.report.style import COLOURS

Mark = dict[str, Any]  # keywords of Matplotlib's `plot`

DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))
# No learner has these colours, and no built-in method these markers.
OWN_COLOURS = ("#7B2D9B", "#00665A", "#A50F15", "#6B6B00", "#08306B")
OWN_MARKERS = (("*", 8.0), ("P", 5.5), ("X", 5.5), ("p", 5.5), ("v", 5.0), (">", 5.0))


def learner_marks(comparison: Comparison) -> dict[str, Mark]:
    """By the learner's name. Every second one has hollow markers."""
    marks = {}
    for at, learner in enumerate(comparison.learners):
        colour = COLOURS[at % len(COLOURS)]
        face = "white" if at % 2 else colour
        marks[learner] = {"color": colour, "markerfacecolor": face, "linestyle": DASHES[at % len(DASHES)]}
    return marks


def own_marks(candidates: Iterable[Candidate]) -> dict[Candidate, Mark]:
    """Of those that race the thesis's methods as a whole: plug-ins, and then `auto`."""
    own = [one for one in candidates if is_import_path(one.variant.family) or one.variant.family == "auto"]
    own.sort(key=lambda one: one.variant.family == "auto")
    return {
        candidate: {"color": colour, "marker": marker, "markersize": size, "markeredgewidth": 0}
        for candidate, colour, (marker, size) in zip(own, cycle(OWN_COLOURS), cycle(OWN_MARKERS))
    }
