"""The methods that `crm evaluate` compares. Each rung of its ladder knows one thing more than the last."""

from typing import Any

from crm.errors import CrmError, suggest
from crm.methods.auto.method import RUNGS

TUNED = {"single-ftl": {"single": {"rates": "auto"}}}
# By target, and then by the summary's name for each, from the simplest on. The first is the lowest rung.
SIMPLE: dict[str, dict[str, Any]] = {
    "class": {name: {name: {"calibrated": True}} for name in ("majority", "no-change")} | TUNED,
    "number": {"mean": "mean", "no-change": "no-change", "seasonal": "seasonal"} | TUNED,
}


def candidates(target: str) -> list[str]:
    """The summary's names for all that can be recommended, from the simplest on."""
    return [*SIMPLE[target], *RUNGS.values()]


def ladder_methods(target: str, kept: str) -> tuple[list[Any], int]:
    """A config's `methods`, and the position of the one whose last result is `kept`."""
    if kept not in candidates(target):
        raise CrmError(f"--method: there is no method {kept!r} here. {suggest(kept, candidates(target))}")
    simple, rungs = SIMPLE[target], list(RUNGS)
    cut = list(RUNGS.values()).index(kept) + 1 if kept in RUNGS.values() else len(rungs)
    autos = [{"auto": {"rungs": own}} for own in (rungs[:cut], rungs[cut:]) if own]
    return [*simple.values(), *autos], list(simple).index(kept) if kept in simple else len(simple)
