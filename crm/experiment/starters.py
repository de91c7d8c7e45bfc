"""The configs that ship with the package, for a newcomer who has no checkout."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from crm.experiment.schema import schema_text
from crm.io.files import write_text

SHIPPED = Path(str(files("crm.configs")))
DEMO = SHIPPED / "demo.yaml"
SCHEMA = "config.schema.json"


def shipped_for(path: Path) -> Path | None:
    """The shipped config that `configs/NAME.yaml` stands for, where the user has no such file."""
    shipped = SHIPPED / path.name
    return shipped if path.parent == Path("configs") and not path.exists() and shipped.is_file() else None


def write_configs(folder: Path) -> Iterator[str]:
    """Copy them, and write the schema beside them. Gives a line for each file, and keeps those that exist."""
    for shipped in sorted([*SHIPPED.glob("*.yaml"), *SHIPPED.glob("*.csv")]):
        if (path := folder / shipped.name).exists():
            yield f"Kept {path}, which exists."
            continue
        header = f"# yaml-language-server: $schema={SCHEMA}\n" if path.suffix == ".yaml" else ""
        write_text(path, header + shipped.read_text("utf-8"))
        yield f"Wrote {path}"
    write_text(folder / SCHEMA, schema_text())
    yield f"Wrote {folder / SCHEMA}"
