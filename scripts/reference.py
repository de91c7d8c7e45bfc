"""Write docs/reference.md from the source: the commands, the config keys and the Python API."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from typer.main import get_command

from crm.core.options import Options
from crm.datasets.plugin import PluginSource
from crm.experiment.config import Top
from crm.experiment.kinds import KINDS, LEARNERS, SOURCES
from crm.report.formats import docs_table

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
MODULES = ("crm", "crm.river", "crm.sklearn", "crm.theory", "crm.multitask")
HEAD = """# Reference

Every [command](#commands), [config key](#config-keys) and [public name](#python).
`python scripts/reference.py` writes this page from the source, and a test fails when it is out of date."""


def summary(thing: Any) -> str:
    """The first paragraph of its own docstring."""
    return " ".join((thing.__doc__ or "").strip().split("\n\n")[0].split())


def commands() -> Iterator[str]:
    group: Any = get_command(import_module("crm.cli.main").app)
    for name, command in group.commands.items():
        yield from (f"### `crm {name}`", command.help)
        if command.params:
            yield docs_table(["Argument", "Meaning", "Default"], map(_flag, command.params))


def _flag(flag: Any) -> list[str]:
    names = [*flag.opts, *flag.secondary_opts]
    name = ", ".join(names) if flag.param_type_name == "option" else flag.metavar or flag.name.upper()
    default = flag.show_default if isinstance(flag.show_default, str) else flag.default or ""
    return [f"`{name}`", flag.help or "", "required" if flag.required else str(default)]


def config_keys() -> Iterator[str]:
    yield from ("### A config", _keys(Top, {}))
    yield from _named("Sources", SOURCES | {"an import path": PluginSource})
    for kind in KINDS:
        yield from _named(f"Methods for {', '.join(kind.sources)}", kind.methods)
    yield from _named("Learners", LEARNERS)


def _named(title: str, kinds: Mapping[str, type[Options]]) -> Iterator[str]:
    yield f"### {title}"
    earlier: dict[tuple[str, str], str] = {}
    for name, kind in kinds.items():
        yield f"**`{name}`**. {summary(kind)}".strip()
        yield _keys(kind, earlier, name)


def _keys(kind: type[Options], earlier: dict[tuple[str, str], str], name: str = "") -> str:
    """Keys that an `earlier` name has with the same meaning and default are only named."""
    rows = []
    shared = dict[str, list[str]]()
    for key, field in kind.model_fields.items():
        if not field.exclude:
            default = "" if field.is_required() or field.default is None else f"`{json.dumps(field.default)}`"
            if (first := earlier.setdefault((key, f"{field.description}{default}"), name)) == name:
                rows.append([f"`{key}`", field.description or "", default.replace('"', "")])
            else:
                shared.setdefault(first, []).append(f"`{key}`")
    notes = [f"As for `{first}`: {', '.join(keys)}." for first, keys in shared.items()]
    table = docs_table(["Key", "Meaning", "Default"], rows) if rows else ""
    return "\n\n".join(filter(None, [table, " ".join(notes)]))


def python() -> Iterator[str]:
    for module in map(import_module, MODULES):
        yield f"### `{module.__name__}`"
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"**`{_call(name, thing)}`**. {summary(thing)}".strip()
            members = vars(thing).items() if inspect.isclass(thing) else ()
            described = ((key, getattr(thing, key)) for key, one in members if _is_method(key, one))
            yield "\n".join(f"- `{_call(key, one)}`. {summary(one)}" for key, one in described if one.__doc__)


def _is_method(name: str, member: Any) -> bool:
    kinds = property, classmethod, staticmethod
    own = inspect.isfunction(member) or isinstance(member, kinds)
    return own and not re.fullmatch(r"_.*|set_\w+_request", name)


def _call(name: str, thing: Any) -> str:
    """Its name, and its parameters with the defaults that are plain values."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return name
    words: list[str] = []
    for one in inspect.signature(thing).parameters.values():
        if one.kind == one.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        if one.name != "self":
            plain = isinstance(one.default, str | int | float | None)
            stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(one.kind.name, "")
            default = ""
            if one.default is not one.empty:
                default = f"={one.default!r}" if plain else "=..."
            words.append(f"{stars}{one.name}{default}")
    return f"{name}({', '.join(words)})"


def page() -> str:
    parts = [HEAD, "## Commands", *commands(), "## Config keys", *config_keys(), "## Python", *python()]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
