"""Regenerate results/published, and the figures and tables of the docs, from the data at hand.

python scripts/reproduce.py [PART]... [--list] [--data-dir data] [--jobs N]

A part is an experiment, a script that measures, `claims` or `tables`. One that cannot run is skipped, with
the reason, and its files stay as they are. Saved results are reused. Numbers in prose are not rewritten.

A table in the docs is regenerated if the line before it is a comment with the command that prints it:
`<!-- crm table ... -->` belongs to the part `tables`, and `<!-- python scripts/NAME.py ... -->` to NAME.
All that `<!-- crm claims ... -->` prints goes between that comment and `<!-- end -->`.
"""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crm.errors import CrmError, suggest
from crm.experiment.published import publish
from crm.experiment.results import MANIFEST, Experiment
from crm.io.files import write_text
from crm.report.page import compact

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = {
    "crm": [sys.executable, "-c", "from crm.cli.main import main; main()"],
    "python": [sys.executable],
}
END = "<!-- end -->\n"
MARKED = re.compile(rf"^<!-- ((?:crm|python) .+) -->\n+(?:(?:(?!<!--).*\n)*{END}|(?:\|.*\n)*)", re.MULTILINE)
PUBLISHED_FIGURES = ("figure-*.png", "errors-*.png", "thresholds.png", "stream-1.png")
FIGURES = {  # of the docs, each with its part and the name that `crm plot` gives it
    "figure-4.1": ("airline", "figure-4.1"),
    "figure-4.2": ("airline", "figure-4.2"),
    "breakfast-window": ("breakfast", "errors-window-immediate"),
    "airline-label-share-delayed": ("airline", "errors-label-share-delayed"),
    "bounds-by-samples": ("mixing-bounds", "bounds-by-samples"),
    "excess-risk-oracle": ("processes", "excess-risk-oracle"),
    "mtlab-bounds": ("mtlab", "task-bounds"),
    "mtlab-regret": ("mtlab", "task-regret"),
    "werm-scaling": ("werm_scaling", ""),  # which draws it itself
}


@dataclass(frozen=True)
class Project:
    root: Path
    data_dir: Path = Path("data")
    jobs: int | None = None

    def parts(self) -> dict[str, Callable[[], None]]:
        """In the order in which they need each other."""
        configs = self.root.glob("configs/*.yaml")
        found: dict[str, Callable[[], None]] = {
            path.stem: partial(self.experiment, path)
            for path in sorted(configs)
            if path.stem not in ("demo", "toy")
        }
        commands = (match[1] for page in self._pages() for match in MARKED.finditer(page.read_text("utf-8")))
        return found | {name: partial(self.tables, name) for name in sorted({*map(_part_of, commands)})}

    def experiment(self, config: Path) -> None:
        name = config.stem
        words = ["crm", "run", str(config.relative_to(self.root))]
        years = sorted(
            path.parent.name for path in (self.root / self.data_dir).glob("airline/*/manifest.json")
        )
        if "source: airline" in config.read_text("utf-8") and years and "2007" not in years:
            words += ["--set", f"data.year={years[-1]}"]
        self._call(
            [*words, "--data-dir", str(self.data_dir), *(["--jobs", str(self.jobs)] if self.jobs else [])]
        )
        self._call(["crm", "plot", f"results/{name}"])
        figures = self.root / "results" / name / "figures"
        published = self.root / "results/published" / name
        own = {doc: figures / f"{file}.png" for doc, (part, file) in FIGURES.items() if part == name}
        if missing := [path.name for path in own.values() if not path.is_file()]:
            raise CrmError(f"It drew no {missing[0]}, which the docs show.")
        publish(Experiment.open(figures.parent), published)
        for path in published.glob("*.png"):
            path.unlink()
        for path in (path for pattern in PUBLISHED_FIGURES for path in figures.glob(pattern)):
            (published / path.name).write_bytes(compact(path))
        for doc, path in own.items():
            (self.root / "docs" / "figures" / f"{doc}.png").write_bytes(compact(path))

    def tables(self, part: str) -> None:
        """A table whose command fails stays as it is, and the others are still written."""
        faults = []

        def renewed(match: re.Match[str]) -> str:
            try:
                if _part_of(match[1]) == part:
                    return f"<!-- {match[1]} -->\n\n{self._table(match[1])}"
            except CrmError as error:
                faults.append(str(error))
            return match[0]

        for page in self._pages():
            if (new := MARKED.sub(renewed, old := page.read_text("utf-8"))) != old:
                write_text(page, new)
        if faults:
            raise CrmError(" ".join(dict.fromkeys(faults)))

    def unmarked(self) -> list[str]:
        """The pages that have a table of decimals with no command before it."""
        texts = {page.name: MARKED.sub("", page.read_text("utf-8")) for page in self._pages()}
        measured = re.compile(r"^\|.*\| [*−]*\d+\.\d.*\n\|.*\| [*−]*\d+\.\d", re.MULTILINE)
        return [name for name, text in texts.items() if measured.search(text)]

    def _table(self, command: str) -> str:
        if _part_of(command) == "claims":
            self._check_claims_lose_nothing()
            return f"{self._call(shlex.split(command))}\n{END}"
        if not (table := re.search(r"(?:^\|.*\n)+", self._call(shlex.split(command)), re.MULTILINE)):
            raise CrmError(f"`{command}` printed no table.")
        return table[0]

    def _check_claims_lose_nothing(self) -> None:
        """`crm claims` judges whatever is there, and the docs must not fall back to less than they had."""
        published = self.root / "results" / "published"
        names = [path.name for name in ("airline*", "breakfast*", "nyc") for path in published.glob(name)]
        if missing := [name for name in names if not (self.root / "results" / name / MANIFEST).is_file()]:
            raise CrmError(f"The docs' claims rest on results that are not here: {', '.join(missing)}.")

    def _pages(self) -> list[Path]:
        return [*self.root.glob("README.md"), *sorted(self.root.glob("docs/*.md"))]

    def _call(self, words: Sequence[str]) -> str:
        program, *arguments = words
        done = subprocess.run([*PROGRAMS[program], *arguments], cwd=self.root, capture_output=True, text=True)
        if done.returncode:
            lines = done.stderr.strip().splitlines() or [f"{shlex.join(words)} ended with {done.returncode}."]
            raise CrmError(
                next((line for line in lines if line.startswith("Error: ")), lines[-1]).removeprefix(
                    "Error: "
                )
            )
        return done.stdout


def _part_of(command: str) -> str:
    program, first, *_ = shlex.split(command)
    if program == "crm":
        return "claims" if first == "claims" else "tables"
    return Path(first).stem


def reproduce(project: Project, wanted: Sequence[str] = ()) -> dict[str, str]:
    """Run these parts, or all. Returns why each that was skipped could not run."""
    parts = project.parts()
    skipped = {}
    for name in wanted:
        if name not in parts:
            raise CrmError(f"There is no part {name!r}. {suggest(name, parts)}")
    for name in (name for name in parts if name in wanted or not wanted):
        print(f"{name} ...", end=" ", flush=True)
        try:
            parts[name]()
        except CrmError as error:
            skipped[name] = str(error)
        print("skipped" if name in skipped else "done")
    return skipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    parser.add_argument("--list", action="store_true", help="name the parts, and run none")
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="from the project's folder")
    parser.add_argument("--jobs", type=int, help="processes for each run; by default, one per core")
    arguments = parser.parse_args()
    project = Project(ROOT, arguments.data_dir, arguments.jobs)
    if arguments.list:
        return print(*project.parts(), sep="\n")
    try:
        skipped = reproduce(project, arguments.parts)
    except CrmError as error:
        sys.exit(f"Error: {error}")
    for name, reason in skipped.items():
        print(f"Skipped {name}: {reason}")
    if not arguments.parts and (pages := project.unmarked()):
        print(f"Left as they are: the tables in {', '.join(pages)} that have no command before them.")
    sys.exit(1 if skipped and arguments.parts else 0)


if __name__ == "__main__":
    main()
