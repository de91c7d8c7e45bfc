"""Which experts `auto` has. Each rung ends in a column of its own name, and builds on the one below."""

import numpy as np

from crm.engine.remembering import remembering
from crm.engine.stages import Stage
from crm.learners.boosting import Plan
from crm.methods.auto.builder import BOLD, Builder
from crm.methods.auto.online import STEADY, add_macro_experts, add_plain_experts
from crm.methods.auto.simple import GROUP_EXPERTS, GroupShares, Sums
from crm.methods.auto.stack import add_stacks

MOST_CLASSES = 10  # for which there are features, and with them trees, regressions and corrections
EVER = 100_000  # labels, as the memory of a regression that is not meant to follow a drift


def add_class_experts(build: Builder, top: str) -> None:
    """Up to the rung `top`."""
    shape, assembly, classes = build.shape, build.assembly, build.shape.target.scores
    plain = add_plain_experts(shape, assembly)
    macro = add_macro_experts(shape, assembly) if top == "regimes" else []
    add_stacks(assembly, classes, {"steady stack": STEADY, "plain stack": plain, "full stack": plain + macro})
    assembly.add("groups", remembering(GroupShares.fresh(classes, assembly.new_columns(*GROUP_EXPERTS)), 2))
    few, rounds = classes <= MOST_CLASSES, 90 if classes <= 3 else 45
    plan, experts = Plan(rounds, depth=4, rate=7.2 / rounds), ["steady stack", "group shares"]
    if few:
        build.features()
        experts += _own_experts(build, "group shares", plan, group_rate=0.2)
    build.mix("features", ["steady stack"], experts, BOLD._replace(hedges=True))
    if top == "features":
        return
    experts += GROUP_EXPERTS[1:]
    if few:
        build.regression("regression", "group shares", memory=5000, penalty=20)
        build.trees({"trees": "group shares", "boosted": "regression"}, plan._replace(newest=1.5))
        experts += ["regression", "trees", "boosted"]
    build.mix("blend", ["plain stack", "latest label"], experts)
    build.rung("history", single := build.single_corrections("blend") if few else [], "features")
    if top == "regimes":
        build.rung(
            "regimes", [*single, "full stack", *(build.macro_corrections("blend") if few else [])], "features"
        )


def add_number_experts(build: Builder, top: str) -> None:
    """Up to the rung `top`."""
    sums, plan = build.features(), Plan(100, depth=5, rate=0.13, features=32)
    build.mix("features", ["whole level", "own regression"], _own_experts(build, "whole level", plan, 0.05))
    if top == "features":
        return
    column = build.assembly.new_columns(*sums)
    build.assembly.add("sums", Stage(Sums(np.array([*sums.values()]), build.units, column)))
    build.mix("steady", ["latest label"], ["level", *sums, "features"])
    build.regression("regression", "level", memory=3000, penalty=50)
    build.regression("fast regression", "level", memory=300, penalty=30)
    build.trees({"trees": "level", "boosted": "steady"}, plan._replace(newest=1.5))
    experts = ["latest label", "features", "regression", "fast regression", "trees", "boosted"]
    build.mix("blend", ["steady"], experts)
    build.rung("history", single := build.single_corrections("blend"), "steady")
    if top == "regimes":
        build.rung("regimes", single + build.macro_corrections("blend"), "steady")


def _own_experts(build: Builder, base: str, plan: Plan, group_rate: float) -> list[str]:
    """Those on the row's own columns and the calendar."""
    build.regression("own regression", base, memory=EVER, penalty=4, history=False)
    build.trees({"own trees": base}, plan, history=False)
    build.by_group("group model", "own regression", group_rate, history=False)
    return ["own regression", "own trees", "group model"]
