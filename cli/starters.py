"""`crm demo`, `crm init` and `crm schema`: what a newcomer needs outside a checkout."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from crm.io.files import write_text

from .plot import plot
from .run import print_results, run_with_progress
from .terminal import DataDir, Jobs, Out, out

SCHEMA = "config.schema.json"


def _shipped() -> Path:
    return Path(str(files("crm.configs")))


def demo(results: Out = Path("results"), data_dir: DataDir = Path("data"), jobs: Jobs = None) -> None:
    """Run MACRO on the New York flights, which need no download, and draw the figures."""
    from crm.experiment.config import load_config
    from crm.experiment.runner import Runner

    runner = Runner(results, data_dir, jobs, command="crm demo")
    print_results(experiment := run_with_progress(runner, load_config(_shipped() / "demo.yaml")))
    plot(experiment.folder)


def init(folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path("configs")) -> None:
    """Write the shipped configs out to edit, with a schema for your editor. Configs that exist are kept."""
    for shipped in sorted([*_shipped().glob("*.yaml"), *_shipped().glob("*.csv")]):
        if (path := folder / shipped.name).exists():
            out.print(f"Kept {path}, which exists.")
            continue
        header = f"# yaml-language-server: $schema={SCHEMA}\n" if path.suffix == ".yaml" else ""
        write_text(path, header + shipped.read_text("utf-8"))
        out.print(f"Wrote {path}")
    write_text(folder / SCHEMA, _schema())
    out.print(f"Wrote {folder / SCHEMA}")


def schema() -> None:
    """Print the JSON Schema of a config."""
    typer.echo(_schema(), nl=False)


def _schema() -> str:
    from crm.experiment.schema import config_schema

    return json.dumps(config_schema(), indent=1) + "\n"
