"""A config as YAML: its values, the place of each, and the changes that `--set` makes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from crm.core.options import Unquoted
from crm.errors import CrmError, suggest

Keys = tuple[str | int, ...]

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000  # with aliases expanded
MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    def fetch_flow_collection_start(self, token: Any) -> None:
        if self.flow_level > MAX_DEPTH:  # the scanner's time grows with the square of the depth
            raise RecursionError
        super().fetch_flow_collection_start(token)


@dataclass
class Document:
    """Every scalar is text or None, and the key that takes it says what type it has.

    So `1e-3` can be a number, and `no`, `007` or `12:30` a name, which YAML's own typing would prevent.
    """

    origin: str
    values: Any = None
    places: dict[Keys, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Document":
        if not path.is_file():
            raise CrmError(f"There is no config file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise CrmError(f"{path} is not a config: it is larger than {MAX_BYTES >> 20} MiB.")
        document = cls(str(path))
        document.values = document._parse(path.read_bytes(), (), None)
        if not isinstance(document.values, dict):
            raise CrmError(f"{path} is not a config: it should hold keys such as `data:` and `methods:`.")
        return document

    def place(self, keys: Keys) -> str:
        """Where the value at `keys` was written, or else the nearest one around it."""
        known = (keys[:length] for length in range(len(keys), 0, -1) if keys[:length] in self.places)
        return self.places.get(next(known, ()), self.origin)

    def set(self, assignment: str) -> None:
        """Apply `a.b=value`. An item of a list is named by its position from 0, or by its name."""
        origin = f"--set {assignment}"
        path, equals, text = assignment.partition("=")
        if not equals or not all(path.split(".")):
            raise CrmError(f"{origin}: write it as KEY=VALUE, as in data.year=2008.")
        *outer, last = path.strip().split(".")
        holder: Any = self.values
        keys: Keys = ()
        for name in outer:
            holder, keys = _step(holder, name, keys, origin)
            if isinstance(holder, dict) and holder.get(keys[-1]) is None:
                holder[keys[-1]] = {}
                self.places[keys] = origin
            holder = holder[keys[-1]]
        holder, keys = _step(holder, last, keys, origin)
        self.places = {at: place for at, place in self.places.items() if at[: len(keys)] != keys}
        self.places[keys] = origin
        holder[keys[-1]] = self._parse(text, keys, origin)

    def _parse(self, text: str | bytes, keys: Keys, origin: str | None) -> Any:
        try:
            node = yaml.compose(text, _Loader)
        except yaml.MarkedYAMLError as error:
            problem = ", ".join(filter(None, [error.context, error.problem]))
            raise CrmError(f"{origin or self._at(error.problem_mark)}: not valid YAML: {problem}.") from None
        except yaml.reader.ReaderError as error:
            raise CrmError(f"{origin or self.origin}: not UTF-8 text: {error.reason}.") from None
        except RecursionError:
            raise CrmError(f"{origin or self.origin}: nested more than {MAX_DEPTH} levels deep.") from None
        return None if node is None else self._value(node, keys, origin)

    def _at(self, mark: Any) -> str:
        return f"{self.origin}:{mark.line + 1}:{mark.column + 1}"

    def _value(self, node: yaml.Node, keys: Keys, origin: str | None) -> Any:
        if len(keys) > MAX_DEPTH:
            raise CrmError(f"{self.place(keys)}: nested more than {MAX_DEPTH} levels deep.")
        if len(self.places) > MAX_VALUES:
            raise CrmError(f"{self.origin} holds more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.ScalarNode):
            if node.tag.endswith(":null"):
                return None
            return node.value if node.style else Unquoted(node.value)
        if isinstance(node, yaml.SequenceNode):
            for position, item in enumerate(node.value):
                self.places[*keys, position] = origin or self._at(item.start_mark)
            return [self._value(item, (*keys, position), origin) for position, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            place = origin or self._at(key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise CrmError(f"{place}: a key should be a plain name.")
            if key.value in own:
                raise CrmError(f"{place}: the key {key.value!r} is given twice.")
            self.places[*keys, key.value] = place
            value = self._value(item, (*keys, key.value), origin)
            if key.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            else:
                own[key.value] = value
        return merged | own


def _name(item: Any) -> Any:
    return next(iter(item)) if isinstance(item, dict) and len(item) == 1 else item


def _step(holder: Any, name: str, keys: Keys, origin: str) -> tuple[Any, Keys]:
    """The container in which `name` is a key or position, and the keys down to that."""
    above = ".".join(map(str, keys))
    if isinstance(holder, dict):
        if keys and isinstance(keys[-1], int) and len(holder) == 1 and name not in holder:
            raise CrmError(f"{origin}: write {above}.{_name(holder)}.{name}, with the item's name.")
        return holder, (*keys, name)
    if not isinstance(holder, list):
        raise CrmError(f"{origin}: {above} is a single value, with no {name!r} inside.")
    if name.isdecimal() and int(name) < len(holder):
        return holder, (*keys, int(name))
    found = [at for at, item in enumerate(holder) if name == _name(item)]
    if not found:
        names = dict.fromkeys(str(_name(item)) for item in holder)
        raise CrmError(f"{origin}: {above} has no item {name!r}. {suggest(name, names)}")
    if len(found) > 1:
        choices = " or ".join(f"{above}.{at}.{name}" for at in found)
        raise CrmError(f"{origin}: {above} has {len(found)} items named {name!r}. Write {choices}.")
    if holder[found[0]] == name:
        holder[found[0]] = {name: None}
    return holder[found[0]], (*keys, found[0], name)
