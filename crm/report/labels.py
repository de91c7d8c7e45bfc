"""A result's name as a paper writes it: in full for a table, and in the thesis's short form for a figure."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from crm.core.plugins import is_import_path
from crm.report.comparison import Comparison, Grid, Row
from crm.report.names import THESIS_LEARNERS, Name

WORDS = {
    "macro": "MACRO",
    "macro-all": "MACRO",
    "werm": "WERM",
    "single": "Single model",
    "mtlab": "MTLAB",
    "mtlab-ms": "MTLAB.MS",
    "as-if-iid": "As if i.i.d.",
    "sgd": "SGD",
    "adagrad": "AdaGrad",
    "ftl": "FTL",
    "ewa": "EWA",
    "hedge": "Hedge",
}
NEXT_OPTION = re.compile(r" (?=\w+=)")


class Labels:
    """Of one comparison's rows. `rename` is tried on a row's usual name, and then on its label."""

    def __init__(self, comparison: Comparison, rename: Callable[[str], str] = str) -> None:
        self._rename = rename
        self._words = WORDS | (THESIS_LEARNERS if comparison.experiment.manifest.kind == "streams" else {})
        variants = [candidate.variant for candidate in comparison.candidates()]
        words = {word for one in variants for word in (one.family, one.learner, one.distance, one.rule)}
        self._words |= _class_names(word for word in words if word and is_import_path(word))

    def full(self, row: Row) -> str:
        """Such as `MACRO-FTL (ERM, label share)`."""
        return self._label(row, self._full)

    def short(self, row: Row) -> str:
        """Such as `ERM-FTL`. It leaves out the distance, which a figure names in its title."""
        return self._label(row, self._short)

    def _label(self, row: Row, write: Callable[[Row], str]) -> str:
        """A new name for several words together is used as it stands."""
        renamed = self._rename(row.name)
        word_by_word = " ".join(filter(None, map(self._rename, row.name.split())))
        if renamed != word_by_word or (renamed != row.name and " " not in row.name):
            return renamed
        label = write(row)
        return self._rename(label) if renamed == row.name else label

    def _word(self, word: str) -> str:
        if (renamed := self._rename(word)) != word:
            return renamed
        return self._words.get(word, word.replace("-", " "))

    def _options(self, words: Name) -> list[str]:
        _, _, of_learner = words.learner.partition(" ")
        texts = (text for own in (of_learner, words.options) for text in NEXT_OPTION.split(own) if text)
        return [self._rename(text) for text in texts]

    def _full(self, row: Row) -> str:
        words = row.words
        method = self._word(words.method)
        if method == words.method.replace("-", " ") and not is_import_path(words.method):
            method = method.capitalize()
        details = [self._word(words.learner.partition(" ")[0]), self._word(words.distance)]
        if words.method == "macro-all":
            details.append("all distances")
        details += [_spaced(option) for option in self._options(words)]
        if isinstance(row, Grid):
            return f"{_with_details(method, details)}, best in hindsight"
        if not row.variant.rule:
            is_bare = words.setting and "=" not in words.setting
            return _with_details(
                method, [*details, _spaced(f"ε={words.setting}" if is_bare else words.setting)]
            )
        rule, _, grid = words.setting.partition(" ")
        if words.method == "single":
            return _with_details(method, [*details, f"rate by {self._word(rule)}", grid])
        return _with_details(f"{method}-{self._word(rule)}", [*details, grid and f"{grid} grid"])

    def _short(self, row: Row) -> str:
        words = row.words
        learner = self._word(words.learner.partition(" ")[0])
        setting, _, grid = words.setting.partition(" ")
        if not isinstance(row, Grid) and row.variant.rule:
            setting = self._word(setting)
        match words.method:
            case "single":
                label = f"{learner}-SR" + (f", rate by {setting}" if setting else "")
            case "macro":
                label = f"{learner}-{setting}"
            case "macro-all":
                label = f"{learner}-all-{setting}"
            case "werm":
                label = f"WERM-{setting}"
            case method:
                label = _with_details(self._word(method) if is_import_path(method) else method, [learner])
        return " ".join(filter(None, [label, grid, *self._options(words)]))


def _class_names(paths: Iterable[str]) -> dict[str, str]:
    """Each import path's last part, unless another path ends alike.

    >>> _class_names(["mine.Shares", "a.Net", "b:Net"])
    {'mine.Shares': 'Shares', 'a.Net': 'a.Net', 'b:Net': 'b:Net'}
    """
    ends = {path: re.split("[.:]", path)[-1].replace("_", " ") for path in paths}
    counts = Counter(ends.values())
    return {path: end if counts[end] == 1 else path for path, end in ends.items()}


def _spaced(option: str) -> str:
    """
    >>> _spaced("warm_start=none")
    'warm start = none'
    """
    key, equals, value = option.partition("=")
    return f"{key.replace('_', ' ')} = {value}" if equals else option


def _with_details(name: str, details: Iterable[str]) -> str:
    text = ", ".join(filter(None, details))
    return f"{name} ({text})" if text else name
