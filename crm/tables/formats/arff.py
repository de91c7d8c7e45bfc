"""ARFF, the format of Weka and MOA."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from crm.errors import Damaged
from crm.io.limits import CELL, check_size
from crm.tables.cells.sheet import Column, ReadOptions, Sheet
from crm.tables.cells.times import parse_by

TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|%.*|[{}]|[^\s,{}]+|(?<=,)(?=\s*,)""")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
JAVA_FIELD = re.compile(r"'([^']+)'|([A-Za-z])\2*")
STRPTIME = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {  # by a whole field, or by its letter
    java: f"%{code}" for java, code in zip("yMdDHhmsSaEZX", "YmdjHIMSfpazz", strict=True)
}
NUMERIC = ("numeric", "real", "integer")


def read_arff(name: str, text: str, options: ReadOptions) -> Sheet:
    """The instances in `text`, dense or sparse. `name` stands for the file in messages."""
    attributes: list[tuple[str, list[str]]] = []  # each one's name, and the words of its type
    rows: dict[int, list[str]] = {}  # by line
    in_data = weighted = False
    for line, content in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not any(words := [word for word in TOKEN.findall(content) if not word.startswith("%")]):
            continue
        try:
            if in_data:
                if words[-3::2] == ["{", "}"] and len(words) > 3:
                    words, weighted = words[:-3], True
                rows[line] = _instance(words, attributes)
                check_size(name, len(text), CELL * len(rows) * len(attributes))
            elif words[0].lower() == "@attribute":
                attributes.append(_attribute(words))
            elif not words[0].startswith("@"):
                raise ValueError("an ARFF file has only @relation and @attribute lines above @data")
        except ValueError as error:
            raise Damaged(f"{name}, line {line}: {error}.") from None
        in_data = in_data or words[0].lower() == "@data"
    arrays = [_array([row[n] for row in rows.values()], kind) for n, (_, kind) in enumerate(attributes)]
    lines, nominal = list(rows), {title: kind[1:-1] for title, kind in attributes if kind[0] == "{"}
    notes = ["The rows' weights are not used."] if weighted else []
    titles = [title for title, _ in attributes]
    sheet = Sheet(name, titles, arrays, lambda row: f"line {lines[row]}", options, notes, markers=[""])
    sheet.categories = list(nominal)
    for title, words in nominal.items():
        codes, texts = sheet[title].distinct
        declared = {"", *Column(title, _array(words, ["string"]), sheet).distinct[1]}
        undeclared = np.array([text not in declared for text in texts], bool)
        sheet[title].refuse(
            undeclared[codes], "is not among the values that @attribute declares. Mend the one or the other"
        )
    return sheet


def _attribute(words: list[str]) -> tuple[str, list[str]]:
    if len(words) < 3 or words[2].lower() not in (*NUMERIC, "{", "string", "date"):
        raise ValueError("an attribute needs a name and a type: numeric, string, date, or values in braces")
    return _unquoted(words[1]), [words[2].lower(), *filter(None, words[3:])]


def _instance(words: list[str], attributes: list[tuple[str, list[str]]]) -> list[str]:
    if words[0] == "{":  # sparse: positions and values, and every other value is 0 or the first declared
        row = [kind[1] if kind[0] == "{" else "0" for _, kind in attributes]
        if words[-1] != "}" or len(words) % 2 or not all(n.isdecimal() for n in words[1:-1:2]):
            raise ValueError("a sparse row is pairs of a position and a value, in braces")
        for position, value in zip(map(int, words[1:-1:2]), words[2:-1:2], strict=True):
            if position >= len(row):
                raise ValueError(f"there is no attribute at position {position}")
            row[position] = value
        return row
    if len(words) < len(attributes) or any(words[len(attributes) :]):
        raise ValueError(
            f"{len(attributes)} attributes are declared, and this row has {len(words)} values. "
            "A value with a space or a comma needs quotation marks around it"
        )
    return words


def _array(words: list[str], kind: list[str]) -> pa.Array:
    texts = pa.array([None if word in ("?", "") else _unquoted(word) for word in words], pa.string())
    if kind[0] == "date" and kind[1:]:
        pattern = JAVA_FIELD.sub(_strptime_field, " ".join(map(_unquoted, kind[1:])))
        with suppress(ValueError, re.error):  # dates that do not fit stay text, and are read as any others
            times = parse_by(pattern, texts.to_pylist())
            if np.isnat(times).sum() == texts.null_count:
                return pa.array(
                    times, pa.timestamp("us", "UTC" if "%z" in pattern else None), from_pandas=True
                )
    with suppress(pa.ArrowInvalid):  # whoever wants numbers will name the text that is none
        return texts.cast(pa.float64()) if kind[0] in NUMERIC else texts
    return texts


def _strptime_field(field: re.Match[str]) -> str:
    """A field of a Java date format, or its quoted text."""
    return field[1] or STRPTIME.get(field[0]) or STRPTIME.get(field[0][0], field[0])


def _unquoted(word: str) -> str:
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), word[1:-1])
