"""A config's `data`: one data set, or a list of them."""

from typing import Any, NamedTuple

from crm.datasets.plugin import PluginSource
from crm.datasets.several import Several
from crm.datasets.source import Source
from crm.experiment.checking import MAX_ITEMS, Checker
from crm.experiment.document import Keys
from crm.experiment.jobs import ExperimentKind
from crm.experiment.kinds import KINDS, SOURCES
from crm.experiment.sweeps import combinations


class _Member(NamedTuple):
    source: Source
    written: dict[str, Any]
    name: str | None  # that the config gives it


def check_data(checker: Checker, written: Any) -> tuple[ExperimentKind | None, Source | None]:
    """The kind of experiment, and its data. Each is None where a fault hides it."""
    items: dict[Keys, Any] = {("data",): written}
    if isinstance(written, list) and written:
        items = {("data", position): item for position, item in enumerate(written)}
    kinds = []
    members = list[_Member]()
    faults = len(checker.faults)
    for keys, item in items.items():
        if (source := checker.source(SOURCES, item, keys)) is None:
            return None, None
        kinds.append(next((kind for kind in KINDS if source in kind.sources.values()), KINDS[0]))
        if kinds[-1] is not kinds[0]:
            checker.fault((*keys, "source"), "this is for another kind of experiment than the first source")
            return None, None
        own = {key: value for key, value in item.items() if key not in ("source", "name")}
        if not isinstance(name := item.get("name"), str | None):
            checker.fault((*keys, "name"), "expected one name for the data set")
        settings = combinations(source, own, MAX_ITEMS)
        if checker.too_many(len(members) + len(settings), ("data",)):
            return None, None
        for setting in settings:
            setting |= {"source": item["source"]} if source is PluginSource else {}
            if checked := checker.options(source, setting, keys):
                members.append(_Member(checked, setting, name))
    return kinds[0], _joined(checker, members) if len(checker.faults) == faults else None


def _joined(checker: Checker, members: list[_Member]) -> Source | None:
    if len(members) == 1 and not members[0].name:
        return members[0].source
    named = {_name(member, members): member.source for member in members}
    if len(named) < len(members):
        checker.fault(("data",), "two data sets are the same, or have the same `name`")
    elif len({repr(source.predicts) for source in named.values()}) > 1:
        checker.fault(
            ("data",), "the data sets must have the same `target` and `loss`; use a config for each"
        )
    else:
        return Several(members=named)
    return None


def _name(member: _Member, members: list[_Member]) -> str:
    """Its own name, its file's or its source's, and the keys that tell it from others of that name."""
    namesakes = [other.written for other in members if _short_name(other) == _short_name(member)]
    own = member.written.get("options", {}) | member.written
    others = [other.get("options", {}) | other for other in namesakes]
    keys = (key for key in own if key != "options" and any(o.get(key) != own[key] for o in others))
    return " ".join([_short_name(member), *(f"{key}={own[key]}" for key in keys)])


def _short_name(member: _Member) -> str:
    from crm.tables.formats.files import stem_of

    source = member.source
    if member.name or isinstance(source, PluginSource):
        return member.name or getattr(source, "title", "")
    return stem_of(source.path) if hasattr(source, "path") else str(data_as_written(source)["source"])


def data_as_written(data: Source) -> Any:
    """With every default written out."""
    if isinstance(data, Several):
        return [{"name": name, **data_as_written(member)} for name, member in data.members.items()]
    source = next((name for name, kind in SOURCES.items() if type(data) is kind), None)
    return {"source": source, **data.model_dump(mode="json", exclude_none=True)}
