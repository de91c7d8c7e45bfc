"""`report.html`: one self-contained page, for any kind of experiment."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from crm.experiment.results import Experiment
from crm.io.files import write_text
from crm.report.figures import Saved, compact
from crm.report.formats import Table, parts

PAGE = "report.html"


class Section(NamedTuple):
    """Its parts are shown in this order, and all its text is escaped. An empty one is left out."""

    title: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Saved] = ()
    tables: Sequence[Table] = ()


def write_page(
    experiment: Experiment,
    verdict: Sequence[str],
    sections: Sequence[Section],
    pictures: Sequence[Saved] = (),
) -> Path:
    """The verdict with its pictures, any failures, the sections, and where the results came from."""
    environment = Environment(
        loader=PackageLoader("crm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["parts"] = parts
    config = experiment.folder / "resolved-config.yaml"
    page = environment.get_template(PAGE).render(
        manifest=experiment.manifest,
        config=config.read_text("utf-8", "replace")
        if config.is_file()
        else "(resolved-config.yaml is missing)",
        verdict=verdict,
        sections=[section for section in sections if any(section[1:])],
        pictures=pictures,
        embed=_embed,
        inches=_inches,
    )
    write_text(experiment.folder / PAGE, page)
    return experiment.folder / PAGE


def _inches(path: Path) -> float:
    with Image.open(path) as image:
        return float(image.width / round(image.info["dpi"][0]))


def _embed(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(compact(path)).decode()
