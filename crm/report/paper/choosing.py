"""Choosing and renaming results, as the options of `crm table` and `crm plot` do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from crm.errors import CrmError, suggest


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

    def warnings(self) -> list[str]:
        return [f"Warning: --rename found no {old!r}." for old in self._unused]
