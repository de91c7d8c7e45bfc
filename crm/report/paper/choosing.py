"""Choosing and renaming results, as the options of `crm table` and `crm plot` do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from crm.errors import CrmError, suggest
from crm.experiment.results import Experiment
from crm.io.messages import Notify
from crm.report.comparison import Candidate, Panels, Row, at_most, comparisons
from crm.report.labels import Labels

MEAN = "mean"


def chosen(what: str, patterns: Iterable[str], names: Mapping[str, Sequence[str]]) -> list[str]:
    """The names that match, in the order of the patterns. `names` has the other words that each answers to.

    >>> chosen("row", ["*ftl,single"], {"sgd single": ["single"], "sgd macro ftl": ["macro-ftl"], "mean": []})
    ['sgd macro ftl', 'sgd single']
    """

    def matching(pattern: str) -> list[str]:
        if pattern in names:
            return [pattern]
        if found := [name for name in names if pattern in names[name] or fnmatchcase(name, pattern)]:
            return found
        if "," not in pattern:
            raise CrmError(f"No {what} matches {pattern!r}. {suggest(pattern, names)}")
        return [name for part in pattern.split(",") for name in matching(part.strip())]

    return list(dict.fromkeys(name for pattern in patterns for name in matching(pattern)))


def chosen_rows(
    experiment: Experiment, patterns: Sequence[str] = (), every: bool = False
) -> dict[str, dict[str, Row]]:
    """By feedback and name. With no patterns, a grid's fixed settings are one row, unless `every` is set."""
    offered = {}
    answers_to: dict[str, list[str]] = {}
    for comparison in comparisons(experiment):
        if patterns:
            rows = comparison.rows(fixed=True)
        else:
            rows = comparison.candidates() if every else comparison.rows()
        offered[comparison.feedback] = {row.name: row for row in rows}
        labels = Labels(comparison)
        for name, row in offered[comparison.feedback].items():
            answers_to[name] = [labels.full(row)]
            if isinstance(row, Candidate):
                answers_to[name] += [row.variant.method, labels.short(row)]
    names = chosen("result", patterns, answers_to) or answers_to
    return {feedback: {name: own[name] for name in names if name in own} for feedback, own in offered.items()}


def chosen_panels(experiment: Experiment, patterns: Sequence[str] = ()) -> Panels:
    """By default each data set if there are several, or else each panel or stream."""
    kind = experiment.manifest.kind
    each_stream = {name: [name] for name in experiment.streams}
    panels = experiment.panels if kind == "streams" else each_stream
    if patterns:
        offered = {MEAN: list(experiment.streams), **experiment.datasets, **panels, **each_stream}
        return {name: offered[name] for name in chosen("column", patterns, dict.fromkeys(offered, ()))}
    if kind == "streams" and experiment.datasets:
        return experiment.datasets
    return at_most(panels) if kind in ("streams", "tasks") else panels


class Renamer:
    """Replaces whole words or runs of them, the longest first, and remembers which never occurred.

    >>> Renamer(["sgd=ERM", "sgd single=SR", "rate=0.5=fast"])("sgd single, sgd rate=0.5, sgd2")
    'SR, ERM fast, sgd2'
    """

    def __init__(self, assignments: Iterable[str] = ()) -> None:
        self._new = {}
        for assignment in assignments:
            old, _, new = assignment.rpartition("=")
            if not old:
                raise CrmError(f"--rename {assignment}: write it as OLD=NEW, as in 'sgd single=SR'.")
            self._new[old] = new
        self._unused = dict.fromkeys(self._new)
        words = "|".join(map(re.escape, sorted(self._new, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w.])(?:{words})(?!\w|\.\w)")

    def __call__(self, text: str) -> str:
        for old in self._pattern.findall(text):
            self._unused.pop(old, None)
        renamed = self._pattern.sub(lambda match: self._new[match[0]], text)
        return text if renamed == text else re.sub(" +", " ", renamed).strip()

    def warn_of_unused(self, notify: Notify) -> None:
        for old in self._unused:
            notify(f"Warning: --rename found no {old!r}.")
